"""run.json and results.json, checked as they are read, since people edit and merge such files."""

from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.systems import System
from tf_introvnmt.storage.manifest import damaged, read_versioned


class _Strict(pydantic.BaseModel):
    """The keys that some command reads. Any others are let through."""

    model_config = pydantic.ConfigDict(strict=True)


class _Score(_Strict):
    score: float


class _StageSummary(_Strict):
    greedy_dev_bleu: float | None


class _Results(_Strict):
    system: System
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
    """What a run began with."""

    config: Config
    written: dict[str, Any]  # the config as it is stored, which lacks the keys of later releases
    checksums: dict[str, str | None]  # of each split


def read_results(path: Path) -> dict[str, Any]:
    """The content of a results.json, which has every key that a command needs."""
    remedy = (
        "Restore it from a copy, or delete it and run the same 'train' command, which scores the "
        "trained model again."
    )
    results = read_versioned(path, remedy)
    try:
        _Results.model_validate(results)
    except pydantic.ValidationError as error:
        raise damaged(path, _first_fault(error), remedy) from None
    return results


def read_record(path: Path) -> RunRecord:
    """The content of a run.json."""
    try:
        record = _Record.model_validate(read_versioned(path))
        config = Config.model_validate(record.config)
    except pydantic.ValidationError as error:
        raise damaged(path, _first_fault(error)) from None
    except TypeError as error:  # from a validator of Config that reads a section before its check
        raise damaged(path, error) from None
    if not stages_of(config).keys() <= record.config.get("stages", {}).keys():
        raise damaged(path, "its config lacks the settings of a stage")
    return RunRecord(config, record.config, record.corpus_sha256.model_dump())


def _first_fault(error: pydantic.ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"it lacks '{key}'"
    return f"'{key}' has a wrong value" if key else fault["msg"]
