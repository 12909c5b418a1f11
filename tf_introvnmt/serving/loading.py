"""A `Translator` for a stored model of either kind. TensorFlow is imported only to load one."""

from pathlib import Path

from tf_introvnmt.decoding.translator import Translator
from tf_introvnmt.models.folders import is_export
from tf_introvnmt.runtime import start_tensorflow


def load_translator(folder: Path) -> Translator:
    """Loads the stage or the SavedModel in `folder`, which `find_model` has found."""
    start_tensorflow()
    from tf_introvnmt.decoding.graph import InferenceGraph
    from tf_introvnmt.models.storage import load_stage
    from tf_introvnmt.serving.export import load_export

    if is_export(folder):
        return Translator(*load_export(folder))
    graph = InferenceGraph(*load_stage(folder))
    return Translator(graph, graph.manifest)
