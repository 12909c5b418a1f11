"""run.json and results.json, checked as they are read, since people edit and merge such files."""

from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from tf_introvnmt.config.schema import Config, Split, SystemName, stages_of
from tf_introvnmt.data.corpus import Pairs, Splits
from tf_introvnmt.files import write_json
from tf_introvnmt.storage.formats import FORMAT_VERSION, damaged, first_fault, read_versioned
from tf_introvnmt.storage.migrations import has_earlier_checksum, upgraded_config


class _Strict(pydantic.BaseModel):
    """Checks the keys that some command reads, and lets any others through."""

    model_config = pydantic.ConfigDict(strict=True)


class _Score(_Strict):
    score: float


class _StageSummary(_Strict):
    greedy_dev_bleu: float | None


class _Results(_Strict):
    system: SystemName
    export: str
    beam_size: int
    scores: dict[str, dict[str, _Score]]  # by split, and then by metric
    samples: list[dict[str, str]]
    stages: dict[str, _StageSummary]
    minutes: float


class _Checksums(_Strict):
    train: str
    dev: str
    test: str | None


class _Record(_Strict):
    config: dict[str, Any]
    corpus_sha256: _Checksums


class RunRecord(NamedTuple):
    """The config and the corpus that a run began with."""

    config: Config
    checksums: dict[str, str | None]  # of each split
    format_version: int

    def has_corpus(self, split: Split, corpus: Pairs | None) -> bool:
        """Whether `corpus` is the text that the run had for that split."""
        checksum = self.checksums[split]
        if corpus is None or checksum is None:
            return corpus is None and checksum is None
        if corpus.fingerprint() == checksum:
            return True
        return has_earlier_checksum(corpus.pairs(), checksum, self.format_version)


def write_record(path: Path, config: Config, splits: Splits) -> None:
    """Writes the run.json that binds a run to this config and this corpus."""
    checksums = {name: split and split.fingerprint() for name, split in splits._asdict().items()}
    record = {"corpus_sha256": checksums, "config": config.model_dump()}
    write_json(path, {"format_version": FORMAT_VERSION, **record})


def read_results(path: Path) -> dict[str, Any]:
    """Reads a results.json, and refuses one that lacks a key which a command needs."""
    remedy = (
        "Restore it from a copy, or delete it and run the same 'train' command, which scores the "
        "trained model again."
    )
    results = read_versioned(path, remedy)
    try:
        _Results.model_validate(results)
    except pydantic.ValidationError as error:
        raise damaged(path, first_fault(error), remedy) from None
    return results


def read_record(path: Path) -> RunRecord:
    """Reads a run.json of any format. Its config needs no plugin to be registered."""
    stored = read_versioned(path)
    try:
        record = _Record.model_validate(stored)
        config = Config.model_validate(upgraded_config(record.config))
    except pydantic.ValidationError as error:
        raise damaged(path, first_fault(error)) from None
    except TypeError as error:  # from a validator of Config that reads a section before its check
        raise damaged(path, error) from None
    if not stages_of(config).keys() <= record.config.get("stages", {}).keys():
        raise damaged(path, "its config lacks the settings of a stage")
    return RunRecord(config, record.corpus_sha256.model_dump(), int(stored["format_version"]))
