"""Adam for a custom loop under a distribution strategy."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import TrainingConfig


def local_variable(initial_value: tf.Tensor) -> tf.Variable:
    """A variable that every replica updates alike in its own copy, so nothing is merged."""
    return tf.Variable(
        initial_value,
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
    )


class Adam:
    """Sums gradients over replicas, clips their global norm, and applies the fused Adam kernel.

    `keras.optimizers.Adam` gives the same updates on one device, but it clips before the sum, so
    two replicas do not equal one, and it takes several times as long on a CPU.
    """

    EPSILON = 1e-8

    def __init__(
        self, name: str, weights: Sequence[keras.Variable], config: TrainingConfig
    ) -> None:
        self._config = config
        self._weights = [weight.value for weight in weights]
        self._updates = local_variable(tf.zeros([], tf.int64))
        self._moments = [[local_variable(tf.zeros(w.shape)) for _ in "mv"] for w in weights]
        self.state = {f"{name}/updates": self._updates}
        for weight, (m, v) in zip(weights, self._moments, strict=True):
            self.state |= {f"{name}/m/{weight.path}": m, f"{name}/v/{weight.path}": v}
        if config.accumulate > 1:
            self._added = local_variable(tf.zeros([], tf.int64))
            self._sums = [local_variable(tf.zeros(weight.shape)) for weight in weights]
            self.state[f"{name}/added"] = self._added
            self.state |= {
                f"{name}/sum/{w.path}": s for w, s in zip(weights, self._sums, strict=True)
            }

    def minimize(self, loss: tf.Tensor, tape: tf.GradientTape, rate: tf.Tensor) -> tf.Tensor:
        """Takes a step on this replica's part of the loss.

        Returns:
            The norm of the whole gradient. If it is not finite, nothing has been changed.
        """
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, self._weights)]
        if (replica := tf.distribute.get_replica_context()).num_replicas_in_sync > 1:
            gradients = replica.all_reduce("SUM", gradients)
        norm = tf.linalg.global_norm(gradients)
        if self._config.accumulate > 1:
            tf.cond(tf.math.is_finite(norm), lambda: self._add(gradients, rate), lambda: None)
        else:
            tf.cond(
                tf.math.is_finite(norm), lambda: self._apply(gradients, norm, rate), lambda: None
            )
        return norm

    def _add(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor) -> None:
        """Adds to the sums, and applies their mean once they hold `accumulate` gradients."""
        count = self._config.accumulate
        means = [s.assign_add(g / count) for s, g in zip(self._sums, gradients, strict=True)]

        def apply() -> None:
            self._apply(means, tf.linalg.global_norm(means), rate)
            for each in self._sums:
                each.assign(tf.zeros_like(each))

        tf.cond(tf.equal(self._added.assign_add(1) % count, 0), apply, lambda: None)

    def _apply(self, gradients: Sequence[tf.Tensor], norm: tf.Tensor, rate: tf.Tensor) -> None:
        gradients, _ = tf.clip_by_global_norm(gradients, self._config.clip_norm, norm)
        beta_1, beta_2 = self._config.adam_beta_1, self._config.adam_beta_2
        updates = tf.cast(self._updates.assign_add(1), tf.float32)
        for weight, (m, v), gradient in zip(self._weights, self._moments, gradients, strict=True):
            if self._config.weight_decay and weight.shape.rank > 1:  # biases are spared
                tf.raw_ops.ResourceApplyGradientDescent(
                    var=weight.handle, alpha=rate * self._config.weight_decay, delta=weight
                )
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=m.handle,
                v=v.handle,
                beta1_power=beta_1**updates,
                beta2_power=beta_2**updates,
                lr=rate,
                beta1=beta_1,
                beta2=beta_2,
                epsilon=self.EPSILON,
                grad=gradient,
            )
