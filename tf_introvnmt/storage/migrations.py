"""Everything that brings what an earlier format stored up to the present one, at load.

No other module acts on which format a file has. tests/stored holds a run of each.
"""

import functools
import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_introvnmt.config.schema import TransformerConfig
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.console import warn
from tf_introvnmt.data.corpus import spaced

# What was in force before each key existed. A default may change, and these may not.
EARLIER_TRANSFORMER = TransformerConfig(
    activation="relu",
    gated=False,
    biases=True,
    rms_norm=False,
    norm_epsilon=1e-5,
    positions="interleaved",
    tied_output=True,
)
EARLIER_MODEL = {
    "readout": "tanh",
    "z_enters": "gates",
    "shared_embedding": False,
    "backbone": None,
    "transformer": EARLIER_TRANSFORMER,
}
EARLIER_STAGE = {"keep": "best", "mix_with_start": 0.0}
EARLIER_VARIATIONAL_STAGE = EARLIER_STAGE | {
    "kl_weight": 1.0,
    "kl_cycle_steps": None,
    "word_dropout": 0.0,
    "bag_of_words": 0.0,
    "z_fit_tokens": 0,
}
EARLIER_INTROSPECTIVE_STAGE = EARLIER_STAGE | {"objective": "paper"}
EARLIER_CONFIG = {
    "base_system": "vnmt",
    "warm_start": True,
    "text": {"target_unit": "subwords", "max_repeats": None},
    "model": EARLIER_MODEL,
    "training": {
        "optimizer": "adamw",
        "accumulate": 1,
        "r_drop": 0.0,
        "freeze": [],
        "both_directions": False,
    },
    "stages": {
        **dict.fromkeys(["rnnsearch", "lstm"], EARLIER_STAGE),
        **dict.fromkeys(["vnmt", "vrnmt", "sent", "sdec"], EARLIER_VARIATIONAL_STAGE),
        **dict.fromkeys(["introvnmt", "introvnmt_transformer"], EARLIER_INTROSPECTIVE_STAGE),
    },
}
EARLIER_MANIFEST = {
    "base_system": "vnmt",
    "model": EARLIER_MODEL,
    "target_unit": "subwords",
    "calibration": None,
}

# Before format 4, a checkpoint held the state of an Adam of our own.
EARLIER_OPTIMIZERS = {
    "adam": "model",
    "adam_E": "inferer",
    "adam_D": "decoder",
    "adam_adversary": "adversary",
}
EARLIER_SLOTS = {"m": "momentum", "v": "velocity", "sum": "gradient_accumulator"}

USUAL_PIECE_BYTES = 4


