import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.gumbel import embed_straight_through, gumbel_softmax
from tf_introvnmt.layers.noise import Noise


def test_the_ids_follow_the_softmax_whatever_the_temperature():
    probs = [0.6, 0.3, 0.09, 0.01]
    logits = tf.broadcast_to(tf.math.log(probs), [200, 100, 4])
    ids = gumbel_softmax(logits, 0.3, Noise(1, 0)).ids.numpy()
    np.testing.assert_allclose(np.bincount(ids.ravel()) / ids.size, probs, atol=0.01)


def test_the_value_is_the_hard_samples_and_the_gradient_the_soft_ones():
    rng, embedding = np.random.default_rng(0), Embedding(7, 5)
    logits = tf.constant(rng.normal(size=(2, 3, 7)), tf.float32)
    upstream = tf.constant(rng.normal(size=(2, 3, 5)), tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        sample = gumbel_softmax(logits, 0.5, Noise(1, 0))
        ours = embed_straight_through(sample, embedding)
        relaxed = tf.nn.softmax((logits + Noise(1, 0).gumbel(tf.shape(logits))) / 0.5)
        soft = relaxed @ embedding(tf.range(7))
    np.testing.assert_array_equal(ours, embedding(tf.argmax(relaxed, -1)))
    gradients = [tape.gradient(output, logits, upstream) for output in (ours, soft)]
    np.testing.assert_allclose(*gradients, atol=1e-5)
