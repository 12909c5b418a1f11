import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.search.sampling import sample_words, uniforms
from tf_introvnmt.text.vocabulary import EOS, PAD

PROBS = np.array([0.1, 0.1, 0.1, 0.2, 0.1, 0.4])  # three reserved ids, EOS, and two pieces


def draw(temperature, limits):
    def step(previous, state, _):
        return tf.broadcast_to(np.log(PROBS).astype("float32"), [len(previous), 6]), state

    chances = np.random.default_rng(0).uniform(size=(len(limits), max(limits))).astype("float32")
    state = tf.zeros([len(limits), 1])
    found = sample_words(step, state, None, tf.constant(limits), chances, temperature, 1.0)
    return found.ids.numpy()[:, 0], found.scores.numpy()[:, 0]


@pytest.mark.parametrize("temperature", [1e-30, 0.5, 1, 3])
def test_pieces_follow_the_tempered_distribution(temperature):
    ids, _ = draw(temperature, [3] * 10_000)
    for position, first_allowed in (0, EOS + 1), (1, EOS):
        weights = (np.arange(6) >= first_allowed) * (PROBS / PROBS.max()) ** (1 / temperature)
        shares = np.bincount(ids[:, position], minlength=6) / len(ids)
        np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.015)


def test_each_sample_ends_within_its_limit_and_has_the_models_own_score():
    limits = [2, 9] * 50
    for ids, score, limit in zip(*draw(0.5, limits), limits, strict=True):
        text = ids[ids != PAD]
        assert 2 <= len(text) == list(ids).index(EOS) + 1 <= limit
        assert score == pytest.approx(np.log(PROBS[text]).mean(), abs=1e-5)


def test_a_rows_numbers_depend_on_its_seed_and_its_sentence_alone():
    seeds, source = np.int64([1, 1, 2]), np.int32([[5, 6, 3], [5, 3, PAD], [5, 3, PAD]])
    together = uniforms(seeds, source, "z", 7, 3).numpy()
    np.testing.assert_array_equal(
        uniforms(seeds[:1], source[1:2, :2], "z", 2, 3)[0], together[1, :2]
    )
    assert np.unique([together, uniforms(seeds, source, "words", 7, 3)]).size == 2 * together.size
