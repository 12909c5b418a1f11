import functools

import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.lstm import LSTM


def plain(rnn, inputs, first):
    """The same layer a position at a time, left to TensorFlow's own gradient."""
    transition, zeros = rnn.bind(), tf.zeros([len(inputs), rnn.units])
    first = zeros if first is None else first
    state, outputs = (first, zeros) if isinstance(rnn, LSTM) else first, []
    for gates in tf.unstack(rnn.input_gates(inputs), axis=1):
        state = transition(state, gates)
        outputs.append(tf.nest.flatten(state)[0])
    return tf.stack(outputs, 1)


@pytest.mark.parametrize(("length", "has_first"), [(1, False), (6, False), (1, True), (6, True)])
@pytest.mark.parametrize("kind", [GRU, LSTM])
def test_the_written_gradient_is_tensorflows(kind, length, has_first):
    rng, rnn = np.random.default_rng(0), kind(4, 5)
    rnn.set_weights([rng.normal(size=weight.shape) for weight in rnn.weights])
    inputs = tf.Variable(rng.normal(size=(3, length, 4)), dtype=tf.float32)
    upstream = tf.constant(rng.normal(size=(3, length, 5)), tf.float32)
    first, results = tf.Variable(rng.normal(size=(3, 5)), dtype=tf.float32), []
    for read in rnn, functools.partial(plain, rnn):
        with tf.GradientTape() as tape:
            outputs = read(tf.identity(inputs), tf.identity(first) if has_first else None)
        sources = [inputs, *(weight.value for weight in rnn.weights), *[first] * has_first]
        results.append([outputs, *tape.gradient(outputs, sources, upstream)])
    for found, wanted in zip(*results, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
