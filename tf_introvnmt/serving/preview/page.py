"""The page at /, and the two requests that it makes."""

import collections
from typing import Any

import flask
from werkzeug.exceptions import BadRequest

from tf_introvnmt.serving.preview.bodies import parse_object
from tf_introvnmt.serving.preview.model import Servable

MAX_CHARACTERS = 2000
SAMPLES = 10


def page_routes(model: Servable) -> flask.Blueprint:
    routes, translator = flask.Blueprint("page", __name__), model.translator

    @routes.get("/")
    def page() -> flask.Response:
        return flask.current_app.send_static_file("index.html")

    @routes.post("/page/translate")
    def translate() -> dict[str, Any]:
        lines = _texts("text")
        ((best,),) = translator.n_best(lines, 1, details=model.can_explain)
        samples = translator.sample(lines, SAMPLES)[0] if model.can_explain else []
        return {
            "system": model.manifest.system,
            "has_z": model.manifest.parts.has_z,
            "translation": best.text,
            "details": best.details and best.details._asdict(),
            "samples": collections.Counter(sample.text for sample in samples).most_common(),
        }

    @routes.post("/page/score")
    def score() -> dict[str, Any]:
        source, target = _texts("source", "target")
        return translator.score([source], [target])[0]._asdict()

    return routes


def _texts(*names: str) -> list[str]:
    request = parse_object(flask.request.get_data())
    for name in names:
        if not isinstance(request.get(name), str):
            raise BadRequest(f"'{name}' is missing. Give it as a string.")
        if len(request[name]) > MAX_CHARACTERS:
            raise BadRequest(f"The text is over {MAX_CHARACTERS:,} characters. Shorten it.")
    return [request[name] for name in names]
