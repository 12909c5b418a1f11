import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.config.schema import TrainingConfig
from tf_introvnmt.training.optimizer import Adam


def weights():
    return [keras.Variable([1.0, -2.0], name="a"), keras.Variable([[0.5], [3.0]], name="b")]


def loss_of(variables, scale):
    return scale * sum(tf.reduce_sum(variable.value**4) for variable in variables)


def step(adam, variables, scale):
    with tf.GradientTape() as tape:
        loss = loss_of(variables, scale)
    return adam.minimize(loss, tape, tf.constant(0.1))


@pytest.mark.parametrize("decay", [0, 0.3])
def test_it_makes_the_updates_of_keras_adam(decay):
    ours, theirs = weights(), weights()
    config = TrainingConfig(adam_beta_1=0.8, adam_beta_2=0.9, clip_norm=2, weight_decay=decay)
    adam = Adam("adam", ours, config)
    reference = keras.optimizers.Adam(
        0.1, 0.8, 0.9, Adam.EPSILON, weight_decay=decay, global_clipnorm=2
    )
    reference.exclude_from_weight_decay(theirs[:1])  # a vector, as a bias is
    for scale in 1, 0.001, 10, 0.01:  # some gradients are clipped and some are not
        step(adam, ours, scale)
        with tf.GradientTape() as tape:
            loss = loss_of(theirs, scale)
        reference.apply(tape.gradient(loss, theirs), theirs)
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-5)


@pytest.mark.parametrize("fault", [np.inf, np.nan])
def test_a_gradient_that_is_not_finite_leaves_no_trace(fault):
    ours, clean = weights(), weights()
    adam, clean_adam = (Adam("adam", variables, TrainingConfig()) for variables in (ours, clean))
    assert not np.isfinite(step(adam, ours, fault))
    step(adam, ours, 1)
    step(clean_adam, clean, 1)
    for a, b in zip(ours, clean, strict=True):
        np.testing.assert_array_equal(a.numpy(), b.numpy())


def test_accumulated_gradients_make_the_update_of_their_mean():
    ours, plain = weights(), weights()
    adam = Adam("adam", ours, TrainingConfig(accumulate=3, clip_norm=50))
    plain_adam = Adam("adam", plain, TrainingConfig(clip_norm=50))
    for scales in (1, 0.01, 5), (0.1, np.inf, 0.2, 0.3):  # one that is not finite does not count
        for scale in scales:
            assert all(np.allclose(a.numpy(), b.numpy()) for a, b in zip(ours, plain, strict=True))
            step(adam, ours, scale)
        step(plain_adam, plain, sum(filter(np.isfinite, scales)) / 3)
    for a, b, start in zip(ours, plain, weights(), strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-5)
        assert not np.allclose(a.numpy(), start.numpy())
