"""Counts the times that a train step would make the host wait for a GPU. It needs no GPU.

  python -m tools.bench.syncs --config=wmt14 --system=rnnsearch

A sync is a tensor that one GPU kernel leaves on the device, and that another wants on the host.
TensorFlow's registry of kernels says which arguments lie where, so the traced step is enough.
"""

import collections
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

from absl import app, flags

from tf_introvnmt.config.loading import load_config, parse_override
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()

import tensorflow as tf
from tensorflow.python.framework import kernels

from tf_introvnmt.training import hardware
from tf_introvnmt.training.trainer import build_trainer

LOOPS = "While", "StatelessWhile"
BRANCHES = "If", "StatelessIf"
CALLS = "PartitionedCall", "StatefulPartitionedCall"
BODIES = "body", "cond", "then_branch", "else_branch", "f"  # attributes that name a function


class Syncs(NamedTuple):
    """Each counts by the op that leaves the tensor on the device."""

    once: collections.Counter[str]
    per_position: collections.Counter[str]  # summed over all the step's loops


def count_syncs(function: Any) -> Syncs:
    """Those of a `tf.function` with a fixed signature."""
    syncs = Syncs(collections.Counter(), collections.Counter())

    def visit(graph: tf.Graph, counter: collections.Counter[str]) -> None:
        operations = graph.get_operations()
        wanted = {tensor.ref() for op in operations for tensor in _inputs_on_the_host(op)}
        counter.update(each.deref().op.type for each in wanted if _is_on_the_device(each.deref()))
        for op in operations:
            for body in _bodies(op):
                visit(body, syncs.per_position if op.type in LOOPS else counter)

    visit(function.get_concrete_function().graph, syncs.once)
    return syncs


def _bodies(op: tf.Operation) -> Iterator[tf.Graph]:
    for key, value in op.node_def.attr.items():
        if key in BODIES:
            yield op.graph._get_function(value.func.name).graph


def _inputs_on_the_host(op: tf.Operation) -> list[tf.Tensor]:
    if op.type in BRANCHES:
        return [op.inputs[0]]
    host_arguments = _host_arguments(op)
    names = _names(op, op.op_def.input_arg)
    return [tensor for tensor, name in zip(op.inputs, names, strict=True) if name in host_arguments]


def _is_on_the_device(tensor: tf.Tensor) -> bool:
    op = tensor.op
    if tensor.dtype == tf.resource or tf.get_static_value(tensor) is not None:
        return False
    if op.type in ("Placeholder", *LOOPS, *BRANCHES, *CALLS):
        return bool(tensor.dtype != tf.int32)  # which functions pass on the host
    return _names(op, op.op_def.output_arg)[tensor.value_index] not in _host_arguments(op)


def _host_arguments(op: tf.Operation) -> Sequence[str]:
    """An op without a GPU kernel runs on the host, and so has all its arguments there."""
    if op.type in ("Placeholder", *LOOPS, *BRANCHES, *CALLS):
        return []
    types = {key: value.type for key, value in op.node_def.attr.items() if value.type}
    for kernel in _gpu_kernels(op.type):
        rules = (rule for rule in kernel.constraint if rule.name in types)
        if all(types[rule.name] in rule.allowed_values.list.type for rule in rules):
            return list(kernel.host_memory_arg)
    return [argument.name for argument in (*op.op_def.input_arg, *op.op_def.output_arg)]


@functools.cache
def _gpu_kernels(op_type: str) -> list[Any]:
    registered = kernels.get_registered_kernels_for_op(op_type).kernel
    return [
        each for device in ("GPU", "DEFAULT") for each in registered if each.device_type == device
    ]


def _names(op: tf.Operation, arguments: Sequence[Any]) -> list[str]:
    """The name of the argument that each tensor belongs to. An argument may be a list."""
    names = []
    for argument in arguments:
        count = 1
        if argument.number_attr:
            count = op.get_attr(argument.number_attr)
        elif argument.type_list_attr:
            count = len(op.get_attr(argument.type_list_attr))
        names += [argument.name] * count
    return names


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    overrides = dict(map(parse_override, options.set))
    whole_model = {"system": options.system, f"stages.{options.system}.train_only": []}
    config = load_config(options.config, whole_model | overrides)
    sizes = config.text.vocab_size, config.text.target_vocab_size or config.text.vocab_size
    with (
        mock.patch.object(hardware, "has_gpu", return_value=True),
        mock.patch("keras.src.backend.tensorflow.rnn._is_gpu_available", return_value=True),
    ):
        trainer = build_trainer(config.system, config, sizes, tf.distribute.get_strategy())
        syncs = count_syncs(trainer.train_step)
    for name, counter in syncs._asdict().items():
        print(f"{name}: {counter.total()}", dict(counter.most_common()))


if __name__ == "__main__":
    flags.DEFINE_string("config", "multi30k", "A preset or a YAML file.")
    flags.DEFINE_string("system", "rnnsearch", "Its last stage's step is traced.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    app.run(main)
