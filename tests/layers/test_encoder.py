import numpy as np

from tf_introvnmt.layers.encoder import GRUEncoder


def test_the_memory_is_both_directions_and_the_summary_its_mean():
    encoder = GRUEncoder(4, 5)
    embedded = np.random.default_rng(0).normal(size=(2, 6, 4)).astype("float32")
    encoded = encoder(embedded, np.arange(6) < np.array([[6], [3]]))
    text = embedded[1:, :3]
    backward = encoder.backward(text[:, ::-1])[:, ::-1]
    memory = np.concatenate([encoder.forward(text), backward], axis=-1)[0]
    np.testing.assert_allclose(encoded.memory[1, :3], memory, atol=1e-6)
    np.testing.assert_allclose(encoded.summary[1], memory.mean(axis=0), atol=1e-6)
