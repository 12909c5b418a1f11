import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.linear import Linear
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
