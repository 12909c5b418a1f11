"""Saving and loading a stage's model."""

from pathlib import Path

import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Parts
from tf_introvnmt.data.vocabulary_learning import Vocabularies, pieces_of
from tf_introvnmt.files import write_bytes
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.folders import BEST, VOCABULARIES
from tf_introvnmt.storage.manifest import Manifest, damaged

# A model within both is built in moments, so it is not worth comparing its shapes beforehand.
USUAL_WIDTH = 1024
USUAL_LAYERS = 6


def save_vocabularies(folder: Path, vocabularies: Vocabularies) -> None:
    for name, model in zip(VOCABULARIES, vocabularies, strict=True):
        write_bytes(folder / name, model)


def load_vocabularies(folder: Path) -> Vocabularies:
    def load(path: Path) -> bytes:
        try:
            model = path.read_bytes()
            is_whole = bool(model and pieces_of(model))
        except (OSError, RuntimeError, ValueError):
            is_whole = False
        if not is_whole:
            raise damaged(path, "it is not a SentencePiece model")
        return model

    return Vocabularies(*(load(folder / name) for name in VOCABULARIES))


def inference_model(manifest: Manifest, vocabularies: Vocabularies) -> TranslationModel:
    """A new frozen model in float32, which any server can run and which no batch shape sways."""
    model = TranslationModel(manifest.parts, manifest.model, vocabularies.sizes(), dtype="float32")
    model.trainable = False
    return model


def weight_shapes(
    parts: Parts, config: ModelConfig, vocab_sizes: tuple[int, int]
) -> dict[str, tuple[int, ...]]:
    """The shape of each weight of such a model, however large, found without making any."""
    with tf.Graph().as_default():  # in a graph that is never run, variables take no memory
        model = TranslationModel(parts, config, vocab_sizes, dtype="float32")
    return {weight.path: tuple(weight.shape) for weight in model.weights}


def load_stage(folder: Path) -> tuple[TranslationModel, Vocabularies, Manifest]:
    """The best model of a stage, with what is needed to run it."""
    manifest, vocabularies = Manifest.load(folder), load_vocabularies(folder)
    weights = load_arrays(folder / BEST)
    misfit = damaged(folder / BEST, "its weights do not fit the files beside it")
    if _is_large(manifest.model):  # a wrong size in the manifest could ask for any memory
        shapes = weight_shapes(manifest.parts, manifest.model, vocabularies.sizes())
        if any(name not in weights or weights[name].shape != shapes[name] for name in shapes):
            raise misfit
    model = inference_model(manifest, vocabularies)
    try:
        model.assign_weights(weights)
    except (KeyError, TypeError, ValueError):
        raise misfit from None
    return model, vocabularies, manifest


def _is_large(config: ModelConfig) -> bool:
    widths = [value for key, value in config.model_dump().items() if key.endswith("_size")]
    return config.layers > USUAL_LAYERS or any(width > USUAL_WIDTH for width in widths)
