"""Word dropout (Bowman et al., 2016): with some of its words hidden, a decoder must rely on z."""

import tensorflow as tf

from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.text.vocabulary import UNK


def drop_words(ids: tf.Tensor, rate: float, noise: Noise) -> tf.Tensor:
    """`ids` [B, T], with that share of them hidden. No text holds UNK, so it means "hidden"."""
    if rate == 0:
        return ids
    return tf.where(noise.uniform(tf.shape(ids)) < rate, UNK, ids)
