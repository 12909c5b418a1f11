import pytest
import tensorflow as tf

from tests.helpers import VOCAB_SIZES, tiny_config, tiny_model
from tf_introvnmt.models.weights import weights_of
from tools.bench import profile_ops


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("decoder/while/product:_MklMatMul", "matrix products"),
        ("gradients/AddN_3:AddN", "sums and maxima"),
        ("gate:Sigmoid", "elementwise"),
        ("step:StatefulPartitionedCall", None),
        ("ExecutorState::Process", None),
        ("EagerExecute", None),
    ],
)
def test_only_ops_are_counted_each_under_one_kind(name, kind):
    assert profile_ops.kind_of_event(name) == kind


@pytest.mark.slow
def test_a_profile_finds_the_ops_that_ran():
    matrix = tf.ones([256, 256])
    work = tf.function(lambda x: tf.nn.softmax(x @ x), autograph=False)
    work(matrix)
    shares = profile_ops.time_shares(lambda: work(matrix))
    assert {"matrix products", "softmax and random numbers"} <= shares.keys()
    assert sum(shares.values()) == pytest.approx(1, abs=0.01)


def test_the_count_of_operations_follows_the_weights_of_the_real_model():
    config = tiny_config()
    sizes = config.model
    weights = weights_of(tiny_model("rnnsearch")).values()
    in_matrices = sum(
        weight.size for weight in weights if weight.ndim == 2 and 1 not in weight.shape
    )
    looked_up = VOCAB_SIZES[0] * sizes.embedding_size  # The target's table also makes the logits.
    per_sentence = 2 * sizes.encoder_size * sizes.decoder_size  # for the decoder's first state
    flops = profile_ops.rnnsearch_flops(config, VOCAB_SIZES[1], source_tokens=1, target_tokens=1)
    assert flops == 6 * (in_matrices - looked_up - per_sentence)
