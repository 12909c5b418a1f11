"""The page at /, and the two requests that it makes."""

import collections
from typing import Any

import flask
from werkzeug.exceptions import BadRequest

from tf_introvnmt.inference.checks import offers
from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.serving.preview.bodies import parse_object
from tf_introvnmt.serving.preview.lanes import Lanes
from tf_introvnmt.serving.preview.model import Servable

MAX_CHARACTERS = 2000
SAMPLES = 10
ONE_BATCH = SAMPLES * MAX_CHARACTERS  # as a batch size; a second batch would take a second thread


def page_routes(model: Servable, lanes: Lanes) -> flask.Blueprint:
    routes = flask.Blueprint("page", __name__)
    translator = model.translator
    manifest = translator.manifest

    @routes.get("/")
    def page() -> flask.Response:
        return flask.current_app.send_static_file("index.html")

    @routes.post("/page/translate")
    def translate() -> dict[str, Any]:
        lines = _texts("text")

        def search() -> list[Hypothesis]:
            return translator.n_best(lines, 1, details=offers(manifest, "explain"))[0]

        def draw_samples() -> list[Hypothesis]:
            if not offers(manifest, "decode"):
                return []
            return translator.sample(lines, SAMPLES, batch_size=ONE_BATCH)[0]

        (best,), samples = lanes.run((1 + SAMPLES) * _size(lines[0]), [search, draw_samples])
        return {
            "system": manifest.system,
            "has_z": manifest.parts.has_z,
            "translation": best.text,
            "details": best.details and best.details._asdict(),
            "samples": collections.Counter(sample.text for sample in samples).most_common(),
        }

    @routes.post("/page/score")
    def score() -> dict[str, Any]:
        source, target = _texts("source", "target")
        size = _size(source) + _size(target)
        (scores,) = lanes.run(size, [lambda: translator.score([source], [target])])
        return scores[0]._asdict()

    return routes


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _texts(*names: str) -> list[str]:
    request = parse_object(flask.request.get_data(cache=False))
    for name in names:
        if not isinstance(request.get(name), str):
            raise BadRequest(f"'{name}' is missing. Give it as a string.")
        if len(request[name]) > MAX_CHARACTERS:
            raise BadRequest(f"The text is over {MAX_CHARACTERS:,} characters. Shorten it.")
    return [request[name] for name in names]
