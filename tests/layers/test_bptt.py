import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.lstm import LSTM


def plain(rnn, inputs):
    """The same layer a position at a time, left to TensorFlow's own gradient."""
    transition, zeros = rnn.bind(), tf.zeros([len(inputs), rnn.units])
    state, outputs = (zeros, zeros) if isinstance(rnn, LSTM) else zeros, []
    for gates in tf.unstack(rnn.input_gates(inputs), axis=1):
        state = transition(state, gates)
        outputs.append(tf.nest.flatten(state)[0])
    return tf.stack(outputs, 1)


@pytest.mark.parametrize("length", [1, 6])
@pytest.mark.parametrize("kind", [GRU, LSTM])
def test_the_written_gradient_is_tensorflows(kind, length):
    rng, rnn = np.random.default_rng(0), kind(4, 5)
    rnn.set_weights([rng.normal(size=weight.shape) for weight in rnn.weights])
    inputs = tf.Variable(rng.normal(size=(3, length, 4)), dtype=tf.float32)
    upstream = tf.constant(rng.normal(size=(3, length, 5)), tf.float32)
    results = []
    for read in rnn, lambda x: plain(rnn, x):
        with tf.GradientTape() as tape:
            outputs = read(tf.identity(inputs))
        sources = [inputs, *(weight.value for weight in rnn.weights)]
        results.append([outputs, *tape.gradient(outputs, sources, upstream)])
    for found, wanted in zip(*results, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
