"""From a training corpus to the ids that are trained on. They are made once and read from disk."""

import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.console import note, progress, warn
from tf_introvnmt.data.cache import cached
from tf_introvnmt.data.corpus import Pairs
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.selection import REPEATED, Selection
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING, Cleaning, Side
from tf_introvnmt.text.vocabulary import PAD, Vocabularies, Vocabulary

ACCOUNT_FILE = "account.json"
MIN_KEPT_SHARE = 0.5  # To keep less of a corpus is more often a mistake than a choice.
REMEDY = "Check that each line holds one sentence, or raise the limit with --set."


class EncodedSide(NamedTuple):
    """The N sources or the N targets of a corpus.

    Attributes:
        ids: The ids of every sentence as a model takes it, end to end.
        bounds: [N + 1], where each sentence starts in `ids`, and where the last one ends.
    """

    ids: np.ndarray
    bounds: np.ndarray

    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def padded(self, rows: np.ndarray, shape: tuple[int, int] | None = None) -> np.ndarray:
        """Gives the ids of these sentences, padded to the longest of them or else to `shape`."""
        starts = self.bounds[rows, None]
        ends = self.bounds[rows + 1, None]
        longest = (ends - starts).max()
        batch = np.full(shape or (len(rows), longest), PAD, np.int32)
        places = starts + np.arange(batch.shape[1])
        is_text = places < ends
        batch[: len(rows)][is_text] = self.ids[places[is_text]]
        return batch


class EncodedCorpus(NamedTuple):
    source: EncodedSide
    target: EncodedSide


def encode_corpus(
    corpus: Pairs,
    vocabularies: Vocabularies,
    config: TextConfig,
    cleaning: Cleaning = DEFAULT_CLEANING,
    reversible: Pairs | None = None,
) -> EncodedCorpus:
    """Gives the source and target ids of the pairs that are fit to train on.

    For a model of both directions, those of the same pairs the other way round follow them. If some
    have a synthetic source, which is no target to learn, `reversible` has the others.
    """
    reversible = reversible or corpus
    id_type = np.uint16 if max(vocabularies.sizes()) <= 2**16 else np.uint32

    def build(folder: Path) -> None:
        def append(pairs: Iterable[Pair], sides: Vocabularies) -> Selection:
            selection = Selection(config, sides, cleaning)
            for chunk in selection.chunks(progress(pairs, "Tokenizing", len(corpus))):
                _SideFiles(folder, "source", id_type).append(chunk.source_ids, sides.source)
                _SideFiles(folder, "target", id_type).append(chunk.target_ids, sides.target)
            return selection

        selection = append(corpus.pairs(), vocabularies)
        if vocabularies.has_both_directions:
            exchanged = ((target, source) for source, target in reversible.pairs())
            append(exchanged, vocabularies.reversed())
        account = selection.account("training pairs")
        if not selection.kept:
            raise UserError(f"{account} {REMEDY}")
        fit = selection.kept + selection.dropped[REPEATED]  # repeats are no sign of a mistake
        write_json(folder / ACCOUNT_FILE, [account, fit / selection.total])

    key = (
        corpus.fingerprint(),
        reversible.fingerprint(),
        vocabularies,
        config.max_length,
        config.max_words,
        config.max_repeats,
        config.target_unit,
        cleaning,
    )
    folder = cached("ids", key, build)

    account, kept_share = json.loads((folder / ACCOUNT_FILE).read_bytes())
    if kept_share < MIN_KEPT_SHARE:
        warn(f"{account} {REMEDY}")
    else:
        note(account)
    source = _SideFiles(folder, "source", id_type).load()
    target = _SideFiles(folder, "target", id_type).load()
    return EncodedCorpus(source, target)


class _SideFiles:
    """An `EncodedSide` on disk: one file holds its ids, and another each sentence's length."""

    def __init__(self, folder: Path, side: Side, id_type: type[np.unsignedinteger]) -> None:
        self._ids_path = folder / f"{side}.ids"
        self._lengths_path = folder / f"{side}.lengths"
        self._id_type = id_type

    def append(self, sentences: list[list[int]], vocabulary: Vocabulary) -> None:
        rows = [vocabulary.model_input(ids) for ids in sentences]
        ids = np.fromiter(itertools.chain.from_iterable(rows), self._id_type)
        lengths = np.array([len(row) for row in rows], np.uint16)
        with self._ids_path.open("ab") as file:
            file.write(ids.tobytes())
        with self._lengths_path.open("ab") as file:
            file.write(lengths.tobytes())

    def load(self) -> EncodedSide:
        """Maps the ids into memory, so that a large corpus takes little of it."""
        lengths = np.fromfile(self._lengths_path, np.uint16)
        bounds = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
        return EncodedSide(np.memmap(self._ids_path, self._id_type, "r"), bounds)
