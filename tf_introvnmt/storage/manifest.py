"""model.json: what a stored model is, and how it is meant to be run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import pydantic

from tf_introvnmt.config.schema import (
    BaseSystemName,
    BleuConfig,
    Config,
    ModelConfig,
    SearchConfig,
    SystemName,
    TargetUnit,
)
from tf_introvnmt.config.section import Section
from tf_introvnmt.config.systems import Parts, parts_of
from tf_introvnmt.data.bleu_tokenizers import tokenizer_for_language
from tf_introvnmt.data.readers.languages import matches
from tf_introvnmt.data.run_languages import bleu_settings, language_codes
from tf_introvnmt.files import write_json
from tf_introvnmt.quality.calibration import Calibration
from tf_introvnmt.storage.formats import FORMAT_VERSION, damaged, first_fault, read_versioned
from tf_introvnmt.storage.migrations import upgraded_manifest
from tf_introvnmt.text.rules import TextRules
from tf_introvnmt.text.vocabulary import Vocabularies

MANIFEST = "model.json"


class VocabularyDetails(Section):
    """What the two `Vocabulary` objects hold besides their SentencePiece models."""

    source_prefix: str = ""
    reverse_prefix: str | None = None  # of the target as a source, in a model of both directions
    source_pieces: tuple[str, ...] | None = None
    target_pieces: tuple[str, ...] | None = None

    @classmethod
    def of(cls, vocabularies: Vocabularies) -> Self:
        return cls(
            source_prefix=vocabularies.source.prefix,
            reverse_prefix=vocabularies.target.reverse_prefix,
            source_pieces=vocabularies.source.text_pieces,
            target_pieces=vocabularies.target.text_pieces,
        )

    def reversed(self) -> "VocabularyDetails":
        assert self.reverse_prefix is not None
        return VocabularyDetails(
            source_prefix=self.reverse_prefix,
            reverse_prefix=self.source_prefix,
            source_pieces=self.target_pieces,
            target_pieces=self.source_pieces,
        )


class Origin(Section):
    """The pretrained model that a model is, or was tuned from."""

    name: str  # hf://ORG/NAME, or the name of a local folder
    revision: str | None  # the commit on the Hub
    licence: str | None
    is_tuned: bool = False


class Manifest(Section):
    format_version: int = FORMAT_VERSION
    system: SystemName
    base_system: BaseSystemName
    model: ModelConfig
    max_length: int
    target_unit: TargetUnit
    search: SearchConfig
    bleu: BleuConfig
    calibration: Calibration | None  # which a judge overrides
    text: TextRules
    vocabulary: VocabularyDetails
    languages: tuple[str, str] | None = None  # of the source and the target, if they are known
    origin: Origin | None = None
    # Those of `inference.interface.Graph` that an export holds. A stage has all that apply to it.
    functions: tuple[str, ...] | None = None
    has_judge: bool = False  # of an export; a stage has one if it has that file
    models: int = 1  # of an ensemble, whose first model the other keys describe
    style: tuple[float, ...] | None = None  # the z that it translates with, in the prior's units

    @classmethod
    def of(
        cls,
        stage: str,
        config: Config,
        vocabularies: Vocabularies,
        text: TextRules | None = None,
        initial: Self | None = None,
    ) -> Self:
        """The manifest of one stage of a run from the model `initial`."""
        origin = initial.origin if initial else None
        return cls(
            system=stage,
            base_system=config.base_system,
            model=config.model,
            max_length=config.text.max_length,
            target_unit=config.text.target_unit,
            search=config.search,
            bleu=bleu_settings(config),
            calibration=None,
            text=text or TextRules(),
            vocabulary=VocabularyDetails.of(vocabularies),
            languages=language_codes(config.data) or (initial.languages if initial else None),
            origin=origin.model_copy(update={"is_tuned": True}) if origin else None,
        )

    @property
    def parts(self) -> Parts:
        return parts_of(self.system, self.base_system, self.model.backbone)

    @property
    def has_both_directions(self) -> bool:
        return self.vocabulary.reverse_prefix is not None

    def is_reverse(self, languages: Sequence[str] | None) -> bool:
        """Whether these `languages` ask for the second direction of a model that has both.

        One of them is enough, since the other may be a mere heading, or fit both of the model's.
        """
        if not (languages and self.languages and self.has_both_directions):
            return False
        source_fits, target_fits = (matches(name, self.languages) for name in languages)
        return source_fits == [1] or (source_fits != [0] and target_fits == [0])

    def reversed(self) -> Self:
        """The manifest of a model of both directions, with its second direction as the first."""
        assert self.languages is not None
        source, target = self.languages
        is_tokenized = self.bleu.tokenize == "none"  # which then holds for both sides of a corpus
        tokenize = "none" if is_tokenized else tokenizer_for_language(source)
        exchanged = {
            "languages": (target, source),
            "vocabulary": self.vocabulary.reversed(),
            "text": self.text.reversed(),
            "bleu": self.bleu.model_copy(update={"tokenize": tokenize}),
            "style": None,  # which was read off the other direction's targets
        }
        return self.model_copy(update=exchanged)

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump() | {"format_version": FORMAT_VERSION})

    @classmethod
    def load(cls, folder: Path, of_export: bool = False) -> Self:
        stored = read_versioned(folder / MANIFEST)
        try:
            return cls.model_validate(upgraded_manifest(stored, of_export))
        except pydantic.ValidationError as error:
            raise damaged(folder / MANIFEST, first_fault(error)) from None
