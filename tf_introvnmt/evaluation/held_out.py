"""Reads a run's own dev or test set again, to score a model on it."""

from collections.abc import Sequence
from pathlib import Path

from tf_introvnmt.config.schema import Split
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.splits import read_split, read_splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import RUN, manifest_of, run_holding
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record


def held_out_set(model: Path, split: Split, languages: Sequence[str] | None = None) -> Corpus:
    """The dev or test set of the run that holds the stage or export `model`.

    It is in the model's direction, which `languages` choose if it has both.
    """
    run = run_holding(model)
    remedy = "Give the text with --source and --target."
    if run is None:
        raise UserError(f"{model} is not inside a run, so it has no {split} set. {remedy}")
    record = read_record(run / RUN)
    if record.checksums[split] is None:
        raise UserError(f"The run in {run} has no {split} set. {remedy}")
    data = record.config.data
    if "-" in (data.files(split) or data.files("train")):
        raise UserError(f"The run in {run} read its {split} set from stdin. {remedy}")
    try:
        corpus: Corpus = read_split(data, split) or getattr(read_splits(record.config), split)
    except UserError as error:
        raise UserError(
            f"The {split} set of the run in {run} cannot be read again. {error} "
            "Or run this where the run was trained, or give the text with --source and --target."
        ) from None
    if not record.has_corpus(split, corpus):
        raise UserError(f"The {split} set of the run in {run} has changed since. {remedy}")
    if not record.config.training.both_directions:
        return corpus
    manifest = manifest_of(model)
    # An export may have the run's second direction as its first.
    trained = Manifest.load(run / manifest.system)
    return corpus.reversed() if trained.is_reverse(languages or manifest.languages) else corpus
