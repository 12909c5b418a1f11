"""Writing and reading SavedModels."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the ops that a SavedModel of ours holds)

from tf_introvnmt.console import warn
from tf_introvnmt.decoding.graph import InferenceGraph
from tf_introvnmt.models.folders import EXPORT_EXTRAS, export_versions, is_export, manifest_of
from tf_introvnmt.models.manifest import Manifest, damaged
from tf_introvnmt.models.storage import load_stage
from tf_introvnmt.serving.card import write_card
from tf_introvnmt.serving.signatures import signatures
from tf_introvnmt.serving.warmup import WARMUP, write_warmup


def export_version(model: Path, export_dir: Path, max_row_bytes: int) -> Path:
    """Writes a stage, or copies a SavedModel, as the next numbered version under `export_dir`."""
    with draft_in(export_dir) as draft:
        if not is_export(model):
            save_stage(model, draft, max_row_bytes)
            write_card(draft, model, max_row_bytes)
        else:
            shutil.copytree(model, draft)
            if not (model / EXPORT_EXTRAS / WARMUP).exists():
                warn(f"{model} has only serving_default. For every signature, export its run.")
        return publish(draft)


@contextlib.contextmanager
def draft_in(export_dir: Path) -> Iterator[Path]:
    """A place to write a version. TF Serving loads any numbered folder, even half of one."""
    export_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=export_dir) as scratch:
        yield export_dir / Path(scratch).name / "model"


def publish(draft: Path) -> Path:
    """Gives a whole draft the next number."""
    export_dir = draft.parents[1]
    return draft.rename(export_dir / str(max(export_versions(export_dir), default=0) + 1))


def save_stage(stage: Path, folder: Path, max_row_bytes: int) -> None:
    graph = InferenceGraph(*load_stage(stage))
    # A bare module: the functions and what they capture, with none of Keras in the file.
    module = tf.Module()
    module.weights = [weight.value for weight in graph.model.weights]
    module.tokenizers = [graph.source_tokenizer, graph.target_tokenizer]
    for name in graph.functions:
        setattr(module, name, getattr(graph, name))
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, os.fspath(folder), signatures(graph, max_row_bytes), options)
    (folder / EXPORT_EXTRAS).mkdir()
    graph.manifest.save(folder / EXPORT_EXTRAS)
    write_warmup(folder / EXPORT_EXTRAS)


def load_export(folder: Path) -> tuple[Any, Manifest]:
    """An object with the functions of an `InferenceGraph` and `signatures`, and its manifest."""
    manifest = manifest_of(folder)
    try:
        # TensorFlow reads the path as a glob, so it is given one without the user's [ or *.
        with tempfile.TemporaryDirectory() as scratch:
            link = Path(scratch) / "model"
            link.symlink_to(folder.resolve())
            return tf.saved_model.load(os.fspath(link)), manifest
    except (OSError, ValueError, IndexError, tf.errors.OpError) as error:
        raise damaged(folder, type(error).__name__) from None
