"""The page at /, and the requests that it makes."""

from typing import Any

import flask
from werkzeug.exceptions import BadRequest

from tf_introvnmt.inference.checks import offers
from tf_introvnmt.quality.pair_score import DOUBTFUL_RISK
from tf_introvnmt.serving.preview.alternatives import SEARCHES, find_alternatives
from tf_introvnmt.serving.preview.bodies import parse_object
from tf_introvnmt.serving.preview.lanes import Lanes
from tf_introvnmt.serving.preview.languages import describe_languages
from tf_introvnmt.serving.preview.model import Servable
from tf_introvnmt.serving.preview.styles import example_pairs, in_requested_style, takes_style
from tf_introvnmt.text.cleaning import clean_line

MAX_CHARACTERS = 2000
MAX_TRANSLATION_CHARACTERS = 4 * MAX_CHARACTERS  # English takes three or four per Chinese character
MAX_EXAMPLE_CHARACTERS = 20_000  # on each side


def page_routes(model: Servable, lanes: Lanes) -> flask.Blueprint:
    routes = flask.Blueprint("page", __name__)
    translator = model.translator

    @routes.get("/")
    def page() -> flask.Response:
        return flask.current_app.send_static_file("index.html")

    @routes.get("/page/model")
    def describe_model() -> dict[str, Any]:
        manifest = translator.manifest
        languages = describe_languages(manifest.languages)
        return {
            "system": manifest.system,
            "takes_style": takes_style(manifest),
            "doubtful_risk": DOUBTFUL_RISK,
            "languages": {side: language._asdict() for side, language in languages.items()},
        }

    @routes.post("/page/style")
    def infer_style() -> dict[str, Any]:
        request = _request()
        texts = [_text(request, side, MAX_EXAMPLE_CHARACTERS) for side in ("sources", "targets")]
        examples = example_pairs(*texts)
        with lanes.place(sum(map(_size, texts))) as take_turn:
            styled = take_turn(lambda: translator.like(examples))
        return {"style": styled.manifest.style, "examples": len(examples)}

    @routes.post("/page/translate")
    def translate() -> dict[str, Any]:
        text = _source(_request(), "text")
        styled = in_requested_style(translator)
        has_details = offers(translator.manifest, "explain")
        with lanes.place(_size(text)) as take_turn:
            ((best,),) = take_turn(lambda: styled.n_best([text], 1, details=has_details))
        return {
            "translation": best.text,
            "warnings": best.warnings,
            "details": best.details and best.details._asdict(),
        }

    @routes.post("/page/alternatives")
    def alternatives() -> dict[str, Any]:
        text = _source(_request(), "text")
        with lanes.place(SEARCHES * _size(text)) as take_turn:
            found, note = find_alternatives(in_requested_style(translator), text, take_turn)
        return {"alternatives": [alternative._asdict() for alternative in found], "note": note}

    @routes.post("/page/score")
    def score() -> dict[str, Any]:
        request = _request()
        source = _source(request, "source")
        target = _text(request, "target", MAX_TRANSLATION_CHARACTERS)
        if not clean_line(target):
            raise BadRequest("There is nothing to judge. Type a translation.")
        with lanes.place(_size(source) + _size(target)) as take_turn:
            (pair_score,) = take_turn(lambda: translator.score([source], [target]))
        return pair_score.as_json()

    return routes


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _request() -> dict[str, Any]:
    return parse_object(flask.request.get_data(cache=False))


def _source(request: dict[str, Any], name: str) -> str:
    text = _text(request, name, MAX_CHARACTERS)
    if not clean_line(text):  # which also drops invisible characters
        raise BadRequest("There is nothing to translate. Type or paste some text.")
    return text


def _text(request: dict[str, Any], name: str, max_characters: int) -> str:
    text = request.get(name)
    if not isinstance(text, str):
        raise BadRequest(f"'{name}' is missing. Give it as a string.")
    if len(text) > max_characters:
        raise BadRequest(f"The text is over {max_characters:,} characters. Shorten it.")
    return text
