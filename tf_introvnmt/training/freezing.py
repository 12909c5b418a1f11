"""`training.freeze` and a stage's `train_only`: the parts of a model that do not train."""

import difflib
from collections.abc import Iterable, Sequence

import keras

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.names import named_layers
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import INFERER_TABLES, ROOT, Weights, variables_of


def freeze(model: TranslationModel, names: Iterable[str]) -> None:
    """Freezes each part that is named. A name may be of a part that only a later stage has."""
    for name in names:
        for layer in _layers_called(name, model):
            layer.trainable = False


def freeze_all_but(model: TranslationModel, names: Sequence[str]) -> None:
    """Freezes every weight outside the parts that are named, if any are."""
    if not names:
        return
    layers = [layer for name in names for layer in _layers_called(name, model)]
    spared = {id(weight) for layer in layers for weight in layer.weights}
    for weight in model.weights:
        if id(weight) not in spared:
            weight.trainable = False


def freeze_for_stage(model: TranslationModel, config: Config, stage: str) -> None:
    freeze(model, config.training.freeze)
    freeze_all_but(model, config.stage(stage).train_only)


def check_names(names: Iterable[str], model: TranslationModel, key: str) -> None:
    """Refuses a name, in the config's `key`, that is no part of `model`."""
    for name in names:
        if not _layers_called(name, model):
            paths = list(_parts(model))
            main_parts = [path for path in paths if path.count("/") <= 1]
            own_names = [path.rpartition("/")[2] for path in paths]
            nearest = difflib.get_close_matches(name, paths + own_names, n=1)
            guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
            raise UserError(
                f"{key} names '{name}', which is no part of this model.{guess} "
                f"Its main parts are {', '.join(main_parts)}."
            )


def warn_of_frozen_new_parts(model: TranslationModel, initial: Weights) -> None:
    """A part that the `initial` model lacks, such as a new z's prior, has learned nothing yet."""
    inherited = {*initial, *INFERER_TABLES}
    new = (name for name, weight in variables_of(model).items() if not weight.trainable)
    parts = {"/".join(name.split("/")[1:3]) for name in new if name not in inherited}
    if parts:
        warn(
            f"The model to start from has no {', '.join(sorted(parts))}, so frozen they keep their "
            "random first weights. To train them, name smaller parts in training.freeze."
        )


def _layers_called(name: str, model: TranslationModel) -> list[keras.layers.Layer]:
    """A name is a part's whole path, or its end: `inferer/encoder`, or just `encoder`."""
    ending = "/" + name.replace(".", "/").removeprefix(f"{ROOT}/")
    return [layer for path, layer in _parts(model).items() if f"/{path}".endswith(ending)]


def _parts(model: TranslationModel) -> dict[str, keras.layers.Layer]:
    # The source's table has another name where it is shared with the decoder.
    source_table = {"inferer/source_embedding": model.inferer.source_embedding}
    return named_layers(model.inferer) | source_table | named_layers(model.decoder)
