"""E's verdict on each piece of a pair: the log-odds that the other side accounts for it.

    verdict(y_j | x) = b(y_j) + log [ exp n(y_j) + mean_i exp k(y_j) . k(x_i) ]

A piece has a key k, a bias b, and a floor n for one that needs no counterpart, as "the" does not.
The same holds with x and y exchanged, so even a model of one direction can read a translation back.
"""

from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.attention import MASKED_ENERGY
from tf_introvnmt.text.vocabulary import PAD

# A piece's row is its bias, its floor, its rarity and its key.
PART_SIZES = 1, 1, 1, 64
ROW_SIZE = sum(PART_SIZES)
RARITY = 2  # its column. It is not learned: it is -log of the piece's share of the corpus.


class RowParts(NamedTuple):
    bias: tf.Tensor  # [B, T]
    floor: tf.Tensor  # [B, T]
    key: tf.Tensor  # [B, T, K]

    @classmethod
    def of(cls, rows: tf.Tensor) -> Self:
        # The gradient of one split is much quicker than that of a slice for each part.
        bias, floor, _, key = tf.split(rows, PART_SIZES, -1)
        return cls(tf.squeeze(bias, -1), tf.squeeze(floor, -1), key)


class Matched(NamedTuple):
    verdicts: tf.Tensor  # [B, T]
    rarities: tf.Tensor  # [B, T]


class Matcher(tf.Module):
    """A row [V, ROW_SIZE] for each piece of the `source`, and of the `target`, in float16."""

    def __init__(self, source: tf.Variable, target: tf.Variable) -> None:
        super().__init__()
        self.source = source
        self.target = target

    @classmethod
    def of(cls, source: np.ndarray, target: np.ndarray) -> Self:
        return cls(*(tf.Variable(rows, False, dtype=tf.float16) for rows in (source, target)))

    def reversed(self) -> "Matcher":
        return Matcher(self.target, self.source)

    def without_verdicts(self) -> "Matcher":
        """One that knows how rare a piece is, and has the same verdict on every one."""
        is_rarity = np.arange(ROW_SIZE) == RARITY
        return self.of(self.source.numpy() * is_rarity, self.target.numpy() * is_rarity)

    def __call__(self, source: tf.Tensor, target: tf.Tensor) -> tuple[Matched, Matched]:
        """What it says of each of the ids `source` [B, S] and `target` [B, T]."""
        source_rows = tf.cast(tf.gather(self.source, source), tf.float32)
        target_rows = tf.cast(tf.gather(self.target, target), tf.float32)
        on_source, on_target = verdicts(source_rows, source != PAD, target_rows, target != PAD)
        return (
            Matched(on_source, source_rows[..., RARITY]),
            Matched(on_target, target_rows[..., RARITY]),
        )


def verdicts(
    x: tf.Tensor, x_mask: tf.Tensor, y: tf.Tensor, y_mask: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Those on x [B, S] and on y [B, T], from their rows [B, S, ROW_SIZE] and [B, T, ROW_SIZE]."""
    x_parts, y_parts = RowParts.of(x), RowParts.of(y)
    products = tf.matmul(x_parts.key, y_parts.key, transpose_b=True)
    on_x = _verdicts(x_parts, products, y_mask)
    on_y = _verdicts(y_parts, tf.transpose(products, [0, 2, 1]), x_mask)
    return on_x, on_y


def _verdicts(parts: RowParts, products: tf.Tensor, other_mask: tf.Tensor) -> tf.Tensor:
    count = tf.math.count_nonzero(other_mask, 1, keepdims=True, dtype=tf.float32)
    products = tf.where(other_mask[:, None], products, MASKED_ENERGY)
    match = tf.reduce_logsumexp(products, -1) - tf.math.log(count)
    return parts.bias + parts.floor + tf.nn.softplus(match - parts.floor)
