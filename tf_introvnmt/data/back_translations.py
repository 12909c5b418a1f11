"""Monolingual text, the file of its back-translations, and the corpus that they add up to."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pydantic

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.cache import content_key
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Pairs, Splits, is_blank, spaced
from tf_introvnmt.data.readers.monolingual import read_sentences
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json

PAIRS_FILE = "pairs.jsonl"
PROGRESS_FILE = "progress.json"

SYNTHETIC_PER_REAL = 2  # where there are more, the real pairs are repeated
MAX_COPIES = 16  # of a real pair
SUSPECT_SHARE = 0.2  # to keep less is more often a mistake than a strict judge


class Monolingual(NamedTuple):
    """The file of `data.monolingual`, as it was found when the run was started."""

    line_count: int  # of those that `monolingual_lines` gives
    checksum: str


class BackTranslation(NamedTuple):
    source: str  # which a model wrote
    target: str
    quality: float | None  # None if it could not be judged


class Progress(pydantic.BaseModel):
    checksum: str  # of the monolingual text
    lines: int = 0
    size: int = 0  # in bytes, of the pairs that those lines have given
    run_seconds: float = 0.0
    finished: bool = False


def check_monolingual(config: Config) -> Monolingual | None:
    """Reads any monolingual text to its end, so that a fault in it shows before any training."""
    name = config.data.monolingual
    if name is None:
        return None
    contents = content_key([name])
    line_count = 0 if name == "-" else sum(1 for _ in monolingual_lines(config))
    if contents is None:
        raise UserError("data.monolingual is read more than once, so it cannot be a pipe. Save it.")
    if not line_count:
        raise UserError(
            f"{name} has nothing to back-translate: each line is blank or too long. Give text in "
            "the target language, with one sentence per line."
        )
    ((_, checksum),) = contents
    return Monolingual(line_count, checksum)


def monolingual_lines(config: Config) -> Iterator[str]:
    """The lines that could be trained on."""
    assert config.data.monolingual is not None
    for sentence in read_sentences(config.data.monolingual, config.data.encoding):
        if not is_blank(sentence.text) and len(sentence.text.split()) <= config.text.max_length:
            yield sentence.text.strip()


class BackTranslations:
    """A file that grows by whole chunks. Whatever a killed run wrote of a chunk is cut off again.

    Attributes:
        progress: How far the file has come.
    """

    def __init__(self, folder: Path, text: Monolingual) -> None:
        self.path = folder / PAIRS_FILE
        self._progress_path = folder / PROGRESS_FILE
        self.progress = self._read_progress() or Progress(checksum=text.checksum)
        if self.progress.checksum != text.checksum:
            raise UserError(
                f"Cannot resume the run in {folder.parent}: its monolingual text has changed. Undo "
                "the change, or give a new --run_dir."
            )
        if self.progress.size > (self.path.stat().st_size if self.path.exists() else 0):
            raise self._damaged(self.path)

    def check_finished(self) -> None:
        """Once a model has been trained on the pairs, others cannot take their place."""
        if not self.progress.finished:
            raise self._damaged(self._progress_path)

    def append(self, chunk: Sequence[BackTranslation], run_seconds: float) -> None:
        rows = "".join(json.dumps(each._asdict(), ensure_ascii=False) + "\n" for each in chunk)
        with self.path.open("ab") as file:
            file.truncate(self.progress.size)
            size = self.progress.size + file.write(rows.encode())
            file.flush()
            os.fsync(file.fileno())
        self._record(lines=self.progress.lines + len(chunk), size=size, run_seconds=run_seconds)

    def finish(self) -> None:
        os.truncate(self.path, self.progress.size)
        self._record(finished=True)

    def sound_pairs(self, threshold: float) -> Iterator[Pair]:
        """Those whose quality reaches the `threshold`, or is not known."""
        row_type = pydantic.TypeAdapter(BackTranslation)
        with self.path.open("rb") as file:
            try:
                for source, target, quality in map(row_type.validate_json, file):
                    if quality is None or quality >= threshold:
                        yield source, target
            except pydantic.ValidationError:
                raise self._damaged(self.path) from None

    def _read_progress(self) -> Progress | None:
        if not self._progress_path.exists():
            return None
        try:
            return Progress.model_validate_json(self._progress_path.read_bytes())
        except pydantic.ValidationError:
            raise self._damaged(self._progress_path) from None

    def _record(self, **changes: object) -> None:
        self.progress = self.progress.model_copy(update=changes)
        write_json(self._progress_path, self.progress.model_dump())

    def _damaged(self, path: Path) -> UserError:
        return UserError(
            f"{path} is missing or damaged. Restore it from a copy, or give a new --run_dir."
        )


def with_back_translations(splits: Splits, synthetic: BackTranslations, threshold: float) -> Pairs:
    """The corpus of the real pairs, and of those `synthetic` ones that the judge lets pass.

    One whose target is a dev or a test reference is left out, or the scores would lie.
    """
    real = splits.train
    held_out = [corpus for corpus in (splits.dev, splits.test) if corpus is not None]
    references = {spaced(target).lower() for each in held_out for _, target in each.all_pairs()}

    def synthetic_pairs() -> Iterator[Pair]:
        sound = synthetic.sound_pairs(threshold)
        return (pair for pair in sound if spaced(pair[1]).lower() not in references)

    translated = synthetic.progress.lines
    kept = sum(1 for _ in synthetic_pairs())
    copies = min(max(round(kept / SYNTHETIC_PER_REAL / len(real)), 1), MAX_COPIES)

    account = (
        f"Kept {kept:,} of {translated:,} back-translations: those with a quality of at least "
        f"{threshold:g} that are in no dev or test set."
    )
    if kept < SUSPECT_SHARE * translated:
        warn(f"{account} Check that data.monolingual is in the target language.")
    else:
        note(account + (f" Each real pair is trained on {copies} times as often." * (copies > 1)))

    def pairs() -> Iterable[Pair]:
        repeated = itertools.chain.from_iterable(real.pairs() for _ in range(copies))
        return itertools.chain(repeated, synthetic_pairs())

    fingerprints = [corpus.fingerprint() for corpus in (real, *held_out)]
    key = fingerprints, content_key([synthetic.path]), threshold, copies
    return cache_corpus(pairs, key).train
