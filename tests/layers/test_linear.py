import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.layers.linear import COLLIDING_UNITS, Linear
from tf_introvnmt.layers.recurrent import GRU


def test_a_bias_gets_the_gradient_of_every_row_in_bfloat16():
    rows = 4096  # A running sum of ones in bfloat16 stops growing at 256.
    layer = Linear(3, 64, dtype="mixed_bfloat16")
    with tf.GradientTape() as tape:
        outputs = layer(tf.ones([rows // 32, 32, 3]))
    np.testing.assert_allclose(tape.gradient(outputs, layer.bias.value), rows, rtol=0.01)


def test_a_time_loop_reads_no_weight_inside_it():
    gru = GRU(3, 4, dtype="mixed_bfloat16")
    traced = tf.function(gru, autograph=False).get_concrete_function(tf.TensorSpec([None, None, 3]))
    functions = traced.graph.as_graph_def().library.function
    (body,) = (each for each in functions if "while_body" in each.signature.name)
    ops = {node.op for node in body.node_def}
    assert "MatMul" in ops
    assert "ReadVariableOp" not in ops


@pytest.mark.parametrize("units", [COLLIDING_UNITS, 7])
def test_padding_for_search_changes_no_result(units):
    linear, rng = Linear(5, units), np.random.default_rng(0)
    linear.set_weights([rng.normal(size=weight.shape) for weight in linear.weights])
    x = tf.constant(rng.normal(size=[2, 3, 5]), tf.float32)
    wanted = linear(x)

    linear.pad_for_search()
    assert (linear.padded_kernel is not None) == (units == COLLIDING_UNITS)
    np.testing.assert_allclose(linear(x), wanted, atol=1e-5)
