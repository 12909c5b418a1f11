import pytest
import tensorflow as tf
from tensorflow.python.eager import context

from tf_introvnmt.tracing import rare_cond


def sine_if_negative(x):
    return rare_cond(x < 0, lambda: tf.sin(x), lambda: tf.cos(x))


@pytest.mark.parametrize("function", [sine_if_negative, tf.function(sine_if_negative)])
def test_a_rare_branch_is_taken_as_any_other(function):
    assert function(tf.constant(-1.0)) == tf.sin(-1.0)
    assert function(tf.constant(1.0)) == tf.cos(1.0)


def test_a_call_that_skips_a_rare_branch_runs_a_graph_without_its_ops():
    x = tf.constant(1.0)
    with context.collect_graphs() as graphs:
        tf.function(sine_if_negative)(x)
    ops = {node.op for graph in graphs for node in graph.node}
    assert "Cos" in ops
    assert "Sin" not in ops
