"""model.json: what a stored model is and how it is meant to be run."""

import json
from pathlib import Path
from typing import Any, Self

import pydantic

from tf_introvnmt.config.schema import (
    BleuConfig,
    Config,
    ModelConfig,
    SearchConfig,
    Section,
    TargetUnit,
)
from tf_introvnmt.config.systems import Parts, System, VariationalSystem, parts_of
from tf_introvnmt.data.splits import bleu_settings
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json
from tf_introvnmt.storage.migrations import upgraded_manifest
from tf_introvnmt.text.rules import TextRules

FORMAT_VERSION = 4  # of runs, stages and exports alike
MANIFEST = "model.json"
RESTORE = "Restore it from a copy."


class QualityWeights(Section):
    mean_probability: float
    end_log_prob: float
    log_kl: float
    odd_length: float
    is_copy: float


class Calibration(Section):
    """The logistic regression that gives `quality`."""

    weights: QualityWeights
    bias: float
    usual_ratios: tuple[float, float]  # of target to source characters, as logarithms


class Manifest(Section):
    format_version: int = FORMAT_VERSION
    system: System
    base_system: VariationalSystem = "vnmt"  # the only one in format 1
    model: ModelConfig
    max_length: int
    target_unit: TargetUnit = "subwords"  # the only one before format 3
    search: SearchConfig
    bleu: BleuConfig
    calibration: Calibration | None = None  # none before format 3
    text: TextRules

    @classmethod
    def of(cls, system: System, config: Config, text: TextRules | None = None) -> Self:
        return cls(
            system=system,
            base_system=config.base_system,
            model=config.model,
            max_length=config.text.max_length,
            target_unit=config.text.target_unit,
            search=config.search,
            bleu=bleu_settings(config),
            text=text or TextRules(),
        )

    @property
    def parts(self) -> Parts:
        return parts_of(self.system, self.base_system)

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump() | {"format_version": FORMAT_VERSION})

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate(upgraded_manifest(read_versioned(folder / MANIFEST)))
        except pydantic.ValidationError as error:
            raise damaged(folder / MANIFEST, error.errors()[0]["msg"]) from None


def read_versioned(path: Path, remedy: str = RESTORE) -> dict[str, Any]:
    """Reads one of our JSON files, unless a later release wrote it."""
    try:
        content = dict(json.loads(path.read_bytes()))
        version = int(content["format_version"])
    except (OSError, json.JSONDecodeError) as error:
        raise damaged(path, error, remedy) from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise damaged(path, "it has no valid 'format_version'", remedy) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade tf_introvnmt."
        )
    return content


def damaged(path: Path, cause: object, remedy: str = RESTORE) -> UserError:
    return UserError(f"{path} is missing or damaged ({cause}). {remedy}")
