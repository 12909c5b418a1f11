import pytest
import sacrebleu

from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.evaluation.diversity import diversity

SETTINGS = BleuConfig(tokenize="13a")
DU, SIE = "Heute siehst du den alten Hund.", "Heute sehen Sie den alten Hund."
CAT = "Die Katze hört den Vogel."


def test_valid_alternatives_cost_no_quality():
    found = diversity([[DU, SIE], [CAT, CAT]], [[SIE, DU], [CAT]], SETTINGS)
    pairwise = sacrebleu.corpus_bleu([DU, SIE, CAT, CAT], [[SIE, DU, CAT, CAT]]).score
    wanted = {"multi_reference_bleu": 100, "pairwise_bleu": pairwise, "distinct": 1.5}
    assert found == pytest.approx(wanted)
    assert 50 < pairwise < 90


def test_repeats_are_no_diversity_and_a_missing_reference_costs_quality():
    found = diversity([[DU] * 3], [[SIE]], SETTINGS)
    quality = sacrebleu.corpus_bleu([DU], [[SIE]]).score
    wanted = {"multi_reference_bleu": quality, "pairwise_bleu": 100, "distinct": 1}
    assert found == pytest.approx(wanted)


def test_blank_lines_change_nothing():
    with_blank = diversity([[DU, SIE], ["", ""]], [[SIE], [""]], SETTINGS)
    assert with_blank == diversity([[DU, SIE]], [[SIE]], SETTINGS)


def test_the_references_choose_the_tokenizer_of_both_measures():
    samples, references = (
        [["The king sees the cat.", "The king sees a cat."]],
        [["王様は猫を見る。"]],
    )
    wanted = diversity(samples, references, BleuConfig(tokenize="char"))
    assert diversity(samples, references, BleuConfig()) == wanted


def test_samples_that_are_all_blank_score_nothing():
    found = diversity([["", ""]], [[SIE]], BleuConfig())
    assert found == {"multi_reference_bleu": 0, "pairwise_bleu": 0, "distinct": 0}
