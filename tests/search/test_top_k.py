import numpy as np
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from tests.helpers import log_softmax
from tf_introvnmt.config.schema import MAX_BEAM_SIZE
from tf_introvnmt.search.top_k import GROUPS, best_extensions
from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID


@given(
    vocab_size=st.integers(FIRST_TEXT_ID + 1, 5 * GROUPS),
    hypotheses=st.integers(1, 6),
    beam_size=st.integers(1, MAX_BEAM_SIZE),
    favoured=st.sampled_from([slice(0), slice(FIRST_TEXT_ID), slice(4, 9), slice(-3, None)]),
)
@example(vocab_size=3 * GROUPS, hypotheses=1, beam_size=MAX_BEAM_SIZE, favoured=slice(0))
@example(vocab_size=256_001, hypotheses=2, beam_size=5, favoured=slice(-3, None))
def test_it_equals_sorting_the_whole_vocabulary(vocab_size, hypotheses, beam_size, favoured):
    rng = np.random.default_rng(vocab_size)
    logits = rng.normal(size=(3, hypotheses, vocab_size))
    logits[:, :, favoured] += 6  # the reserved ids, or neighbours in one or two groups
    so_far = np.float32(-rng.random((3, hypotheses)))
    totals = so_far[:, :, None] + log_softmax(logits)

    found = best_extensions(tf.nn.softmax(np.float32(logits)), tf.constant(so_far), beam_size)

    parents, pieces, scores = (each.numpy() for each in found)
    wanted = -np.sort(-totals[:, :, FIRST_TEXT_ID:].reshape(3, -1))[:, :beam_size]
    np.testing.assert_allclose(scores, wanted, atol=1e-5)
    np.testing.assert_allclose(totals[np.arange(3)[:, None], parents, pieces], wanted, atol=1e-5)
    assert pieces.min() >= FIRST_TEXT_ID


def test_it_needs_no_pooling_which_on_a_gpu_is_cudnns_and_has_a_largest_window():
    specs = tf.TensorSpec([None, None, 256_000]), tf.TensorSpec([None, None])
    traced = tf.function(best_extensions, autograph=False).get_concrete_function(*specs, 5)
    assert not [op.type for op in traced.graph.get_operations() if "Pool" in op.type]


def test_a_broken_model_gives_no_piece_beyond_the_vocabulary():
    vocab_size = FIRST_TEXT_ID + 3
    _, pieces, _ = best_extensions(tf.fill([2, 3, vocab_size], np.nan), tf.zeros([2, 3]), 5)
    assert pieces.numpy().max() < vocab_size
