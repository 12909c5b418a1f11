"""A stage's two SentencePiece models on disk."""

from pathlib import Path

from tf_introvnmt.files import write_bytes
from tf_introvnmt.storage.folders import VOCABULARIES
from tf_introvnmt.storage.formats import damaged
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.vocabulary import Vocabularies, Vocabulary


def save_vocabularies(stage: Path, vocabularies: Vocabularies) -> None:
    """Their prefix and their order of pieces are stored with the manifest."""
    for name, vocabulary in zip(VOCABULARIES, vocabularies, strict=True):
        write_bytes(stage / name, vocabulary.model)


def load_vocabularies(stage: Path, manifest: Manifest) -> Vocabularies:
    source, target = (_read_model(stage / name) for name in VOCABULARIES)
    details = manifest.vocabulary
    return Vocabularies(
        Vocabulary(source, details.source_pieces, details.source_prefix),
        Vocabulary(target, details.target_pieces, reverse_prefix=details.reverse_prefix),
    )


def _read_model(path: Path) -> bytes:
    try:
        model = path.read_bytes()
        if model and Vocabulary(model).pieces:
            return model
    except (OSError, RuntimeError, ValueError):
        pass
    raise damaged(path, "it is not a SentencePiece model")
