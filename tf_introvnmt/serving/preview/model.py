"""The model that the preview serves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.serving.loading import load_graph
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES, REVERSE
from tf_introvnmt.serving.signatures import INPUTS, Signature, signatures
from tf_introvnmt.serving.warmup import warmup_inputs
from tf_introvnmt.storage.folders import export_versions, is_export


class Servable(NamedTuple):
    version: int
    signatures: Mapping[str, Signature]  # for the routes: what TF Serving would run
    translator: Translator  # for the page, which shows attention too


def load_servable(folder: Path, languages: Sequence[str] | None = None) -> Servable:
    """Loads an export as it is, or a stage with the signatures that its export would have.

    Of a model of both directions, that of `languages` becomes the first.
    """
    graph, manifest = load_graph(folder)
    translator = Translator(graph, manifest)
    if is_export(folder):
        functions = dict(graph.signatures)
    else:
        untraced = signatures(graph, MAX_ROW_BYTES)
        functions = {name: each.get_concrete_function() for name, each in untraced.items()}
    if manifest.is_reverse(languages):
        translator = translator.reversed()
        functions = {name: functions[_counterpart(name)] for name in functions}
    for name in INPUTS.keys() & functions.keys():
        functions[name](**warmup_inputs(name))
    numbers = {path: number for number, path in export_versions(folder.parent).items()}
    return Servable(numbers.get(folder, 1), functions, translator)


def _counterpart(signature: str) -> str:
    """The name of the same signature in the other direction."""
    return signature.removeprefix(REVERSE) if signature.startswith(REVERSE) else REVERSE + signature