def upgraded_config(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The config of a run.json, with the keys that have been added since it was written."""
    return _filled_in(stored, EARLIER_CONFIG)


def upgraded_manifest(stored: Mapping[str, Any], of_export: bool) -> dict[str, Any]:
    """The contents of a model.json, with the keys that have been added since it was written."""
    version = int(stored["format_version"])
    if version >= 4:
        return dict(stored)
    manifest = _filled_in(stored, EARLIER_MANIFEST)
    manifest["text"] = {"cleaning": "plain"}
    manifest["vocabulary"] = {}
    # 13a was written down even where nobody chose it, and it cannot score Chinese. Left open, the
    # tokenizer follows the references, and is still 13a for text with spaces.
    if isinstance(bleu := manifest.get("bleu"), dict) and bleu.get("tokenize") == "13a":
        manifest["bleu"] = bleu | {"tokenize": None}
    if of_export:
        manifest["functions"] = _earlier_functions(version, str(manifest.get("system")))
    return manifest


def upgraded_names(
    stored: Mapping[str, np.ndarray], variables: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Stored arrays under our names for these Keras `variables`.

    Before format 4 a weight was stored under its Keras path. That differs from our name for a
    plugin's layer that was built inside the constructor of another.
    """
    ours = {each.path: name for name, each in variables.items() if each.path not in variables}
    renamed = {}
    for name, array in stored.items():
        state, root, rest = name.partition("model/")  # as in average/model/decoder/...
        renamed[state + ours.get(root + rest, root + rest)] = array
    return renamed


def upgraded_checkpoint(stored: Mapping[str, np.ndarray], accumulate: int) -> dict[str, np.ndarray]:
    """The arrays of a checkpoint, with an earlier optimizer's state under the names of Keras's.

    The names tell the format, since a run that was resumed has stages of several.

    Args:
        stored: The arrays as they were read.
        accumulate: The run's `training.accumulate`.
    """
    arrays = {}
    for name, value in stored.items():
        earlier = re.fullmatch(r"(adam\w*)/(m|v|sum|updates|added)(?:/(.+))?", name)
        if earlier is None or earlier[1] not in EARLIER_OPTIMIZERS:
            arrays["adversary/baseline" if name == "baseline" else name] = value
            continue
        optimizer, slot, weight = earlier.groups()
        prefix = f"optimizer/{EARLIER_OPTIMIZERS[optimizer]}"
        if weight is None:  # Keras counts batches, and not updates
            arrays[f"{prefix}/iteration"] = stored.get(f"{optimizer}/added", value)
        else:  # Keras divides the accumulated gradients only when it applies them
            scale = np.float32(accumulate if slot == "sum" else 1)
            arrays[f"{prefix}/{weight.replace('/', '.')}_{EARLIER_SLOTS[slot]}"] = scale * value
    return arrays


def upgraded_export(graph: Any, version: int, functions: Collection[str], folder: Path) -> Any:
    """A loaded SavedModel of that format `version` and with those `functions`, to be run today.

    Its search is left as it is, so that it gives here what it gives in a server.
    """
    if version < 4:
        warn(
            f"{folder} was exported by an earlier release, and may translate, and judge, only the "
            "first of several sentences on a line. It may also lose numbers, placeholders and "
            "tags, and does not judge words. To mend that, export its run again."
        )
        graph.count_pieces = _estimate_pieces
    if "judge" not in functions:  # it gives the numbers alone, with no words and no warnings
        graph.judge = lambda *, source, target, terms: graph.score(source=source, target=target)
    if "terms" not in functions:
        graph.terms = dict
        for name in {"search", "decode"}.intersection(functions):
            setattr(graph, name, functools.partial(_search_unprotected, getattr(graph, name)))
    return graph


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


def _filled_in(stored: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """`stored`, with the `earlier` value of each key that it lacks. No section is added."""
    filled = dict(stored)
    for key, value in earlier.items():
        if not isinstance(value, Mapping):
            filled.setdefault(key, value)
        elif isinstance(stored.get(key), Mapping):
            filled[key] = _filled_in(stored[key], value)
    return filled


def _earlier_functions(version: int, system: str) -> list[str]:
    """The functions that an export of that system has, if it was made before it listed them."""
    functions = ["search", "score", "count_pieces"]  # `upgraded_export` adds the last
    if version >= 2:
        functions += ["decode", "explain"]
        if system in SYSTEMS and SYSTEMS[system].latent != "none":
            functions.append("reconstruct")
    return functions


def _search_unprotected(search: Any, *, terms: Any, count: int, **arguments: Any) -> Any:
    """Such an export takes no glossary, gives its whole beam, and warns of nothing."""
    results = search(**arguments)
    return results | {"warnings": np.full(results["scores"].shape, b"", object)}


def _estimate_pieces(*, source: list[str], target: list[str]) -> dict[str, list[int]]:
    """Such an export scores each row whole, and does not give out its vocabulary."""
    pairs = zip(source, target, strict=True)
    pieces = [max(len(text.encode()) for text in pair) // USUAL_PIECE_BYTES for pair in pairs]
    return {"row": pieces, "sentence": pieces}
