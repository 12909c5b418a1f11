"""Everything that brings what an earlier format stored up to the present one, at load."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tf_introvnmt.console import warn
from tf_introvnmt.data.corpus import spaced

USUAL_PIECE_BYTES = 4


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """The contents of a model.json, with every key that has been added since it was written."""
    manifest, version = dict(stored), int(stored["format_version"])
    if version < 4:
        manifest["text"] = {"cleaning": "plain"}
        # 13a was written down even where nobody chose it, and it cannot score Chinese. Left open,
        # the tokenizer follows the references, and is still 13a for text with spaces.
        if isinstance(bleu := manifest.get("bleu"), dict) and bleu.get("tokenize") == "13a":
            manifest["bleu"] = bleu | {"tokenize": None}
    return manifest


def upgraded_export(graph: Any, version: int, folder: Path) -> Any:
    """A loaded SavedModel of that format `version`, with what it needs to be run today.

    Its search is left as it is, so that it gives here what it gives in a server.
    """
    if version < 4:
        warn(
            f"{folder} was exported by an earlier release, and may translate, and judge, only the "
            "first of several sentences on a line. To mend that, export its run again."
        )
        graph.count_pieces = _estimate_pieces
    return graph


def _estimate_pieces(sources: list[str], targets: list[str]) -> dict[str, list[int]]:
    """Such an export scores each row whole, and does not give out its vocabulary."""
    pairs = zip(sources, targets, strict=True)
    pieces = [max(len(text.encode()) for text in pair) // USUAL_PIECE_BYTES for pair in pairs]
    return {"row": pieces, "sentence": pieces}


def has_earlier_checksum(pairs: Iterable[tuple[str, str]], checksum: str, version: int) -> bool:
    """Whether a run of that format `version` recorded `checksum` for a table with these pairs.

    Before format 4, a table's reader turned typographic spaces into plain ones.
    """
    if version >= 4:
        return False
    digest = hashlib.sha256()
    for pair in pairs:
        for text in pair:
            digest.update(f"{spaced(text)}\n".encode())
    return digest.hexdigest() == checksum
