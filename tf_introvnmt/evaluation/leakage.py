"""Whether the text that a model is scored on is the text that it was trained on."""

import itertools
from pathlib import Path

from tf_introvnmt.console import warn
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.holdout import held_out_rows
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import RUN, run_holding
from tf_introvnmt.storage.records import read_record


def warn_if_training_set(model: Path, corpus: Corpus, name: str) -> None:
    """Warns if `corpus` is what the run that holds the stage or export `model` was trained on.

    It goes by the checksum in the run's record, since the training files may be huge, or gone.
    A part of the training set is therefore not recognized.
    """
    run = run_holding(model)
    if run is None:
        return
    try:
        record = read_record(run / RUN)
        is_training_set = record.has_corpus("train", corpus)
        if not is_training_set:  # the run may have held its dev set out of this corpus
            config = record.config
            is_held = held_out_rows(corpus.pairs(), config.data.held_out, config.seed).is_held
            trained = Corpus.from_pairs(itertools.compress(corpus.pairs(), ~is_held))
            is_training_set = record.has_corpus("train", trained)
    except UserError:
        return  # scoring needs neither the record nor a corpus large enough to train on
    if is_training_set:
        warn(
            f"The run in {run} was trained on {name}, so its scores will be too high. "
            "Give sentences that the training set does not have."
        )
