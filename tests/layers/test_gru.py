import keras
import numpy as np

from tf_introvnmt.layers.recurrent import GRU


def test_it_equals_the_gru_of_keras():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2, 6, 4)).astype("float32")
    ours, theirs = GRU(4, 5), keras.layers.GRU(5, return_sequences=True)
    theirs.build(inputs.shape)
    kernel, bias, recurrent = (rng.normal(size=weight.shape) for weight in ours.weights)
    ours.set_weights([kernel, bias, recurrent])
    theirs.set_weights([kernel, recurrent, np.stack([bias, np.zeros_like(bias)])])
    np.testing.assert_allclose(ours(inputs), theirs(inputs), atol=1e-5)
