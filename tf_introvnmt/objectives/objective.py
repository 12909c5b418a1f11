"""The base of every objective: what one training step does on one replica."""

import threading
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import keras
import tensorflow as tf

from tf_introvnmt.config import plugins
from tf_introvnmt.config.schema import TrainingConfig
from tf_introvnmt.config.stages import StageConfig
from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.latent import Latents
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.names import children, named_variables
from tf_introvnmt.layers.training_mode import in_training
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.cross_entropy import WordLoss, word_loss
from tf_introvnmt.objectives.word_dropout import drop_words

Metrics = dict[str, tf.Tensor]


class Optimizer(Protocol):
    def minimize(self, loss: tf.Tensor, tape: tf.GradientTape) -> tf.Tensor:
        """Takes a step on this replica's part of the mean loss. Gives the gradient's norm."""


Optimizers = Mapping[str, Optimizer]


class ForwardPass(NamedTuple):
    """The model's pass over the real pairs of a batch.

    Attributes:
        source: The encoded source.
        outputs: The decoder's outputs, for `Objective.word_loss`.
        latents: Each z with its prior and its posterior, or None in a model without z.
    """

    source: Encoded
    outputs: Tensors
    latents: Latents | None


class Objective:
    """What a stage minimises. A subclass writes `losses` or, for several updates, `update`.

    Attributes:
        model: The `TranslationModel` that is trained.
        stage: The stage's section of the config.
        training: The `training` section of the config.
        options: The stage's `options`, as this class's `Options`.
        Options: A plugin's keys under `stages.STAGE.options`.
    """

    ROLE = "objective"
    STAGE_CONFIG: ClassVar[type[StageConfig]] = StageConfig  # the settings that it reads
    Options = plugins.Options

    def __init__(self, model: TranslationModel, stage: StageConfig, training: TrainingConfig):
        self.model = model
        self.stage = stage
        self.training = training
        self.options: Any = self.Options.model_validate(stage.options)
        self._before_forward = threading.local()  # each replica has a thread of its own
        self.build()

    def build(self) -> None:
        """Makes any layers that only training uses, as attributes. Each needs a name.

        They are trained and checkpointed with the model, and are no part of its export.
        """

    def losses(self, batch: Batch) -> Metrics:
        """Named values [B], in nats per sentence. "loss/total" is minimised, and all are logged."""
        raise NotImplementedError(f"{type(self).__name__} needs a `losses` or an `update` method.")

    def trained_layers(self) -> dict[str, list[keras.layers.Layer]]:
        """The layers that each optimizer trains, by its name. By default one trains them all."""
        return {"model": children(self)}

    def take_step(self, batch: Batch, optimizers: Optimizers) -> tuple[Metrics, tf.Tensor]:
        """Runs `update` with every Keras layer in training. The trainer calls this one."""
        return in_training(children(self), lambda: self.update(batch, optimizers))

    def update(self, batch: Batch, optimizers: Optimizers) -> tuple[Metrics, tf.Tensor]:
        """Takes one step. Gives what `losses` gives, and the norm of the gradient.

        Args:
            batch: This replica's pairs.
            optimizers: One for each key of `trained_layers`. `optimizer.minimize(loss, tape)` takes
                a `batch.mean` and the tape that recorded it, and gives the gradient's norm.
        """
        with tf.GradientTape() as tape:
            metrics = self.losses(batch)
            _check_losses(metrics, type(self).__name__)
            metrics["loss/total"] += self.layer_losses()
            mean_loss = batch.mean(metrics["loss/total"])
        return metrics, optimizers["model"].minimize(mean_loss, tape)

    def forward(self, batch: Batch, word_dropout: float = 0) -> ForwardPass:
        """Runs the model on the real pairs with dropout, drawing any z from its posterior.

        Args:
            batch: The pairs.
            word_dropout: The share of the target's ids that are hidden from D.
        """
        model, noise = self.model, batch.noise
        self._before_forward.losses = self._added_losses()  # such as those of a search for fakes
        source = model.encode(batch.source, noise)
        epsilon = model.epsilon(batch.target, noise)
        ids = drop_words(batch.target, word_dropout, noise)
        if not model.parts.has_z:
            return ForwardPass(source, model.generate(source, ids, epsilon, noise), None)
        reading = model.inferer.read(source, batch.target, batch.mask)
        outputs, latents = model.reconstruct(source, reading, ids, batch.mask, epsilon, noise)
        return ForwardPass(source, outputs, latents)

    def word_loss(self, outputs: Tensors, batch: Batch) -> WordLoss:
        """The cross-entropy of `batch.target` under the decoder's `outputs`, and the logits."""
        return word_loss(self.model.decoder, outputs, batch, self.training)

    def named_variables(self) -> dict[str, keras.Variable]:
        """The model's weights, and those of the layers that `build` has made."""
        variables: dict[str, keras.Variable] = {}
        for layer in children(self):
            variables |= named_variables(layer)
        return variables

    def layer_losses(self) -> tf.Tensor | float:
        """The sum of the regularizers, and of all that was given to `add_loss` since `forward`."""
        earlier = {id(loss) for loss in getattr(self._before_forward, "losses", ())}
        losses = [loss for loss in self._added_losses() if id(loss) not in earlier]
        return sum((tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in losses), 0.0)

    def _added_losses(self) -> list[tf.Tensor]:
        return [loss for layer in children(self) for loss in layer.losses]


def _check_losses(metrics: Metrics, objective: str) -> None:
    """A matrix would be broadcast against the rows' weights, and give a wrong mean in silence."""
    if not isinstance(metrics, dict) or "loss/total" not in metrics:
        raise UserError(f"{objective}.losses must give a dict that has the key 'loss/total'.")
    for name, values in metrics.items():
        if tf.convert_to_tensor(values).shape.rank not in (None, 0, 1):
            raise UserError(
                f"{objective}.losses gives '{name}' with the shape {values.shape}. Give one value "
                "per sentence, for instance with `sum_over_words`."
            )
