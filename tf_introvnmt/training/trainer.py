"""What every system's train step shares: one graph, run on each replica's rows of a batch."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import Config, StageConfig
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.layers.prediction import Prediction
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.objectives.cross_entropy import cross_entropy, symmetric_kl
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.training.moving_average import MovingAverage
from tf_introvnmt.training.optimizer import Adam

Metrics = dict[str, tf.Tensor]


class Batch(NamedTuple):
    """One replica's part of a batch. Rows of nothing but padding may fill it up.

    With R-Drop its second half repeats its first, and each copy has half the weight.
    """

    source: tf.Tensor  # [B, S]
    target: tf.Tensor  # [B, T]
    mask: tf.Tensor  # [B, T], False on padding
    stranger: tf.Tensor  # [B, T], the next row's target in the whole batch
    weights: tf.Tensor  # [B], 1 / (sentences in the whole batch), and 0 for a filler row
    step: tf.Tensor
    rate: tf.Tensor
    noise: Noise

    def mean(self, values: tf.Tensor) -> tf.Tensor:
        """This replica's part of the mean of `values` [B] over the whole batch."""
        return tf.reduce_sum(values * self.weights)


class Trainer(abc.ABC):
    """A model, its optimizers, and the `train_step` that a subclass fills in.

    Build the model under `strategy.scope()`.
    """

    GRAPH_NAME = "train_step"

    def __init__(
        self,
        model: TranslationModel,
        config: Config,
        stage: StageConfig,
        strategy: tf.distribute.Strategy,
    ) -> None:
        self.model, self.config, self.stage, self.strategy = model, config, stage, strategy
        self.extra_weights: list[keras.Variable] = []  # trained, but no part of the model
        with strategy.scope():
            self.optimizers = self.make_optimizers()
            self.average = MovingAverage(model.weights, config.training.average_steps)
        self._step_on_rows = self._plain_step_on_rows
        if config.training.jit_compile:
            self._step_on_rows = tf.function(self._step_on_rows, jit_compile=True, autograph=False)
        ids = tf.TensorSpec([None, None], tf.int32)
        signature = [ids, ids, tf.TensorSpec([], tf.int64), tf.TensorSpec([], tf.float32)]

        def train_step(*arguments: tf.Tensor) -> Metrics:
            return self._train_step(*arguments)

        train_step.__name__ = self.GRAPH_NAME
        # With a fixed signature the step is traced once, whatever shapes the batches have.
        self.train_step = tf.function(train_step, input_signature=signature, autograph=False)

    def make_optimizers(self) -> list[Adam]:
        return [Adam("adam", self.model.weights + self.extra_weights, self.config.training)]

    def state(self) -> dict[str, tf.Variable]:
        """All that a step changes besides the model, by name."""
        state = self.average.state | {weight.path: weight.value for weight in self.extra_weights}
        for optimizer in self.optimizers:
            state |= optimizer.state
        return state

    @abc.abstractmethod
    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        """Updates the model on one replica. Gives metrics, each [B], and the gradient's norm."""

    def fit(self, halves: Sequence[Prediction], batch: Batch) -> tuple[tf.Tensor, Metrics]:
        """What the words of the target cost [B], with R-Drop if it is on, and that loss's terms.

        Args:
            halves: The predictions for the batch's two halves or, without R-Drop, for any parts.
        """
        training = self.config.training
        targets = tf.split(batch.target, tf.stack([tf.shape(half.logits)[0] for half in halves]))
        pairs = zip(halves, targets, strict=True)
        ce = tf.concat([cross_entropy(p, y, training.label_smoothing) for p, y in pairs], 0)
        if not training.r_drop:
            return ce, {"loss/cross_entropy": ce}
        gap = tf.tile(symmetric_kl(halves[0].logits, halves[1].logits, targets[0]), [2])
        # A quarter, not the paper's half, since the two cross-entropies are averaged here.
        return ce + training.r_drop / 4 * gap, {"loss/cross_entropy": ce, "loss/r_drop": gap}

    def predict_in_halves(self, outputs: Tensors, noise: Noise | None) -> list[Prediction]:
        """Nothing else can run beside the output layer, so it is done in two halves."""
        hidden = self.model.decoder.read_out(outputs, noise)
        halves = tf.split(hidden, (tf.shape(hidden)[0] + tf.range(2)) // 2)
        rows = None, None, hidden.shape[2]
        return [self.model.decoder.predict(tf.ensure_shape(half, rows)) for half in halves]

    def _plain_step_on_rows(self, *arguments: tf.Tensor) -> tuple[Metrics, tf.Tensor]:
        """From the tensors of a `Batch` and the number of its first row."""
        *rows, weights, step, rate, first = arguments
        if twice := self.config.training.r_drop > 0:
            *rows, weights = (tf.concat([t, t], 0) for t in (*rows, weights / 2))
        noise = Noise(self.config.seed, step, first, twice)
        batch = Batch._make([*rows, weights, step, rate, noise])
        metrics, norm = self.update(batch)
        self.average.update(step)
        return {name: batch.mean(value) for name, value in metrics.items()}, norm

    def _train_step(
        self, source: tf.Tensor, target: tf.Tensor, step: tf.Tensor, rate: tf.Tensor
    ) -> Metrics:
        """Trains on the ids `source` [B, S] and `target` [B, T], and gives scalar metrics."""
        replicas = self.strategy.num_replicas_in_sync
        rows = (tf.shape(source)[0] + replicas - 1) // replicas
        filler = [[0, rows * replicas - tf.shape(source)[0]], [0, 0]]
        source, target = tf.pad(source, filler), tf.pad(target, filler)
        mask = tf.not_equal(target, PAD)
        is_sentence = tf.cast(mask[:, 0], tf.float32)
        sentences = tf.reduce_sum(is_sentence)
        weights = is_sentence / sentences
        stranger = tf.gather(target, (tf.range(rows * replicas) + 1) % tf.cast(sentences, tf.int32))

        def replica_step() -> tuple[Metrics, tf.Tensor]:
            first = rows * tf.distribute.get_replica_context().replica_id_in_sync_group
            own = (t[first : first + rows] for t in (source, target, mask, stranger, weights))
            return self._step_on_rows(*own, step, rate, first)

        metrics, norm = self.strategy.run(tf.autograph.experimental.do_not_convert(replica_step))
        return {
            **{name: self.strategy.reduce("SUM", part, None) for name, part in metrics.items()},
            "gradient_norm": self.strategy.experimental_local_results(norm)[0],
            "tokens": tf.reduce_sum(tf.cast(mask, tf.float32)),
            "sentences": sentences,
            "learning_rate": rate,
        }
