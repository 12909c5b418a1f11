"""From a training corpus to the ids that are trained on. They are made once and read from disk."""

import contextlib
import itertools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.console import note, progress, warn
from tf_introvnmt.data.cache import cached
from tf_introvnmt.data.corpus import Pairs
from tf_introvnmt.data.selection import Selection
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING, Cleaning
from tf_introvnmt.text.vocabulary import PAD, Vocabularies

SIDES, KINDS = ("source", "target"), ("ids", "lengths")
REMEDY = "Check that each line holds one sentence, or raise the limit with --set."


class EncodedSide(NamedTuple):
    ids: np.ndarray  # of every sentence, with its EOS, end to end
    bounds: np.ndarray  # [N + 1], where each sentence starts

    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def padded(self, rows: np.ndarray, shape: tuple[int, int] | None = None) -> np.ndarray:
        """The ids [rows, longest] of these sentences, or filled up to `shape`."""
        starts, ends = self.bounds[rows, None], self.bounds[rows + 1, None]
        batch = np.full(shape or (len(rows), (ends - starts).max()), PAD, np.int32)
        places = starts + np.arange(batch.shape[1])
        batch[: len(rows)][places < ends] = self.ids[places[places < ends]]
        return batch


EncodedCorpus = tuple[EncodedSide, EncodedSide]


def encode_corpus(
    corpus: Pairs,
    vocabularies: Vocabularies,
    config: TextConfig,
    cleaning: Cleaning = DEFAULT_CLEANING,
) -> EncodedCorpus:
    """The source and target ids of the pairs that are fit to train on."""
    dtype = np.uint16 if max(vocabularies.sizes()) <= 2**16 else np.uint32

    def build(folder: Path) -> None:
        selection = Selection(config, vocabularies, cleaning)
        with contextlib.ExitStack() as stack:
            files = [
                [stack.enter_context((folder / f"{side}.{kind}").open("wb")) for kind in KINDS]
                for side in SIDES
            ]
            for chunk in selection.chunks(progress(corpus.pairs(), "Tokenizing", len(corpus))):
                for (ids, lengths), vocabulary, pieces in zip(
                    files, vocabularies, chunk.ids, strict=True
                ):
                    rows = [vocabulary.model_input(row) for row in pieces]
                    ids.write(np.fromiter(itertools.chain.from_iterable(rows), dtype).tobytes())
                    lengths.write(np.array([len(row) for row in rows], np.uint16).tobytes())
        account = selection.account("training pairs")
        if not selection.kept:
            raise UserError(f"{account} {REMEDY}")
        write_json(folder / "account.json", [account, selection.kept / selection.total])

    key = (
        corpus.fingerprint(),
        vocabularies,
        config.max_length,
        config.max_words,
        config.target_unit,
        cleaning,
    )
    folder = cached("ids", key, build)
    account, share = json.loads((folder / "account.json").read_bytes())
    if share < 0.5:
        warn(f"{account} {REMEDY}")
    else:
        note(account)

    def load(side: str) -> EncodedSide:
        lengths = np.fromfile(folder / f"{side}.lengths", np.uint16)
        bounds = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
        return EncodedSide(np.memmap(folder / f"{side}.ids", dtype, "r"), bounds)

    return load("source"), load("target")
