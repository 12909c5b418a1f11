"""A `Translator` for a stored model of either kind. TensorFlow is imported only to load one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.runtime import choose_threads, start_tensorflow
from tf_introvnmt.storage.folders import is_export, manifest_of
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.recorded_languages import with_recorded_languages


def load_translator(
    folder: Path,
    glossary: Mapping[str, str] | None = None,
    languages: Sequence[str] | None = None,
    partners: Sequence[Path] = (),
) -> Translator:
    """Loads the stage or the SavedModel in `folder`, which `find_model` has found.

    Args:
        folder: The model.
        glossary: It takes the place of any that an export was made with.
        languages: They choose between the directions of a model that has both.
        partners: The other stages of an ensemble.
    """
    graph, manifest = load_graph(folder, partners)
    from tf_introvnmt.protection.terms import term_table

    if manifest.is_reverse(languages):
        graph, manifest = graph.reverse, manifest.reversed()
    return Translator(graph, manifest, None if glossary is None else term_table(glossary))


def load_graph(folder: Path, partners: Sequence[Path] = ()) -> tuple[Any, Manifest]:
    """The `interface.Graph` of the model in `folder`, in its first direction, and its manifest."""
    start_tensorflow_for(folder)
    if is_export(folder):
        from tf_introvnmt.serving.saved_model import load_export

        graph, manifest = load_export(folder)
    else:
        from tf_introvnmt.inference.stored import Assembly

        graph = Assembly(folder, partners=partners).graph()
        manifest = graph.manifest
    return graph, with_recorded_languages(manifest, folder)


def start_tensorflow_for(folder: Path) -> None:
    """Starts TensorFlow with the threads that suit the model in `folder`."""
    choose_threads(manifest_of(folder).model.embedding_size)
    start_tensorflow()
