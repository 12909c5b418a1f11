"""Training and translating without a run, so that a benchmark times the steps alone."""

import numpy as np

from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.models.weights import assign_weights
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import inference_model
from tf_introvnmt.text.vocabulary import Vocabularies
from tf_introvnmt.training.trainer import Trainer

Batch = tuple[np.ndarray, np.ndarray]


def train_step(trainer: Trainer, batch: Batch, step: int) -> int:
    """Trains on one batch, and gives its target tokens. The learning rate warms up and stays."""
    config = trainer.config
    warmup_steps = config.stage("rnnsearch").warmup_steps
    learning_rate = config.training.learning_rate * min(1, (step + 1) / (warmup_steps + 1))
    metrics = trainer.train_step(*batch, step, learning_rate)
    return int(metrics["tokens"])


def trained_translator(system: str, trainer: Trainer, vocabularies: Vocabularies) -> Translator:
    """Gives a translator with the weights that a stage would keep at this step."""
    manifest = Manifest.of(system, trainer.config, vocabularies)
    model = inference_model(manifest, vocabularies)
    assign_weights(model, trainer.averaged_weights())
    return Translator(InferenceGraph(model, vocabularies, manifest), manifest)
