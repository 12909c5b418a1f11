"""Trains E's verdicts on pieces, while the model itself stays as it is.

    loss = -sum_j log sigmoid(verdict(y_j | x)) - sum_j log sigmoid(-verdict(y_j | x'))

x' is another pair's source, and the source's pieces have the same loss. A piece's row is a linear
map of its embedding in E, so one that the corpus lacks gets the row of those that are like it.
"""

import itertools
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.quality.id_batches import SIDES, SOURCE, TARGET, WordPair, padded_ids
from tf_introvnmt.quality.matcher import RARITY, ROW_SIZE, Matcher, verdicts
from tf_introvnmt.text.vocabulary import PAD, Vocabularies
from tf_introvnmt.tracing import IDS, traced_once

BATCH_SIZE = 64
MAX_STEPS = 1000
MAX_EPOCHS = 10
LEARNING_RATE = 0.03
INITIAL_STDDEV = 0.2


def train_matcher(
    model: TranslationModel,
    vocabularies: Vocabularies,
    pairs: Sequence[WordPair],
    rng: np.random.Generator,
) -> Matcher:
    counts = [_count_pieces(pairs, side, len(vocabularies[side])) for side in SIDES]
    tables = list(map(_standardized, _embeddings(model, vocabularies), counts))
    # With the same start, a piece that both sides embed alike matches itself from the first step.
    start = rng.normal(0, INITIAL_STDDEV, [tables[0].shape[1], ROW_SIZE])
    maps = [tf.Variable(start, dtype=tf.float32) for _ in SIDES]
    steps = min(MAX_STEPS, MAX_EPOCHS * -(-len(pairs) // BATCH_SIZE))
    optimizer = keras.optimizers.Adam(
        keras.optimizers.schedules.PolynomialDecay(LEARNING_RATE, steps, end_learning_rate=0.0)
    )
    optimizer.build(maps)

    def rows_of(ids: tf.Tensor, side: int) -> tf.Tensor:
        distinct, places = tf.unique(tf.reshape(ids, [-1]))
        rows = tf.gather(tables[side], distinct) @ maps[side]
        return tf.gather(rows, tf.reshape(places, tf.shape(ids)))

    def step(source: tf.Tensor, target: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            x, y = rows_of(source, SOURCE), rows_of(target, TARGET)
            loss = _loss(x, source != PAD, y, target != PAD)
        optimizer.apply(tape.gradient(loss, maps), maps)

    traced_step = traced_once(step, source=IDS, target=IDS)
    for batch in itertools.islice(_batches(pairs, rng), steps):
        traced_step(*(padded_ids(pair[side] for pair in batch) for side in SIDES))

    rows = [(table @ its_map).numpy() for table, its_map in zip(tables, maps, strict=True)]
    for side_rows, side_counts in zip(rows, counts, strict=True):
        side_rows[:, RARITY] = -np.log((side_counts + 1) / (side_counts + 1).sum())
    return Matcher.of(*rows)


def _loss(x: tf.Tensor, x_mask: tf.Tensor, y: tf.Tensor, y_mask: tf.Tensor) -> tf.Tensor:
    """The mean over all pieces, from the rows and the masks of a batch."""
    other_y, other_mask = tf.roll(y, 1, axis=0), tf.roll(y_mask, 1, axis=0)
    real_x, real_y = verdicts(x, x_mask, y, y_mask)
    fake_x, fake_y = verdicts(x, x_mask, other_y, other_mask)
    errors = tf.concat([-real_x, -real_y, fake_x, fake_y], 1)
    mask = tf.cast(tf.concat([x_mask, y_mask, x_mask, other_mask], 1), tf.float32)
    return tf.reduce_sum(tf.nn.softplus(errors) * mask) / tf.reduce_sum(mask)


def _embeddings(model: TranslationModel, vocabularies: Vocabularies) -> list[np.ndarray]:
    """What E reads each piece [V, W] of the source, and of the target, as."""
    inferer = model.inferer
    if vocabularies.has_both_directions:
        of_target = inferer.source_embedding
    elif model.parts.infers_z_from_target:
        of_target = inferer.target_embedding
    else:
        of_target = model.decoder.embedding
    layers = zip((inferer.source_embedding, of_target), vocabularies.sizes(), strict=True)
    return [layer(tf.range(size)).numpy() for layer, size in layers]


def _standardized(table: np.ndarray, counts: np.ndarray) -> tf.Tensor:
    """Rows of length one, around the mean of the pieces that are in use."""
    centred = table - table[counts > 0].mean(0)
    return tf.constant(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9))


def _count_pieces(pairs: Sequence[WordPair], side: int, size: int) -> np.ndarray:
    words = itertools.chain.from_iterable(pair[side] for pair in pairs)
    return np.bincount(np.fromiter(itertools.chain.from_iterable(words), int), minlength=size)


def _batches(pairs: Sequence[WordPair], rng: np.random.Generator) -> Iterator[list[WordPair]]:
    """Endless batches of like length, so that length cannot tell a real pair from another."""
    lengths = np.array([sum(map(len, target)) for _, target in pairs])
    while True:
        order = np.argsort(lengths + 3 * rng.random(len(pairs)))
        for start in rng.permutation(range(0, len(pairs), BATCH_SIZE)):
            yield [pairs[number] for number in order[start : start + BATCH_SIZE]]
