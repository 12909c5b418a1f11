"""Reading a SavedModel of any of our formats. It needs none of the models' code."""

import os
import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the ops that a SavedModel of ours holds)

from tf_introvnmt.storage.folders import manifest_of
from tf_introvnmt.storage.formats import damaged
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.migrations import upgraded_export

# What TensorFlow raises, from one layer or another, for a SavedModel that is cut or garbled.
_LOAD_ERRORS = OSError, ValueError, LookupError, RuntimeError, AssertionError, tf.errors.OpError


def load_export(folder: Path) -> tuple[Any, Manifest]:
    """Loads an export as an `interface.Graph` that also has `signatures`, and its manifest."""
    manifest = manifest_of(folder)
    try:
        # TensorFlow reads the path as a glob, so it is given one without the user's [ or *.
        with tempfile.TemporaryDirectory() as scratch:
            link = Path(scratch) / "model"
            link.symlink_to(folder.resolve())
            graph = tf.saved_model.load(os.fspath(link))
    except _LOAD_ERRORS as error:
        cause = f"TensorFlow cannot load it: {type(error).__name__}"
        raise damaged(folder, cause, "Restore it from a copy, or export its run again.") from None
    for direction in [graph, graph.reverse] if manifest.has_both_directions else [graph]:
        # A `tf.function` takes half a millisecond at each call to find the trace that suits it.
        direction.search = direction.search.get_concrete_function()
    functions = manifest.functions or ()
    return upgraded_export(graph, manifest.format_version, functions, folder), manifest
