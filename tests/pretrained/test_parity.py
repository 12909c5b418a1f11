"""An imported model gives the ids and the logits that transformers gave."""

import json

import numpy as np
import pytest
import tensorflow as tf

import tf_introvnmt
from tf_introvnmt.layers.embedding import previous_ids
from tf_introvnmt.text.vocabulary import EOS, PAD

LAYOUTS = "t5", "flan", "marian", "marian-tc-big", "marian-separate", "marian-keras"


def pieces_of(ids, pieces):
    return [pieces[number] for number in ids]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_pieces_and_the_logits_are_those_of_transformers(layout, checkpoints):
    folder = checkpoints / layout
    expected = json.loads((folder / "expected.json").read_text())
    preprocessor = tf_introvnmt.load_preprocessor(folder)
    inputs = preprocessor(*zip(*expected["text"], strict=True))
    logits = tf_introvnmt.load_model(folder)(inputs).numpy()

    for side, name in enumerate(("source", "target")):
        their_pieces = {number: piece for piece, number in expected[f"{name}_ids"].items()}
        for ours, theirs in zip(inputs[name], expected["ids"], strict=True):
            our_pieces = pieces_of(ours[ours != PAD], preprocessor.vocabularies[side].pieces)
            assert our_pieces == pieces_of(theirs[side], their_pieces)

    pieces = preprocessor.vocabularies.target.pieces
    written = [number for number in range(EOS, len(pieces)) if ">>" not in pieces[number]]
    their_columns = [expected["target_ids"][piece] for piece in pieces_of(written, pieces)]
    with np.load(folder / "logits.npz") as their_logits:
        for ours, theirs in zip(logits, their_logits.values(), strict=True):
            ours = ours[: len(theirs), written]
            np.testing.assert_allclose(ours, theirs[:, their_columns], atol=1e-4)


@pytest.mark.parametrize("layout", ["flan", "marian-separate"])
def test_search_steps_give_the_logits_of_teacher_forcing(layout, checkpoints):
    model = tf_introvnmt.load_model(checkpoints / layout)
    inputs = tf_introvnmt.load_preprocessor(checkpoints / layout)(
        ["a big house", "the dog sees a cat."], ["der Hund sieht ein Katze. " * 3] * 2
    )
    target = tf.constant(inputs["target"])
    condition, state = model.start(tf.constant(inputs["source"]), model.epsilon(target, None))
    for previous, wanted in zip(
        previous_ids(target).numpy().T, tf.unstack(model(inputs), axis=1), strict=True
    ):
        logits, state = model.step(tf.constant(previous), state, condition)
        np.testing.assert_allclose(logits, wanted, atol=1e-4)


def test_a_language_token_and_the_padding_have_no_probability(checkpoints):
    folder = checkpoints / "marian-tc-big"
    preprocessor = tf_introvnmt.load_preprocessor(folder)
    logits = tf_introvnmt.load_model(folder)(preprocessor(["a dog"], ["ein Hund"]))
    pieces = preprocessor.vocabularies.target.pieces
    banned = [pieces.index(piece) for piece in ("<pad>", "<s>", ">>deu<<", ">>nld<<")]
    assert tf.nn.softmax(logits).numpy()[..., banned].max() == 0
