"""The randomness of one training step."""

import tensorflow as tf


class Noise:
    """Random numbers that depend only on the seed, the step and a sentence's row in the batch.

    So a resumed run repeats an unbroken one, and several devices repeat one. Layers take a
    `Noise` in training and None otherwise.

    Args:
        seed: The run's seed.
        step: Scalar, the number of the training step.
        first_row: Where this replica's sentences start in the whole batch.
        twice: Whether the batch's second half repeats its first, as R-Drop has it.
    """

    def __init__(
        self, seed: int, step: tf.Tensor | int, first_row: tf.Tensor | int = 0, twice: bool = False
    ) -> None:
        self._key = tf.cast([seed], tf.uint64)
        self._step = tf.cast(step, tf.int64)
        self._first_row = tf.cast(first_row, tf.int64)
        self._twice, self._draws = twice, 0

    def uniform(self, shape: tf.Tensor) -> tf.Tensor:
        """Float32 in [0, 1). The first axis of `shape` is the batch."""
        if not self._twice:
            return self._draw(shape)
        half = tf.concat([[shape[0] // 2], shape[1:]], 0)
        return tf.concat([self._draw(half), self._draw(half)], 0)

    def _draw(self, shape: tf.Tensor) -> tf.Tensor:
        # Philox gives four numbers for each value of its counter, so a row padded to a multiple
        # of four starts at a counter that any replica can work out.
        row_size = tf.reduce_prod(tf.cast(shape[1:], tf.int64))
        blocks = (row_size + 3) // 4
        self._draws += 1
        counter = tf.stack([self._first_row * blocks, self._step * 2**16 + self._draws])
        rows = tf.raw_ops.StatelessRandomUniformV2(
            shape=tf.stack([tf.cast(shape[0], tf.int64), 4 * blocks]),
            key=self._key,
            counter=tf.cast(counter, tf.uint64),
            alg=tf.random.Algorithm.PHILOX.value,
        )
        return tf.reshape(rows[:, :row_size], shape)

    def normal(self, shape: tf.Tensor) -> tf.Tensor:
        """A sentence's two copies get the same, or R-Drop would teach D to ignore z."""
        chances = self.uniform(shape)
        if self._twice:
            chances = tf.concat([tf.split(chances, 2)[0]] * 2, 0)
        return tf.math.ndtri(tf.maximum(chances, 2.0**-24))

    def gumbel(self, shape: tf.Tensor) -> tf.Tensor:
        """One draw in 8 million is minus infinity, which a softmax takes in its stride."""
        return -tf.math.log(-tf.math.log(self.uniform(shape)))


def dropout(x: tf.Tensor, rate: float, noise: Noise | None) -> tf.Tensor:
    """Inverted dropout on `x` [B, ...]; the identity without `noise`."""
    if noise is None or rate == 0:
        return x
    keep = tf.cast(noise.uniform(tf.shape(x)) >= rate, x.dtype) / (1 - rate)
    return x * tf.ensure_shape(keep, x.shape)
