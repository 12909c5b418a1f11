"""Writing a SavedModel, and publishing it as a numbered version."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.interface import functions_of
from tf_introvnmt.inference.stored import Assembly
from tf_introvnmt.models.search_layout import variables_in_use
from tf_introvnmt.serving.card import write_card
from tf_introvnmt.serving.saved_model import load_export
from tf_introvnmt.serving.signatures import signatures
from tf_introvnmt.serving.warmup import WARMUP, check_warmup, write_warmup
from tf_introvnmt.storage.drafts import draft_in
from tf_introvnmt.storage.folders import CARD, EXPORT_EXTRAS, next_version
from tf_introvnmt.storage.formats import damaged


def export_version(model: Assembly, export_dir: Path, max_row_bytes: int) -> Path:
    """Writes the `model` as the next numbered version under `export_dir`."""
    # A draft, because TF Serving loads any numbered folder, even half of one.
    with explaining_failed_writes(export_dir), draft_in(export_dir) as draft:
        write_saved_model(model, draft, max_row_bytes)
        write_card(draft, model, max_row_bytes)
        return publish(draft)


def copy_version(export: Path, export_dir: Path) -> Path:
    """Copies a SavedModel, if it is sound, as the next numbered version under `export_dir`."""
    _check_export(export)
    with explaining_failed_writes(export_dir), draft_in(export_dir) as draft:
        shutil.copytree(export, draft)
        return publish(draft)


@contextlib.contextmanager
def explaining_failed_writes(export_dir: Path) -> Iterator[None]:
    """Turns a write that fails while an export is made, in Python or in C++, into one message."""
    try:
        yield
    except (OSError, tf.errors.OpError) as error:
        raise UserError(
            f"Cannot write the export in {export_dir}: {_cause_of(error)}. Nothing was published, "
            "and the model is untouched. If the disk is full, free some space; if the size of "
            "files is limited (ulimit -f), raise the limit. Then run the same command again."
        ) from None


def publish(draft: Path) -> Path:
    """Gives a whole draft the next number."""
    return draft.rename(next_version(draft.parents[1]))


def write_saved_model(model: Assembly, folder: Path, max_row_bytes: int) -> None:
    """Writes the `model` into `folder`, with its model.json and warm-up requests."""
    graph = model.graph()
    module = _as_module(graph)
    if graph.manifest.has_both_directions:
        module.reverse = _as_module(graph.reverse)
        module.reverse.reverse = module
    all_signatures = signatures(graph, max_row_bytes)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, os.fspath(folder), all_signatures, options)
    (folder / EXPORT_EXTRAS).mkdir()
    contents = {"functions": functions_of(graph.manifest.parts), "has_judge": bool(graph.matcher)}
    graph.manifest.model_copy(update=contents).save(folder / EXPORT_EXTRAS)
    write_warmup(folder / EXPORT_EXTRAS, all_signatures)


def _as_module(graph: InferenceGraph) -> tf.Module:
    """The graph's functions and what they capture, with none of Keras in it."""
    module = tf.Module()
    module.weights = [each for model in graph.ensemble.models for each in variables_in_use(model)]
    module.tokenizers = [graph.source_tokenizer, graph.target_tokenizer]
    module.matcher = graph.matcher
    for name, function in graph.as_functions().items():
        setattr(module, name, function)
    return module


def _check_export(folder: Path) -> None:
    """Reads all that a server would read. Loading compares each variable with its checksum."""
    extras = folder / EXPORT_EXTRAS
    if (extras / WARMUP).exists():  # like the card, it is not in the exports of every format
        check_warmup(extras / WARMUP)
    if (extras / CARD).exists():
        try:
            json.loads((extras / CARD).read_bytes())
        except ValueError:
            raise damaged(extras / CARD, "it is not JSON") from None
    load_export(folder)


def _cause_of(error: Exception) -> str:
    """The system's own words, such as "File too large", without the path of a hidden draft."""
    if isinstance(error, tf.errors.OpError):  # its message reads "PATH; CAUSE [Op:NAME]"
        return str(error.message).partition(" [Op:")[0].rpartition("; ")[2].strip()
    if isinstance(error, shutil.Error):  # it lists each file that could not be copied
        _source, _copy, reason = error.args[0][0]
        return str(reason)
    return getattr(error, "strerror", None) or str(error)
