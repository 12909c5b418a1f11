import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt import UserError
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.inference.graph import EXTRA_LENGTH
from tf_introvnmt.text.vocabulary import EOS

pytestmark = pytest.mark.slow

DEV = demo_splits().dev
SHORT = "The dog sees the cat."


def test_blank_lines_stay_blank_and_in_place(translator):
    blanks, texts = ["", " ", "\t", "\u200b"], DEV.sources[:12]
    lines = [line for i in range(4) for line in (blanks[i], *texts[3 * i : 3 * i + 3])]
    translations = translator.translate(lines, batch_size=3)
    assert translations[::4] == [""] * 4
    assert [text for text in translations if text] == translator.translate(texts)
    assert translator.translate([" "]) == [""]
    assert translator.translate([]) == translator.score([], []) == []


def test_a_sentence_has_the_same_n_best_alone_as_beside_a_long_one(translator):
    (alone,) = translator.n_best([SHORT], 5)
    beside, _ = translator.n_best([SHORT, max(DEV.sources, key=len)], 5)
    assert [h.text for h in alone] == [h.text for h in beside]
    np.testing.assert_allclose([h.score for h in alone], [h.score for h in beside], atol=1e-5)
    assert [h.score for h in alone] == sorted((h.score for h in alone), reverse=True)


def test_a_line_of_5000_words_is_translated_whole(translator):
    first, long, last = translator.translate([SHORT, " ".join([SHORT] * 1000), SHORT])
    assert first == last
    assert long == " ".join([first] * 1000)


def test_odd_text_gives_plain_text(translator):
    for text in translator.translate(["The 🦜 sees ☃ ж.", "a\x1b\x1fb\x1ec", "\x00", "\ud800"]):
        assert text.isprintable()
        assert not any(mark in text for mark in ("▁", "⁇", "<unk>", "</s>", "<0x"))


def test_search_and_the_scorer_agree(translator):
    best = [hypotheses[0] for hypotheses in translator.n_best(DEV.sources[:20], 1)]
    scores = translator.score(DEV.sources[:20], [hypothesis.text for hypothesis in best])
    rescored = [score.log_prob / score.tokens for score in scores]
    np.testing.assert_allclose(rescored, [hypothesis.score for hypothesis in best], atol=1e-4)


@pytest.fixture
def rambler(translator):
    """The shared translator, which for one test never chooses to end a sentence."""
    graph = translator._graph
    output_bias = graph.model.decoder.output_bias
    original = output_bias.numpy()
    changed = original.copy()
    changed[graph.target_tokenizer.vocabulary.pieces.index("▁die")] += 20
    changed[EOS] -= 5
    output_bias.assign(changed)
    yield translator
    output_bias.assign(original)


def test_search_and_the_scorer_agree_at_the_length_limit(rambler, eagerly, with_loops):
    ((best,),) = rambler.n_best([SHORT], 1, beam_size=1)
    (score,) = rambler.score([SHORT], [best.text])
    source_tokens = len(rambler._graph.source_tokenizer.encode(tf.constant([SHORT]))[0]) + 1
    assert score.tokens == 3 * source_tokens + EXTRA_LENGTH
    assert score.log_prob / score.tokens == pytest.approx(best.score, abs=1e-4)


def test_references_score_above_other_sentences(translator):
    sources, targets = DEV.sources[:100], DEV.targets[:100]
    right, wrong = (translator.score(sources, side) for side in (targets, targets[::-1]))
    assert np.mean([a.quality > b.quality for a, b in zip(right, wrong, strict=True)]) > 0.95
    assert all(score.kl > 0 for score in right)
    assert np.median([s.quality for s in wrong]) < 0.1 < 0.8 < np.median([s.quality for s in right])


def test_nothing_is_traced_twice(translator, monkeypatch):
    translator.translate(DEV.sources[:1])
    translator.score(DEV.sources[:1], DEV.targets[:1])
    # Only a new trace would call these.
    monkeypatch.setattr(translator._graph, "_translate", None)
    monkeypatch.setattr(translator._graph.model, "encode", None)
    for size in range(1, 21):
        translator.translate(DEV.sources[:size], beam_size=1 + size % 4)
        translator.score(DEV.sources[:size], DEV.targets[:size])
    assert translator._graph._judge_pairs._traced_chunk.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda t: t.translate(SHORT), r"Write \[sentence\]"),
        (lambda t: t.translate([SHORT, None]), "Sentence 2 is a NoneType"),
        (lambda t: t.translate([SHORT], beam_size=0), "from 1 to 64"),
        (lambda t: t.translate([SHORT], batch_size=0), "from 1 to 1000000"),
        (lambda t: t.n_best([SHORT], 5, beam_size=2), "Raise beam_size"),
        (lambda t: t.score([SHORT], []), "1 sources and 0 targets"),
        (lambda t: t.score([SHORT], ["a" * 1_000_001]), "over 1,000,000 characters"),
        (lambda t: t.translate(None), "Give a list of strings"),
        (lambda t: t.try_scoring(["ab"]), "Item 1 is not a pair"),
        (lambda t: t.try_scoring([(SHORT, None)]), "Sentence 1 is a NoneType"),
        (lambda t: t.qualities([SHORT], []), "do not fit the sources"),
        (lambda t: t.qualities([SHORT], [["Der Hund."]]), "plain strings with `score`"),
        (lambda t: t.reconstruct([SHORT], [SHORT], seed=-1), "seed is -1"),
        (lambda t: t.reconstruct([SHORT], [SHORT], spread=float("nan")), "spread is nan"),
        (lambda t: t.translate([SHORT], batch_size=10**20), "from 1 to 1000000"),
    ],
)
def test_misuse_gets_a_remedy(misuse, message, translator):
    with pytest.raises(UserError, match=message):
        misuse(translator)


def test_the_limit_of_scoring_counts_pieces_and_not_characters(translator):
    for method in translator.score, translator.infer:
        with pytest.raises(UserError, match=r"Pair 2 is too long: .* 1,024 pieces"):
            method(["a", "猫" * 400], ["b", "b"])  # each character is three byte pieces
    many_characters = "the " * 800
    assert translator.score([many_characters], ["b"])[0].tokens > 0


def test_the_limit_of_scoring_is_for_each_sentence(translator):
    source, target = f"{SHORT} " * 600, "Der Hund sieht die Katze. " * 600
    one, many = translator.score([SHORT, source], ["Der Hund sieht die Katze.", target])
    assert many.tokens == 600 * one.tokens
    scores = translator.try_scoring([(source, "猫" * 400), (source, target)])
    assert scores == [None, pytest.approx(many)]


def test_try_scoring_takes_any_iterable_and_any_text(translator):
    sources = [SHORT, "a" * 1_000_001, "the " * 300 + "\ud800"]
    scores = translator.try_scoring(zip(sources, ["b"] * 3, strict=True))
    assert [score is not None for score in scores] == [True, False, True]


def test_a_hypothesis_is_a_pair_of_text_and_score(translator):
    ((best,),) = translator.n_best([SHORT], 1, details=True)
    assert best == (best.text, best.score)
    assert best.details.tokens[-1] == "</s>"
