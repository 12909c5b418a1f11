"""The teacher's part of distillation: it translates the sources, and the corpus is written out."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.config.schema import SPLIT_PREFIXES, Config, Split
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.back_translations import SUSPECT_SHARE
from tf_introvnmt.data.cache import content_key
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Corpus, Pairs, is_blank, spaced
from tf_introvnmt.data.readers.monolingual import read_sentences
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.splits import check_held_out, load_splits, read_split
from tf_introvnmt.data.synthetic_pairs import SyntheticPairs
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.speed import speed_and_bleu
from tf_introvnmt.files import replacing
from tf_introvnmt.pretrained.ensembles import Members
from tf_introvnmt.runtime import using_tensorflow
from tf_introvnmt.serving.loading import load_translator
from tf_introvnmt.storage.folders import BEST, TEACHER, is_calibrated, is_export
from tf_introvnmt.storage.teacher import TeacherRecord, read_teacher
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.pair_writer import DOUBT, PairWriter

SIDES = "source", "target"


class Lesson(NamedTuple):
    """The text that is given. Without a real `dev` set, the teacher's own pairs make one."""

    train: Pairs  # whose targets are not used
    dev: Corpus | None
    test: Corpus | None

    @classmethod
    def read(cls, config: Config, sources: str | None) -> "Lesson":
        """The config's corpus or, if a file of `sources` is named, that in place of its pairs."""
        if sources is None:
            return cls(*load_splits(config))
        data = config.data
        pairs = ((each.text, "") for each in read_sentences(sources, data.encoding))
        train, _ = cache_corpus(lambda: pairs, key=None)
        held_out = {"dev": read_split(data, "dev"), "test": read_split(data, "test")}
        check_held_out(held_out)
        return cls(train, **held_out)

    def sources(self, max_words: int) -> Iterator[str]:
        """Each once, but for those of the dev and the test set, or the scores would lie."""
        held_out = (corpus.sources for corpus in (self.dev, self.test) if corpus is not None)
        seen = {hash(spaced(source)) for sources in held_out for source in sources}
        for source, _ in self.train.pairs():
            key = hash(spaced(source))
            if not (key in seen or is_blank(source) or len(source.split()) > max_words):
                seen.add(key)
                yield source.strip()


def teach(
    teacher: Members,
    glossary: Mapping[str, str],
    lesson: Lesson,
    config: Config,
    run: Path,
    clock: Clock,
) -> None:
    """Does whatever is left of the teacher's work, while the `clock` has time for translating."""
    if next(lesson.sources(config.text.max_length), None) is None:
        raise UserError(
            "There is nothing to translate: each source is blank, too long or in the dev or the "
            "test set. Give text with one sentence per line."
        )
    folder = run / TEACHER
    folder.mkdir(exist_ok=True)
    pairs = SyntheticPairs(
        folder, _checksum(teacher, glossary, lesson), "teacher, glossary or text"
    )
    if read_teacher(run):
        return

    clock.add(pairs.progress.run_seconds)
    first = teacher.first
    with using_tensorflow():
        translator = load_translator(first.folder, glossary or None, first.langs, teacher.partners)
        writer = PairWriter(translator, is_calibrated(first.folder), None, "target")
        if not pairs.progress.finished:
            note("The teacher translates the sources.")
            if not writer.write(lesson.sources(config.text.max_length), pairs, clock):
                note(f"Its time has run out after {pairs.progress.lines:,} of them.")
        _report_filter(pairs, writer.is_judged)
        trial = speed_and_bleu(translator, _write_corpus(run, pairs, lesson, config))
    record = TeacherRecord(
        glossary=dict(glossary),
        trial=trial,
        has_real_references=lesson.dev is not None,
        minutes=clock.elapsed() / 60,
    )
    record.save(run)


def corpus_files(run: Path) -> dict[str, str]:
    """The files that `teach` has written, by their keys in a config's `data`."""
    paths = {
        prefix + side: _path(run, split, side)
        for split, prefix in SPLIT_PREFIXES.items()
        for side in SIDES
    }
    return {key: str(path) for key, path in paths.items() if path.exists()}


def _checksum(teacher: Members, glossary: Mapping[str, str], lesson: Lesson) -> str:
    models = teacher.first.folder, *teacher.partners
    # An export's index has the checksum of each of its variables.
    weights = [each / ("variables/variables.index" if is_export(each) else BEST) for each in models]
    texts = [corpus.fingerprint() if corpus is not None else None for corpus in lesson]
    parts = content_key(weights), teacher.manifest().languages, glossary, texts
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _report_filter(pairs: SyntheticPairs, is_judged: bool) -> None:
    if not is_judged:
        note("The teacher has no judge, so all its translations are kept.")
        return
    kept = sum(1 for _ in pairs.sound_pairs(DOUBT))
    account = f"The teacher's judge keeps {kept:,} of its {pairs.progress.lines:,} translations."
    advice = "Check that the text is in its source language, and like what it knows."
    if not kept:
        raise UserError(f"{account} {advice} For other text, give a new --run_dir.")
    if kept < SUSPECT_SHARE * pairs.progress.lines:
        warn(f"{account} {advice}")
    else:
        note(account)


def _write_corpus(run: Path, pairs: SyntheticPairs, lesson: Lesson, config: Config) -> Corpus:
    """Writes the student's training, dev and test sets, and gives the dev set."""
    hold_out = None if lesson.dev else (config.data.held_out, config.seed)
    train, held_out = cache_corpus(lambda: pairs.sound_pairs(DOUBT), None, hold_out)
    dev = lesson.dev or held_out
    assert dev is not None
    splits: dict[Split, Pairs | None] = {"train": train, "dev": dev, "test": lesson.test}
    for split, corpus in splits.items():
        if corpus is not None:
            for side in SIDES:
                _write_side(_path(run, split, side), corpus.pairs(), SIDES.index(side))
    return Corpus.from_pairs(dev.pairs())  # as it is written, with one reference for each source


def _write_side(path: Path, pairs: Iterable[Pair], column: int) -> None:
    with replacing(path) as file:
        for pair in pairs:
            file.write(f"{' '.join(pair[column].splitlines())}\n".encode())


def _path(run: Path, split: Split, side: str) -> Path:
    return run / TEACHER / f"{split}.{side}"
