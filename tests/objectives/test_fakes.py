import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, sentences, tiny_model
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.objectives import fakes
from tf_introvnmt.objectives.fakes import MAX_SPAN
from tf_introvnmt.text.vocabulary import EOS, PAD


def rows_of(ids):
    """Each row without the padding at its end."""
    return [np.trim_zeros(row, "b").tolist() for row in ids.numpy()]


def corruptions(y, other):
    """Every way to spoil the pieces `y`, by kind."""
    spans = [(a, a + n, a + 2 * n) for n in range(1, MAX_SPAN + 1) for a in range(len(y) - n + 1)]
    return {
        "drop": [y[:a] + y[b:] for a, b, _ in spans],
        "repeat": [y[:b] + y[a:] for a, b, _ in spans],
        "swap": [y[:a] + y[b:c] + y[a:b] + y[c:] for a, b, c in spans if c <= len(y)],
        "replace": [y[:a] + other[a:b] + y[b:] for a, b, _ in spans],
    }


def test_corruption_gives_every_fault_of_one_span_and_nothing_else():
    y, other = list(range(10, 16)), list(range(20, 26))
    ids = (tf.constant([[*pieces, EOS, PAD]] * 2000) for pieces in (y, other))
    found = {tuple(row) for row in rows_of(fakes.corrupted(*ids, Noise(1, 0)))}
    assert found == {(*row, EOS) for kind in corruptions(y, other).values() for row in kind}


def test_a_corrupted_row_is_still_a_sentence_whatever_the_lengths():
    y, other = (sentences(np.random.default_rng(s).integers(1, 9, 500), 50) for s in (0, 1))
    for row in rows_of(fakes.corrupted(y, other, Noise(1, 0))):
        assert row[-1] == EOS < min(row[:-1])


@pytest.mark.parametrize("system", ["vnmt", "sdec", "vnmt_transformer"])
def test_each_greedy_piece_is_the_likeliest_after_those_before_it(system):
    model, (source, y) = tiny_model(system), batch()
    ids = fakes.greedy(model, source, y)
    outputs = model.generate(model.inferer(source), ids, model.epsilon(ids, None))
    best = EOS + np.argmax(model.decoder.logits(outputs)[:, :, EOS:], -1)
    for row, likeliest, reference in zip(rows_of(ids), best, rows_of(y), strict=True):
        assert row == [*likeliest[: len(row) - 1], EOS]
        assert EOS not in row[:-1]
        assert likeliest[len(row) - 1] == EOS or len(row) == len(reference) + MAX_SPAN


def test_teacher_forcing_keeps_the_length():
    logits = tf.one_hot([[7, EOS, 8, 9]], 10)
    assert rows_of(fakes.teacher_forced(logits, tf.constant([[4, 5, EOS, PAD]]))) == [[7, 5, EOS]]


def test_a_fake_differs_unless_it_is_its_reference():
    y = tf.constant([[4, 5, EOS]] * 4)
    ids = tf.constant([[4, 5, EOS, PAD], [4, 5, 6, EOS], [4, EOS, PAD, PAD], [5, 4, EOS, PAD]])
    assert fakes.differs(ids, y).numpy().tolist() == [False, True, True, True]
