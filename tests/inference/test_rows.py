"""A row may hold several sentences and lines. Each is translated, and judged, as if alone."""

import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.inference.details import MAX_JOINED_ATTENTION_CELLS

pytestmark = pytest.mark.slow

DEV = demo_splits().dev
SOURCES, TARGETS = DEV.sources[:5], DEV.targets[:5]
ROW = " ".join(SOURCES)


def test_every_sentence_of_a_row_is_translated(translator):
    alone = translator.translate(SOURCES)
    rows = [" ".join(SOURCES[:count]) for count in range(1, 6)]
    assert translator.translate(rows) == [" ".join(alone[:count]) for count in range(1, 6)]


@pytest.mark.parametrize(
    "layout", ["{}\n{}", "  {} {}\t", "{}\r\n\r\n\t{}\r\n", "\n{}  \u2028\u00a0{}", "{}\r{}"]
)
def test_line_breaks_and_margins_are_kept(layout, translator):
    wanted = layout.format(*translator.translate(SOURCES[:2]))
    assert translator.translate([layout.format(*SOURCES[:2]), "\n \n"]) == [wanted, "\n \n"]


def test_the_n_best_of_a_row_change_the_sentences_that_cost_least(translator):
    (row,), alone = translator.n_best([ROW], 5), translator.n_best(SOURCES, 5)
    assert row[0].score == pytest.approx(np.mean([beam[0].score for beam in alone]), abs=1e-5)
    assert [each.score for each in row] == sorted((each.score for each in row), reverse=True)
    closest = max(alone, key=lambda beam: beam[1].score - beam[0].score)
    assert row[1].text == " ".join(beam[beam is closest].text for beam in alone)


def test_a_sample_of_a_row_is_that_sample_of_each_sentence(translator):
    options = {"seed": 3, "temperature": 1}
    (row,), alone = translator.sample([ROW], 3, **options), translator.sample(SOURCES, 3, **options)
    for number, sample in enumerate(row):
        assert sample.text == " ".join(samples[number].text for samples in alone)


def test_details_describe_each_hypothesis_and_align_within_its_sentences(translator):
    (row,) = translator.n_best([ROW], 3, details=True)
    for hypothesis in row:
        details = hypothesis.details
        spelt = "".join(details.tokens).replace("</s>", "").replace("▁", " ")
        assert spelt.strip() == hypothesis.text
        source_sentence, target_sentence = (
            np.cumsum([token == "</s>" for token in ["", *tokens[:-1]]])
            for tokens in (details.source_tokens, details.tokens)
        )
        assert source_sentence[details.alignment].tolist() == target_sentence.tolist()
        assert np.argmax(details.attention, 1).tolist() == details.alignment
        np.testing.assert_allclose(np.sum(details.attention, 1), 1, atol=1e-5)


def test_a_very_long_row_has_an_alignment_and_no_attention_matrix(translator):
    ((best,),) = translator.n_best([" ".join([ROW] * 8)], 1, details=True)
    details = best.details
    assert len(details.alignment) * len(details.source_tokens) > MAX_JOINED_ATTENTION_CELLS
    assert details.attention is None


def test_a_row_has_the_sums_of_its_scores_and_the_quality_of_its_worst_sentence(translator):
    alone = translator.score(SOURCES, TARGETS)
    (row,) = translator.score([ROW], [" ".join(TARGETS)])
    log_probs, tokens, kls, qualities = zip(*alone, strict=True)
    assert row == pytest.approx((sum(log_probs), sum(tokens), sum(kls), min(qualities)), abs=1e-3)


@pytest.mark.parametrize(
    "targets",
    [
        [*TARGETS[:2], DEV.targets[9], *TARGETS[3:]],
        [*TARGETS[:2], SOURCES[2], *TARGETS[3:]],
        TARGETS[:1],
        TARGETS[:4],
        [*TARGETS, DEV.targets[9]],
    ],
    ids=["wrong", "untranslated", "first alone", "last dropped", "one added"],
)
def test_one_bad_sentence_lowers_its_rows_quality(targets, translator):
    sound, faulty = translator.score([ROW, ROW], [" ".join(TARGETS), " ".join(targets)])
    assert faulty.quality < 0.6 * sound.quality


def test_sentences_that_a_translator_joined_are_paired_with_their_one_translation(translator):
    sources = ["It rains. We stay in. Then we read a long book.", "", "One. Two.", "Yes."]
    targets = ["Es regnet, also bleiben wir. Dann lesen wir ein langes Buch.", "Eins.", "", "Ja."]
    pairs = translator._graph.judge_rows.show(tf.constant(sources), tf.constant(targets)).pairs
    found = zip(*(column.numpy().tolist() for column in pairs), strict=True)
    assert [(x.decode(), y.decode(), row) for x, y, row, _ in found] == [
        ("It rains. We stay in.", "Es regnet, also bleiben wir.", 0),
        ("Then we read a long book.", "Dann lesen wir ein langes Buch.", 0),
        ("", "Eins.", 1),
        ("One. Two.", "", 2),
        ("Yes.", "Ja.", 3),
    ]
    assert pairs.is_joined.numpy().tolist() == [True, False, False, True, False]
