"""The requests that a server replays as it loads a model, so that no client waits for set-up."""

from collections.abc import Iterable
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from tf_introvnmt.serving.signatures import inputs_of
from tf_introvnmt.storage.formats import damaged

WARMUP = "tf_serving_warmup_requests"  # the name that TF Serving looks for

# The number and the tag set up the protections, which plain text does not reach.
_ROWS = {tf.string: ["A first request, to warm up.", "<b>Room</b> 12"], tf.int64: [1, 2]}


def warmup_inputs(signature: str) -> dict[str, tf.Tensor]:
    return {name: tf.constant(_ROWS[dtype], dtype) for name, dtype in inputs_of(signature).items()}


def write_warmup(folder: Path, signatures: Iterable[str]) -> None:
    """Writes one request per signature, since the server optimises each one's graph apart."""
    with tf.io.TFRecordWriter(str(folder / WARMUP)) as writer:
        for signature in signatures:
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, tensor in warmup_inputs(signature).items():
                proto = tf.make_tensor_proto(tensor.numpy(), tensor.dtype)
                log.predict_log.request.inputs[name].CopyFrom(proto)
            writer.write(log.SerializeToString())


def check_warmup(path: Path) -> None:
    """A server refuses to load a version whose warm-up requests are cut or garbled."""
    try:
        requests = list(tf.data.TFRecordDataset(str(path)))
    except tf.errors.OpError:
        requests = []
    if not requests:
        raise damaged(path, "its requests cannot be read")
