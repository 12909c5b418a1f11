"""The model that the preview serves."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.serving.export import load_export
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES
from tf_introvnmt.serving.signatures import Signature, signatures
from tf_introvnmt.serving.warmup import warmup_inputs
from tf_introvnmt.storage.folders import export_versions, is_export
from tf_introvnmt.storage.recorded_languages import with_recorded_languages
from tf_introvnmt.storage.stages import load_stage


class Servable(NamedTuple):
    version: int
    signatures: Mapping[str, Signature]  # for the routes: what TF Serving would run
    translator: Translator  # for the page, which shows attention too


def load_servable(folder: Path) -> Servable:
    """Loads an export as it is, or a stage with the signatures that its export would have."""
    if is_export(folder):
        graph, manifest = load_export(folder)
        functions = graph.signatures
    else:
        graph = InferenceGraph(*load_stage(folder))
        manifest = graph.manifest
        untraced = signatures(graph, MAX_ROW_BYTES)
        functions = {name: each.get_concrete_function() for name, each in untraced.items()}
    for name, function in functions.items():
        function(**warmup_inputs(name))
    numbers = {path: number for number, path in export_versions(folder.parent).items()}
    translator = Translator(graph, with_recorded_languages(manifest, folder))
    return Servable(numbers.get(folder, 1), functions, translator)
