"""A `Translator` for a stored model of either kind. TensorFlow is imported only to load one."""

from pathlib import Path

from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.storage.folders import is_export


def load_translator(folder: Path) -> Translator:
    """Loads the stage or the SavedModel in `folder`, which `find_model` has found."""
    start_tensorflow()
    from tf_introvnmt.inference.graph import InferenceGraph
    from tf_introvnmt.serving.export import load_export
    from tf_introvnmt.storage.stages import load_stage

    if is_export(folder):
        return Translator(*load_export(folder))
    graph = InferenceGraph(*load_stage(folder))
    return Translator(graph, graph.manifest)
