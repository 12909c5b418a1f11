"""TF Serving's gRPC PredictionService. Its messages are TensorFlow's, so this imports that too."""

from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tf_introvnmt.serving.client.address import Address
from tf_introvnmt.serving.client.transport import QUEUE_TIMEOUT, Cause, Columns, Failure

CAUSES = {
    grpc.StatusCode.DEADLINE_EXCEEDED: Cause.TIMEOUT,
    grpc.StatusCode.FAILED_PRECONDITION: Cause.REFUSED,
    grpc.StatusCode.INVALID_ARGUMENT: Cause.REFUSED,
    grpc.StatusCode.NOT_FOUND: Cause.NO_MODEL,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Cause.UNAVAILABLE,
    grpc.StatusCode.UNAVAILABLE: Cause.UNAVAILABLE,
    grpc.StatusCode.UNIMPLEMENTED: Cause.UNEXPECTED_ANSWER,
}
OPTIONS = [
    ("grpc.max_receive_message_length", 2**30),  # the n best of long lines pass the usual 4 MiB
    ("grpc.max_reconnect_backoff_ms", 1000),  # or a retry would not even try to connect
]


class GrpcTransport:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._channel = (
            grpc.secure_channel(address.host, grpc.ssl_channel_credentials(), OPTIONS)
            if address.scheme == "grpcs"
            else grpc.insecure_channel(address.host, OPTIONS)
        )
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)

    def predict(self, signature: str, inputs: Columns, timeout: float) -> Any:
        request = predict_pb2.PredictRequest()
        request.model_spec.name = self._address.name
        request.model_spec.signature_name = signature
        if self._address.version is not None:
            request.model_spec.version.value = self._address.version
        if self._address.label is not None:
            request.model_spec.version_label = self._address.label
        for name, column in inputs.items():
            dtype = tf.string if isinstance(column[0], str) else tf.int64
            request.inputs[name].CopyFrom(tf.make_tensor_proto(column, dtype))
        try:
            response = self._stub.Predict(request, timeout=timeout)
        except grpc.RpcError as error:
            if QUEUE_TIMEOUT in (error.details() or ""):
                raise Failure(Cause.TIMEOUT, error.details()) from None
            raise Failure(CAUSES.get(error.code(), Cause.FAILED), error.details()) from None
        return {name: _column(tf.make_ndarray(proto)) for name, proto in response.outputs.items()}

    def close(self) -> None:
        self._channel.close()


def _column(array: np.ndarray) -> Any:
    if array.dtype == object:
        array = np.frompyfunc(lambda text: text.decode(errors="replace"), 1, 1)(array)
    return array.tolist()
