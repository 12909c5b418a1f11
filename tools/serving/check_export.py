"""Loads an export as TF Serving does, replays its warm-up requests, and translates stdin.

It needs requirements.txt and nothing of tf_introvnmt:

  echo "The dog sees you." | python tools/serving/check_export.py --export=models/introvnmt/1
"""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the text ops)
from absl import app, flags
from tensorflow.python.framework import op_def_registry
from tensorflow_serving.apis import prediction_log_pb2

# The stock server links TensorFlow's own ops and part of tensorflow-text's. These are of that part.
TEXT_OPS = "Sentencepiece", "NormalizeUTF8"
# These call Python, or need XLA, which the server has off, or a GPU.
BARRED_OPS = "PyFunc", "EagerPyFunc", "Xla", "Cudnn"


def problems(meta_graph: Any) -> Iterator[str]:
    """All that would keep a stock server on a CPU from running or batching this graph."""
    graph = meta_graph.graph_def
    functions = {function.signature.name: function for function in graph.library.function}
    nodes = [*graph.node, *(node for f in functions.values() for node in f.node_def)]
    for part in [*nodes, *functions.values()]:
        if "_XlaMustCompile" in part.attr and part.attr["_XlaMustCompile"].b:
            yield "A function must be compiled with XLA."
    for node in (node for node in nodes if node.op not in functions):
        is_linked = hasattr(tf.raw_ops, node.op) or node.op.startswith(TEXT_OPS)
        definition = op_def_registry.get(node.op)
        if not is_linked or definition is None or node.op.startswith(BARRED_OPS):
            yield f"The server cannot run the op {node.op}."
            continue
        for name in node.attr.keys() - {attribute.name for attribute in definition.attr}:
            if not name.startswith("_"):
                yield f"The server does not know the attribute {name} of {node.op}."
    for name, signature in _signatures(meta_graph).items():
        for key, tensor in [*signature.inputs.items(), *signature.outputs.items()]:
            sizes = [dimension.size for dimension in tensor.tensor_shape.dim]
            if sizes[:1] != [-1] or -1 in sizes[1:]:
                yield f"{key} of {name} has the shape {sizes}, which cannot be batched."


def _signatures(meta_graph: Any) -> dict[str, Any]:
    return {name: s for name, s in meta_graph.signature_def.items() if not name.startswith("__")}


def predict(session: Any, signature: Any, inputs: Mapping[str, Any]) -> Any:
    feeds = {tensor.name: inputs[key] for key, tensor in signature.inputs.items()}
    return session.run({key: tensor.name for key, tensor in signature.outputs.items()}, feeds)


def warmup_requests(export: Path) -> Iterator[Any]:
    path = export / "assets.extra/tf_serving_warmup_requests"
    for record in tf.compat.v1.io.tf_record_iterator(str(path)) if path.exists() else ():
        yield prediction_log_pb2.PredictionLog.FromString(record).predict_log.request


def main(_: list[str]) -> None:
    export = Path(flags.FLAGS.export)
    if not (export / "saved_model.pb").is_file():
        sys.exit(f"{export} is not a SavedModel. Give one numbered version, such as {export}/1.")
    no_gpu = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    with tf.compat.v1.Session(graph=tf.Graph(), config=no_gpu) as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], str(export))
        if found := sorted(set(problems(meta_graph))):
            sys.exit("\n".join(found))
        signatures = _signatures(meta_graph)
        replayed = []
        for request in warmup_requests(export):
            replayed.append(request.model_spec.signature_name)
            inputs = {key: tf.make_ndarray(proto) for key, proto in request.inputs.items()}
            predict(session, signatures[replayed[-1]], inputs)
        summary = f"TensorFlow {tf.__version__} runs {export}. Warmed up: {', '.join(replayed)}."
        print(summary, file=sys.stderr)
        if flags.FLAGS.json:
            asked = json.load(sys.stdin).items()
            answers = {name: predict(session, signatures[name], inputs) for name, inputs in asked}
            print(json.dumps(answers, default=_as_json))
        elif not sys.stdin.isatty():
            # A row's line break would come back in its translation.
            rows = [line.rstrip(b"\r\n") for line in sys.stdin.buffer]
            if rows:
                outputs = predict(session, signatures["serving_default"], {"text": rows})
                sys.stdout.buffer.writelines(text + b"\n" for text in outputs["translation"])


def _as_json(value: Any) -> Any:
    """Turns an array into lists, and the bytes in those into text."""
    return value.decode() if isinstance(value, bytes) else value.tolist()


if __name__ == "__main__":
    flags.DEFINE_string("export", None, "One numbered version of an export.", required=True)
    flags.DEFINE_boolean(
        "json", False, 'Read {"SIGNATURE": {"INPUT": [...]}}, and write its outputs.'
    )
    app.run(main)
