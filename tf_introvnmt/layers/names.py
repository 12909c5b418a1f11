"""The names under which layers are frozen and weights are stored.

A name is the chain of the layers' own names, such as `model/inferer/encoder/forward/input/kernel`.
Keras's `Variable.path` looks alike, but it depends on when and within what a layer was built.
"""

from collections.abc import Iterator, Mapping

import keras

from tf_introvnmt.errors import UserError


def children(owner: object) -> list[keras.layers.Layer]:
    """The layers in the attributes of `owner`, or in lists or dicts there, sorted by name."""
    # A Sequential also holds a private model of the same layers, under a name that changes.
    layers = owner.layers if isinstance(owner, keras.Sequential) else _layers_in(vars(owner))
    found = {id(layer): layer for layer in layers}
    return sorted(found.values(), key=lambda layer: str(layer.name))


def named_layers(root: keras.layers.Layer) -> dict[str, keras.layers.Layer]:
    """`root` and every layer within it. A shared layer has the first of its names."""
    layers: dict[str, keras.layers.Layer] = {}
    seen = set()

    def visit(layer: keras.layers.Layer, name: str) -> None:
        if id(layer) in seen:
            return
        seen.add(id(layer))
        if name in layers:
            raise UserError(
                f"Two layers are called {name}. Give each a name of its own. To replace a layer, "
                "do not call the method that makes it, since Keras keeps every layer that was made."
            )
        layers[name] = layer
        for child in children(layer):
            visit(child, f"{name}/{child.name}")

    visit(root, root.name)
    return layers


def named_variables(root: keras.layers.Layer, name: str | None = None) -> dict[str, keras.Variable]:
    """Every weight within `root`, whose name begins with `name` or else with that of `root`."""
    variables = {}
    for path, layer in named_layers(root).items():
        path = (name or root.name) + path.removeprefix(root.name)
        inherited = {id(weight) for child in children(layer) for weight in child.weights}
        for weight in layer.weights:
            if id(weight) in inherited:
                continue
            if f"{path}/{weight.name}" in variables:
                raise UserError(f"Two weights of {path} are called {weight.name}. Rename one.")
            variables[f"{path}/{weight.name}"] = weight
    return variables


def _layers_in(value: object) -> Iterator[keras.layers.Layer]:
    if isinstance(value, keras.layers.Layer):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _layers_in(item)
