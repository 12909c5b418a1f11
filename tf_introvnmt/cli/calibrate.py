"""Gives a stored model a new judge, from its run's corpus or from another.

'train' does this for its last stage. Use it for a model from an earlier release, an earlier stage
or an average, or to suit the judge to other text. It writes judge.npz, and no other file.

Examples:
  introvnmt calibrate --model=runs/mine
  introvnmt calibrate --model=runs/between --corpus=train.tsv --dev_corpus=dev.tsv
"""

from pathlib import Path

from absl import flags

from tf_introvnmt.cli import plugins, shared_flags
from tf_introvnmt.config.loading import config_of
from tf_introvnmt.config.schema import FILE_ROLES, Config
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.data.splits import load_splits, read_split, read_splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.checks import check_has_z
from tf_introvnmt.pretrained.locating import locate_stage
from tf_introvnmt.runtime import using_tensorflow
from tf_introvnmt.storage.folders import JUDGE, RUN, run_holding
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record

REMEDY = "Give its text with --corpus and --dev_corpus."


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "A run's folder (its last stage) or one stage.", values)
    plugins.define_flag(values)
    shared_flags.define_corpus(values, ", like the text that the model was trained on")
    shared_flags.define_split(values, "dev", "to fit on, unseen in training (default: held out)")


def run(values: flags.FlagValues) -> None:
    from tf_introvnmt.training.calibrating import calibrate_stage

    shared_flags.require(values, "model")
    stage = locate_stage(values.model)
    check_has_z(Manifest.load(stage))
    if any(values[role].value for role in FILE_ROLES):
        config = config_of({"data": shared_flags.data_config(values).model_dump()})
        locate_stage(values.model, language_codes(config.data))  # which refuses other languages
        splits = load_splits(config)
        if not config.data.files("dev"):
            warn(
                "The dev pairs are held out of --corpus. If the model was trained on them, its "
                "judge will distrust too much. Then give others with --dev_corpus."
            )
    else:
        config, splits = _of_its_run(stage, _given_dev_set(stage, values))
    with using_tensorflow():
        calibrate_stage(stage, splits, config)
    note("An export keeps the judge that it was made with. For one with this judge, export again.")
    print(stage / JUDGE)


def _given_dev_set(stage: Path, values: flags.FlagValues) -> Corpus | None:
    files = {f"dev_{role}": values[f"dev_{role}"].value for role in FILE_ROLES}
    langs = values.langs or Manifest.load(stage).languages
    reading = {"langs": langs, "columns": values.columns, "encoding": values.encoding}
    return read_split(config_of({"data": files | reading}).data, "dev")


def _of_its_run(stage: Path, dev: Corpus | None) -> tuple[Config, Splits]:
    """The settings of the run that holds `stage`, and its corpus as it is read today."""
    run = run_holding(stage)
    if run is None:
        raise UserError(f"{stage} is not inside a run, so its corpus is not known. {REMEDY}")
    record = read_record(run / RUN)
    config = record.config
    if "-" in (*config.data.files("train"), *config.data.files("dev")):
        raise UserError(f"The run in {run} read its corpus from stdin. {REMEDY}")
    try:
        splits = read_splits(config)
    except UserError as error:
        raise UserError(
            f"The corpus of the run in {run} cannot be read again. {error} Or run this where the "
            "run was trained, or give its text with --corpus and --dev_corpus."
        ) from None
    if dev is not None:
        return config, splits._replace(dev=dev)
    if not record.has_corpus("dev", splits.dev):  # another might hold pairs that were trained on
        raise UserError(f"The dev set of the run in {run} has changed since. {REMEDY}")
    return config, splits
