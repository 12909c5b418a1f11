import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.layers.embedding import Embedding, PretrainedEmbedding


@pytest.mark.parametrize("make", [lambda: Embedding(13, 4), lambda: PretrainedEmbedding(13, 4, 9)])
def test_the_transposed_copy_gives_the_embeddings_and_the_logits_of_the_table(make, monkeypatch):
    monkeypatch.setattr("tf_introvnmt.layers.embedding.MAX_NUMBERS_HELD_TWICE", 0)
    embedding, rng = make(), np.random.default_rng(0)
    embedding.set_weights([rng.normal(size=weight.shape) for weight in embedding.weights])
    ids = tf.constant([[0, 8, 9], [12, 3, 3]])
    hidden, bias = (tf.constant(rng.normal(size=shape), tf.float32) for shape in ([2, 3, 4], 13))
    wanted = embedding(ids), embedding.logits(hidden, bias)

    embedding.transpose_for_search()
    embedding.set_weights([np.zeros(weight.shape) for weight in embedding.weights])
    np.testing.assert_array_equal(embedding(ids), wanted[0])
    np.testing.assert_allclose(embedding.logits(hidden, bias), wanted[1], atol=1e-5)
