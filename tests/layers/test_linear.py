import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.linear import linear


def test_a_bias_gets_the_gradient_of_every_row_in_bfloat16():
    rows = 4096  # A running sum of ones in bfloat16 stops growing at 256.
    layer = linear("layer", 3, 64, dtype="mixed_bfloat16")
    with tf.GradientTape() as tape:
        outputs = layer(tf.ones([rows // 32, 32, 3]))
    np.testing.assert_allclose(tape.gradient(outputs, layer.bias.value), rows, rtol=0.01)
