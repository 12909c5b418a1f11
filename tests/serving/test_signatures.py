"""A server merges different clients' rows, so no row may sway or spoil another."""

import json

import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt import Translator
from tf_introvnmt.protection.terms import term_table
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES, REFUSED, SEED_STRIDE

pytestmark = pytest.mark.slow

PLAIN = ["The dog sees the cat.", "You hear my old friend."]
TOO_LONG = "The dog sees you. " * 5556
NOISE = b"\xff" * 6000  # few enough bytes, but each becomes three pieces
ODD = [b"", "\u200b \t", b"The \xff\xfe cat\xc3", "\0", "<unk> 🦜", "a" * 900, TOO_LONG, NOISE]
INPUTS = {
    "serving_default": lambda rows: {"text": rows},
    "n_best": lambda rows: {"text": rows},
    "sample": lambda rows: {"text": rows, "seed": [len(row) - 9 for row in rows]},
    "score": lambda rows: {"source": rows, "target": rows},
}


@pytest.fixture
def call(servable):
    """Calls a signature, with lists in and out."""

    def call(name, **inputs):
        inputs = {
            k: tf.constant(v, tf.int64 if k == "seed" else tf.string) for k, v in inputs.items()
        }
        found = {key: x.numpy().tolist() for key, x in servable.signatures[name](**inputs).items()}
        return tf.nest.map_structure(lambda x: x.decode() if isinstance(x, bytes) else x, found)

    return call


@pytest.mark.parametrize("name", INPUTS)
def test_each_row_gets_among_odd_rows_what_it_gets_alone(name, call):
    rows = [PLAIN[0], *ODD, PLAIN[1], "<i>YOU</i> see %d dogs, zebra.", PLAIN[0]]
    together = call(name, **INPUTS[name](rows))
    for i, row in enumerate(rows):
        for key, (alone,) in call(name, **INPUTS[name]([row])).items():
            if "translation" in key or key == "warnings":
                assert together[key][i] == alone
            elif "words" in key:
                wanted = [pytest.approx(word, abs=1e-3) for word in json.loads(alone)]
                assert json.loads(together[key][i]) == wanted
            else:
                assert np.isfinite(alone).all()
                np.testing.assert_allclose(together[key][i], alone, rtol=1e-3, atol=1e-4)
    assert call(name, **INPUTS[name]([])) == {key: [] for key in together}


@pytest.mark.parametrize("name", ["serving_default", "n_best", "sample"])
def test_a_row_is_translated_up_to_the_limit_and_marked_past_it(name, call):
    at_limit = "You see the dog.".ljust(MAX_ROW_BYTES)
    found = call(name, **INPUTS[name]([at_limit, f"{at_limit} ", NOISE, ""]))
    (scores,), (texts,) = ([v for k, v in found.items() if x in k] for x in ("score", "transl"))
    texts, scores = (np.reshape(x, [4, -1]) for x in (texts, scores))
    assert (texts != "").all(axis=1).tolist() == (texts != "").any(axis=1).tolist() == [1, 0, 0, 0]
    assert (scores[0] > -10).all()
    assert (set(scores[1:3].flat), set(scores[3])) == ({REFUSED}, {0})


@pytest.mark.parametrize("name", ["serving_default", "n_best", "sample"])
def test_spans_and_the_exports_own_terms_are_kept(name, call):
    found = call(name, **INPUTS[name](["The zebra sees <b>the dog</b> at {place} for $375 😊"]))
    (texts,) = (np.ravel(value) for key, value in found.items() if "translation" in key)
    for span in "Streifenpferd", "<b>", "</b>", "{place}", "375", "😊":
        assert all(text.count(span) == 1 for text in texts)


def test_a_glossary_that_is_given_takes_the_place_of_the_exports(servable):
    graph, manifest = servable.translator._graph, servable.translator.manifest
    (text,) = Translator(graph, manifest, term_table({"dog": "Köter"})).translate(["zebra dog"])
    assert ("Köter" in text, "Streifenpferd" in text) == (True, False)


def test_a_pair_is_scored_up_to_the_limit_and_marked_past_it(call):
    # The vocabulary lacks ~, so each is a piece, after one for the word's start.
    at_limit, short = "~" * 1023, PLAIN[0]
    found = call(
        "score",
        source=[short, short, f"{at_limit}~", TOO_LONG],
        target=[at_limit, f"{at_limit}~", short, short],
    )
    assert found["tokens"] == [1025, 0, 0, 0]
    assert (found["log_prob"][1:], found["quality"][1:]) == ([REFUSED] * 3, [0] * 3)


def test_many_pairs_keep_their_order_across_chunks(call, translator):
    sources = [f"{PLAIN[i % 2]} " * (1 + i * 7 % 11) for i in range(120)]
    found, wanted = call("score", source=sources, target=sources[::-1]), sources[::-1]
    for name, column in zip(
        ("log_prob", "tokens", "kl", "quality"),
        zip(*translator.score(sources, wanted), strict=True),
        strict=True,
    ):
        np.testing.assert_allclose(found[name], column, rtol=1e-3, atol=1e-6)


def test_a_seed_means_what_it_means_to_translate(call, translator):
    seeds = [7, 7 + SEED_STRIDE, 7 + 2 * SEED_STRIDE]
    found = call("sample", text=PLAIN[1:] * 3, seed=seeds)
    (wanted,) = translator.sample(PLAIN[1:], 3, seed=7)
    np.testing.assert_allclose(found["score"], [sample.score for sample in wanted], atol=1e-5)
    assert len(set(found["score"])) == 3


def test_a_loaded_export_also_infers_z(servable, translator):
    found, wanted = (t.infer(PLAIN, PLAIN[::-1]) for t in (servable.translator, translator))
    np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_inputs_of_unequal_length_are_refused(call):
    for name, inputs in (
        ("sample", {"text": PLAIN, "seed": [1, 2, 3]}),
        ("score", {"source": PLAIN, "target": ["a"]}),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError):
            call(name, **inputs)
