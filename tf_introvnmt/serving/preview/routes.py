"""TF Serving's status, metadata and predict routes."""

from collections.abc import Mapping
from typing import Any

import flask
from werkzeug.exceptions import BadRequest, NotFound

from tf_introvnmt.serving.preview import bodies
from tf_introvnmt.serving.preview.lanes import Lanes
from tf_introvnmt.serving.preview.model import Servable
from tf_introvnmt.serving.preview.prediction import input_specs, predict_rows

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


def _signature_def(name: str, function: Any) -> dict[str, Any]:
    def described(tensors: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: {
                "dtype": f"DT_{tensor.dtype.name.upper().replace('FLOAT32', 'FLOAT')}",
                "tensor_shape": {
                    "dim": [{"size": str(size or -1), "name": ""} for size in tensor.shape],
                    "unknown_rank": False,
                },
                "name": f"{name}_{key}:0",
            }
            for key, tensor in tensors.items()
        }

    return {
        "inputs": described(input_specs(function)),
        "outputs": described(function.structured_outputs),
        "method_name": "tensorflow/serving/predict",
    }
