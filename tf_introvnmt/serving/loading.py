"""A `Translator` for a stored model of either kind. TensorFlow is imported only to load one."""

from collections.abc import Mapping
from pathlib import Path

from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.storage.folders import is_export


def load_translator(folder: Path, glossary: Mapping[str, str] | None = None) -> Translator:
    """Loads the stage or the SavedModel in `folder`, which `find_model` has found.

    A `glossary` takes the place of any that an export was made with.
    """
    start_tensorflow()
    from tf_introvnmt.inference.graph import InferenceGraph
    from tf_introvnmt.protection.terms import term_table
    from tf_introvnmt.serving.export import load_export
    from tf_introvnmt.storage.stages import load_stage

    terms = None if glossary is None else term_table(glossary)
    if is_export(folder):
        return Translator(*load_export(folder), terms)
    graph = InferenceGraph(*load_stage(folder))
    return Translator(graph, graph.manifest, terms)
