"""TF Serving's status, metadata and predict routes."""

from typing import Any

import flask
import tensorflow as tf
from werkzeug.exceptions import BadRequest, NotFound

from tf_introvnmt.serving.preview import bodies
from tf_introvnmt.serving.preview.lanes import Lanes
from tf_introvnmt.serving.preview.model import Servable
from tf_introvnmt.serving.preview.prediction import input_specs, predict_rows
from tf_introvnmt.serving.signatures import Signature

MODEL_PATHS = "/<name>", "/<name>/versions/<int:version>", "/<name>/labels/<label>"


def model_routes(model: Servable, model_name: str, lanes: Lanes) -> flask.Blueprint:
    def check(name: str, version: int | None = None, label: str | None = None) -> None:
        if ":" in name:  # as in a GET of :predict
            raise NotFound
        if label is not None:
            raise BadRequest(f"Unrecognized servable version label: {label}")
        if name != model_name or version not in (None, model.version):
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            served = f"This server has version {model.version} of '{model_name}'."
            flask.abort(error(404, f"Servable not found for request: {wanted}. {served}"))

    def status(**spec: Any) -> dict[str, Any]:
        check(**spec)
        ok = {"error_code": "OK", "error_message": ""}
        version = {"version": str(model.version), "state": "AVAILABLE", "status": ok}
        return {"model_version_status": [version]}

    def metadata(**spec: Any) -> dict[str, Any]:
        check(**spec)
        signatures = {name: _signature_def(name, f) for name, f in model.signatures.items()}
        return {
            "model_spec": {"name": model_name, "signature_name": "", "version": str(model.version)},
            "metadata": {"signature_def": {"signature_def": signatures}},
        }

    def predict(**spec: Any) -> dict[str, Any]:
        check(**spec)
        request = bodies.parse_object(flask.request.get_data(cache=False))
        name = request.get("signature_name", "")
        if not isinstance(name, str):
            raise BadRequest("The 'signature_name' key must be a string value.")
        function = model.signatures.get(name or "serving_default")
        if function is None:
            raise BadRequest(f'Serving signature name: "{name:.100}" not found in signature def')
        columns = bodies.input_columns(request, input_specs(function))
        return bodies.answer(request, predict_rows(function, columns, lanes))

    routes = flask.Blueprint("models", __name__, url_prefix="/v1/models")
    for path in MODEL_PATHS:
        routes.get(path)(status)
        routes.get(f"{path}/metadata")(metadata)
        routes.post(f"{path}:predict")(predict)
    return routes


def error(status: int, message: str) -> flask.Response:
    return flask.make_response({"error": message}, status)


def _signature_def(name: str, function: Signature) -> dict[str, Any]:
    """Describes a signature as TF Serving's metadata route does."""
    inputs = input_specs(function)
    outputs = function.structured_outputs
    return {
        "inputs": {key: _tensor_info(f"{name}_{key}:0", spec) for key, spec in inputs.items()},
        "outputs": {key: _tensor_info(f"{name}_{key}:0", spec) for key, spec in outputs.items()},
        "method_name": "tensorflow/serving/predict",
    }


def _tensor_info(name: str, spec: tf.TensorSpec) -> dict[str, Any]:
    dimensions = [{"size": str(size or -1), "name": ""} for size in spec.shape]
    return {
        "dtype": f"DT_{spec.dtype.name.upper().replace('FLOAT32', 'FLOAT')}",
        "tensor_shape": {"dim": dimensions, "unknown_rank": False},
        "name": name,
    }
