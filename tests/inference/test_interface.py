"""`interface.Graph` is called by name, so every graph must have exactly its arguments."""

import inspect

import pytest
import tensorflow as tf

from tests.conftest import unpack_stored_run
from tf_introvnmt import Translator
from tf_introvnmt.inference.checks import offers
from tf_introvnmt.inference.interface import Graph, functions_of
from tf_introvnmt.serving.saved_model import load_export

DECLARED = {
    name: set(inspect.signature(method).parameters) - {"self"}
    for name, method in vars(Graph).items()
    if inspect.isfunction(method) and not name.startswith("_")
}


def arguments_of(graph, names):
    """The names of the arguments that each of these functions of `graph` takes."""
    return {name: set(inspect.signature(getattr(graph, name)).parameters) for name in names}


def traced_functions(graph):
    kind = tf.types.experimental.Callable
    return {name for name, value in vars(graph).items() if isinstance(value, kind)}


def test_a_built_graph_takes_the_declared_arguments(translator):
    assert set(functions_of(translator.manifest.parts)) == set(DECLARED)
    assert arguments_of(translator._graph, DECLARED) == DECLARED


@pytest.mark.slow
def test_an_export_takes_the_declared_arguments_and_lists_its_functions(exported_translator):
    graph = exported_translator._graph
    functions = traced_functions(graph)
    assert functions == set(exported_translator.manifest.functions)
    arguments = {name: set(getattr(graph, name).function_type.parameters) for name in functions}
    assert arguments == DECLARED


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_earlier_export_takes_them_in_the_functions_that_it_offers(version, tmp_path):
    graph, manifest = load_export(unpack_stored_run(tmp_path, version) / "export/1")
    offered = {name for name in functions_of(manifest.parts) if offers(manifest, name)}
    searches = offered & {"search", "decode"}  # which the migration wraps in Python
    assert offered | {"score"} == traced_functions(graph) | searches | {"count_pieces"}
    others = offered - searches | {"judge"}  # which calls its `score`
    assert arguments_of(graph, others) == {name: DECLARED[name] for name in others}
    translator = Translator(graph, manifest)
    assert translator.n_best(["The dog sees the cat."], 2)[0][1].warnings == ()
