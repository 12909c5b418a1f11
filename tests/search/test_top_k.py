import numpy as np
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from tests.helpers import log_softmax
from tf_introvnmt.config.schema import MAX_BEAM_SIZE
from tf_introvnmt.search.top_k import GROUPS, IMPOSSIBLE, Beams, best_extensions
from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID


@given(
    vocab_size=st.integers(FIRST_TEXT_ID + 1, 5 * GROUPS),
    most_live=st.integers(1, 6),
    beam_size=st.integers(1, MAX_BEAM_SIZE),
    favoured=st.sampled_from([slice(0), slice(FIRST_TEXT_ID), slice(4, 9), slice(-3, None)]),
)
@example(vocab_size=3 * GROUPS, most_live=1, beam_size=MAX_BEAM_SIZE, favoured=slice(0))
@example(vocab_size=256_001, most_live=2, beam_size=5, favoured=slice(-3, None))
def test_it_equals_sorting_the_whole_vocabulary(vocab_size, most_live, beam_size, favoured):
    rng = np.random.default_rng(vocab_size)
    is_live = np.arange(beam_size) < np.array([[most_live], [0], [1], [most_live]])
    sentences, _ = is_live.nonzero()
    logits = rng.normal(size=(len(sentences), vocab_size))
    logits[:, favoured] += 6  # the reserved ids, or neighbours in one or two groups
    so_far = np.where(is_live, -rng.random(is_live.shape), IMPOSSIBLE).astype("float32")
    hypotheses = is_live.cumsum(dtype="int32").reshape(is_live.shape) - 1
    totals = so_far[is_live][:, None] + log_softmax(logits)

    found = best_extensions(tf.nn.softmax(np.float32(logits)), Beams(hypotheses, so_far))

    for sentence, (parents, pieces, scores) in enumerate(zip(*map(np.array, found), strict=True)):
        wanted = -np.sort(-totals[sentences == sentence, FIRST_TEXT_ID:], axis=None)[:beam_size]
        possible = scores > IMPOSSIBLE
        np.testing.assert_allclose(scores[possible], wanted, atol=1e-5)
        np.testing.assert_allclose(totals[parents[possible], pieces[possible]], wanted, atol=1e-5)
        assert (pieces[possible] >= FIRST_TEXT_ID).all()


def test_it_needs_no_pooling_which_on_a_gpu_is_cudnns_and_has_a_largest_window():
    beams = Beams(tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, None]))
    function = tf.function(best_extensions, autograph=False)
    traced = function.get_concrete_function(tf.TensorSpec([None, 256_000]), beams)
    assert not [op.type for op in traced.graph.get_operations() if "Pool" in op.type]


def test_a_broken_model_has_no_possible_extension():
    probs = tf.fill([2, FIRST_TEXT_ID + 3], np.nan)
    found = best_extensions(probs, Beams(tf.constant([[0, 1]]), tf.zeros([1, 2])))
    assert not (found.log_probs.numpy() > IMPOSSIBLE).any()
