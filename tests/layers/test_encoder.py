import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.encoder import GRUEncoder, read_backward


def test_the_memory_is_both_directions_and_the_summary_its_mean():
    encoder = GRUEncoder(4, 5)
    embedded = np.random.default_rng(0).normal(size=(2, 6, 4)).astype("float32")
    encoded = encoder(embedded, np.arange(6) < np.array([[6], [3]]))
    text = embedded[1:, :3]
    backward = encoder.backward(text[:, ::-1])[:, ::-1]
    memory = np.concatenate([encoder.forward(text), backward], axis=-1)[0]
    np.testing.assert_allclose(encoded.memory[1, :3], memory, atol=1e-6)
    np.testing.assert_allclose(encoded.summary[1], memory.mean(axis=0), atol=1e-6)


class RunningSum(keras.layers.Layer):
    def call(self, x, first):
        return tf.cumsum(x, 1)


def test_reading_backward_has_the_gradient_of_reversing_each_sentence():
    rng, lengths = np.random.default_rng(0), np.array([6, 3, 0])
    x, upstream = (tf.constant(rng.normal(size=(3, 6, 4)), tf.float32) for _ in range(2))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        ours = read_backward(RunningSum(), x, np.arange(6) < lengths[:, None])
        plain = tf.reverse_sequence(tf.cumsum(tf.reverse_sequence(x, lengths, 1), 1), lengths, 1)
    np.testing.assert_array_equal(ours, plain)
    np.testing.assert_array_equal(*(tape.gradient(each, x, upstream) for each in (ours, plain)))
