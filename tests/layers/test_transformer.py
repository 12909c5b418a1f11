import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.transformer import LayerNorm, TransformerEncoder


def test_the_layer_norm_equals_kerass():
    rng = np.random.default_rng(0)
    x = tf.constant(rng.normal(3, 2, size=[2, 3, 8]), tf.float32)
    weights = list(rng.normal(size=[2, 8]))
    ours, theirs = LayerNorm(), keras.layers.LayerNormalization()
    for norm in ours, theirs:
        norm.build(x.shape)
        norm.set_weights(weights)
    np.testing.assert_allclose(ours(x), theirs(x), atol=1e-5)


def test_skipping_the_padding_changes_no_word():
    encoder = TransformerEncoder(size=8, depth=2, heads=2, feedforward_size=16)
    embedded = tf.constant(np.random.default_rng(0).normal(size=[3, 4, 8]), tf.float32)
    is_text = tf.sequence_mask([4, 1, 2])
    skipping, plain = (encoder(embedded, is_text, training=each) for each in (False, True))
    np.testing.assert_allclose(skipping.memory[is_text], plain.memory[is_text], atol=1e-5)
    np.testing.assert_allclose(skipping.summary, plain.summary, atol=1e-5)
    assert not np.allclose(skipping.memory[~is_text], plain.memory[~is_text])
