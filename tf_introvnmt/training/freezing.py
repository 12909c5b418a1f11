"""`training.freeze` and a stage's `train_only`: the parts of a model that do not train."""

import difflib
from collections.abc import Iterable

import keras

from tf_introvnmt.config.schema import Config
from tf_introvnmt.config.stages import ADDED_BY_Z
from tf_introvnmt.config.systems import lineage
from tf_introvnmt.console import warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.names import named_layers
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import INFERER_TABLES, ROOT, Weights, outline_of, variables_of


def freeze(model: TranslationModel, names: Iterable[str]) -> None:
    """Freezes each part that is named. A name may be of a part that only a later stage has."""
    for name in names:
        for layer in _layers_called(name, model):
            layer.trainable = False


def freeze_for_stage(model: TranslationModel, config: Config, stage: str) -> None:
    """Freezes `training.freeze` and, if the stage's `train_only` names parts, all the others."""
    freeze(model, config.training.freeze)
    names = config.stage(stage).train_only
    if not names:
        return
    layers = [layer for name in names for layer in _layers_called(name, model)]
    spared = {id(weight) for layer in layers for weight in layer.weights}
    if ADDED_BY_Z in names:
        spared |= {id(weight) for weight in _added_by_z(model, config)}
    for weight in model.weights:
        if id(weight) not in spared:
            weight.trainable = False


def _added_by_z(model: TranslationModel, config: Config) -> list[keras.Variable]:
    """The weights that the translator it grew from lacks, whatever a plugin has called them."""
    plain, *_ = lineage(config.system, config.base_system)
    without_z = outline_of(config.parts(plain), config.model, model.vocab_sizes)
    return list(_new_weights(model, variables_of(without_z)).values())


def _new_weights(model: TranslationModel, earlier: Iterable[str]) -> dict[str, keras.Variable]:
    """Those that the `earlier` names lack, but for E's tables, which begin as copies of D's."""
    inherited = {*earlier, *INFERER_TABLES}
    return {name: weight for name, weight in variables_of(model).items() if name not in inherited}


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
    frozen = (name for name, weight in _new_weights(model, initial).items() if not weight.trainable)
    parts = {"/".join(name.split("/")[1:3]) for name in frozen}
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
