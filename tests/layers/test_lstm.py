import keras
import numpy as np

from tf_introvnmt.layers.recurrent import LSTM


def test_it_equals_the_lstm_of_keras_and_starts_with_its_bias():
    ours, theirs = LSTM(4, 5), keras.layers.LSTM(5, return_sequences=True)
    inputs = np.random.default_rng(0).normal(size=(2, 6, 4)).astype("float32")
    theirs.build(inputs.shape)
    kernel, bias, recurrent_kernel = ours.get_weights()
    np.testing.assert_array_equal(bias, theirs.get_weights()[2])
    theirs.set_weights([kernel, recurrent_kernel, bias])
    np.testing.assert_allclose(ours(inputs), theirs(inputs), atol=1e-6)
