"""Loading the model that a stage has kept."""

from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import (
    WeightMismatchError,
    Weights,
    assign_weights,
    check_shapes,
    outline_of,
    shapes_of,
    variables_of,
)
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.folders import BEST
from tf_introvnmt.storage.formats import damaged
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.migrations import upgraded_names
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.text.vocabulary import Vocabularies

# A model within both is built in moments, so it is not worth comparing its shapes beforehand.
USUAL_WIDTH = 1024
USUAL_LAYERS = 6


class StoredModel(NamedTuple):
    model: TranslationModel
    vocabularies: Vocabularies
    manifest: Manifest


def inference_model(manifest: Manifest, vocabularies: Vocabularies) -> TranslationModel:
    """A new model in float32, which any server can run and which no batch shape sways."""
    return TranslationModel(manifest.parts, manifest.model, vocabularies.sizes(), dtype="float32")


def load_stage(stage: Path) -> StoredModel:
    """The model of a stage, with what is needed to run it."""
    manifest = Manifest.load(stage)
    vocabularies = load_vocabularies(stage, manifest)
    # A wrong size in the manifest could ask for any amount of memory.
    weights = load_weights(stage) if _is_large(manifest.model) else load_arrays(stage / BEST)
    model = inference_model(manifest, vocabularies)
    try:
        assign_weights(model, upgraded_names(weights, variables_of(model)))
    except WeightMismatchError as error:
        raise _misfit(stage, error) from None
    return StoredModel(model, vocabularies, manifest)


def load_weights(stage: Path) -> Weights:
    """A stage's weights, which must be exactly those of the model that its manifest describes."""
    manifest = Manifest.load(stage)
    vocab_sizes = load_vocabularies(stage, manifest).sizes()
    variables = variables_of(outline_of(manifest.parts, manifest.model, vocab_sizes))
    weights = upgraded_names(load_arrays(stage / BEST), variables)
    try:
        check_shapes(shapes_of(weights), shapes_of(variables))
    except WeightMismatchError as error:
        raise _misfit(stage, error) from None
    return weights


def _misfit(stage: Path, error: WeightMismatchError) -> UserError:
    return damaged(stage / BEST, f"its weights do not fit the files beside it: {error}")


def _is_large(config: ModelConfig) -> bool:
    widths = [value for key, value in config.model_dump().items() if key.endswith("_size")]
    return config.layers > USUAL_LAYERS or any(width > USUAL_WIDTH for width in widths)
