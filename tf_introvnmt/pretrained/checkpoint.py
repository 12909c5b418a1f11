"""The files of a model in the Hugging Face format, on the Hub or in a local folder."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any, Self, TypeVar

import pydantic
import yaml

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path
from tf_introvnmt.pretrained import hub
from tf_introvnmt.storage.formats import first_fault
from tf_introvnmt.storage.manifest import Origin
from tf_introvnmt.text.vocabulary import Vocabulary

CONFIG = "config.json"
MODEL_CARD = "README.md"
SMALL_FILES = (
    *(CONFIG, "generation_config.json", "tokenizer_config.json", MODEL_CARD),
    *("spiece.model", "source.spm", "target.spm", "vocab.json", "target_vocab.json"),
)
SAFETENSORS = "model.safetensors"
SHARD = re.compile(r"model-\d+-of-(?P<count>\d+)\.safetensors")
KERAS_WEIGHTS = "tf_model.h5"

Schema = TypeVar("Schema")


def is_pretrained(name: str) -> bool:
    """Whether a user's `name` for a model means one in the Hugging Face format."""
    return name.startswith(hub.SCHEME) or (user_path(name) / CONFIG).is_file()


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A model's folder. Its weights are fetched last, once all else is known to be sound."""

    name: str  # as the user wrote it
    folder: Path

    @classmethod
    def open(cls, name: str) -> Self:
        is_on_hub = name.startswith(hub.SCHEME)
        return cls(
            name, hub.download_small_files(name, SMALL_FILES) if is_on_hub else user_path(name)
        )

    @property
    def commit(self) -> str | None:
        return self.folder.name if self.name.startswith(hub.SCHEME) else None

    def origin(self) -> Origin:
        # Of a local model only the folder's own name is kept, since an export goes to others.
        name = (
            self.name.partition("@")[0].rstrip("/") if self.commit else self.folder.resolve().name
        )
        return Origin(name=name, revision=self.commit, licence=self._licence())

    def read(self, file: str, schema: type[Schema], is_optional: bool = False) -> Schema:
        """A JSON file, checked against `schema`. An optional one that is missing reads as {}."""
        if is_optional and not (self.folder / file).exists():
            return pydantic.TypeAdapter(schema).validate_python({})
        try:
            return pydantic.TypeAdapter(schema).validate_python(json.loads(self._bytes(file)))
        except pydantic.ValidationError as error:
            raise self.unsupported(f"in its {file}, {first_fault(error)}") from None
        except (ValueError, RecursionError):
            raise self.damaged(f"its {file} is not JSON") from None

    def sentencepiece_model(self, file: str) -> bytes:
        model = self._bytes(file)
        try:
            if model and Vocabulary(model).pieces:
                return model
        except (RuntimeError, ValueError):
            pass
        raise self.damaged(f"its {file} is not a SentencePiece model")

    def weight_files(self, accepts_keras: bool) -> list[Path]:
        """The safetensors or else, if the family `accepts_keras`, the one file of Keras weights."""
        names = _weights_among([path.name for path in self.folder.iterdir()], accepts_keras)
        if not names and self.commit:
            names = _weights_among(hub.list_files(self.name, self.commit), accepts_keras)
            for name in names:
                hub.download_large_file(self.name, self.commit, name)
        if names:
            return [self.folder / name for name in names]
        wanted = f"{SAFETENSORS} or {KERAS_WEIGHTS}" if accepts_keras else SAFETENSORS
        raise UserError(
            f"{self.name} has no {wanted}. A pytorch_model.bin is never read, since it can run "
            "code. Convert one that you trust with transformers' save_pretrained, and give that "
            "folder."
        )

    def damaged(self, cause: str) -> UserError:
        return UserError(f"Cannot import {self.name}: {cause}. Download or save the model again.")

    def unsupported(self, cause: str) -> UserError:
        return UserError(
            f"Cannot import {self.name}: {cause}. Give a T5 or a Marian translator, such as "
            f"{hub.EXAMPLE} or hf://Helsinki-NLP/opus-mt-en-de."
        )

    def _bytes(self, file: str) -> bytes:
        try:
            return (self.folder / file).read_bytes()
        except FileNotFoundError:
            raise UserError(
                f"Cannot import {self.name}: it has no {file}. Give a model that has one or, in a "
                "local folder, copy it in from the model that this one was made from."
            ) from None

    def _licence(self) -> str | None:
        """The licence in the model card's metadata. A card that cannot be read names none."""
        from huggingface_hub import metadata_load

        try:
            metadata: dict[str, Any] = metadata_load(self.folder / MODEL_CARD) or {}
        except (OSError, ValueError, yaml.YAMLError):
            return None
        licence = metadata.get("license_name") or metadata.get("license")
        if isinstance(licence, list):
            return ", ".join(map(str, licence))
        return str(licence) if licence else None


def _weights_among(names: list[str], accepts_keras: bool) -> list[str]:
    """One whole set of files with weights, or none."""
    if SAFETENSORS in names:
        return [SAFETENSORS]
    shards = [match for name in sorted(names) if (match := SHARD.fullmatch(name))]
    if shards and len(shards) == int(shards[0]["count"]):
        return [shard[0] for shard in shards]
    return [KERAS_WEIGHTS] if accepts_keras and KERAS_WEIGHTS in names else []
