import numpy as np

from tests.helpers import log_softmax
from tf_introvnmt.layers.attention import AdditiveAttention
from tf_introvnmt.layers.encoder import Encoded


def test_it_equals_bahdanaus_formula():
    rng = np.random.default_rng(0)
    attention = AdditiveAttention(query_size=4, memory_size=6, units=5)
    key, bias, query, energy = (rng.normal(size=weight.shape) for weight in attention.weights)
    attention.set_weights([key, bias, query, energy])
    memory, lengths = rng.normal(size=(2, 7, 6)).astype("float32"), np.array([7, 2])
    states = rng.normal(size=(2, 4)).astype("float32")
    source = Encoded(memory, np.arange(7) < lengths[:, None], memory[:, 0])

    contexts, found = attention(states, attention.prepare(source))

    for row, state in enumerate(states):
        words = memory[row, : lengths[row]]
        weights = np.exp(log_softmax(np.tanh(words @ key + bias + state @ query) @ energy[:, 0]))
        np.testing.assert_allclose(contexts[row], weights @ words, atol=1e-5)
        np.testing.assert_allclose(found[row], np.pad(weights, (0, 7 - len(words))), atol=1e-6)
