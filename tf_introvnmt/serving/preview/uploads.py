"""The requests with which the page has a document translated."""

import base64
import contextlib
import threading
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import flask
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, ServiceUnavailable

from tf_introvnmt.console import printable
from tf_introvnmt.documents.translating import DOCUMENT_ENDINGS, translate_content
from tf_introvnmt.files import PACKERS
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.serving.preview.lanes import Lanes
from tf_introvnmt.serving.preview.languages import describe_languages
from tf_introvnmt.serving.preview.styles import in_requested_style
from tf_introvnmt.serving.preview.translator_in_turns import TranslatorInTurns
from tf_introvnmt.storage.recorded_languages import Codes

# A file is parsed in Python and outside the lanes, which slows every other request down.
MAX_FILE_BYTES = 2_000_000
MAX_DOCUMENTS_AT_ONCE = 2

MAX_TEXT_CHARACTERS = 250_000  # to translate, in one document
MAX_NAME_CHARACTERS = 255


def upload_routes(translator: Translator, lanes: Lanes) -> flask.Blueprint:
    routes = flask.Blueprint("uploads", __name__)
    places = threading.Semaphore(MAX_DOCUMENTS_AT_ONCE)

    @routes.get("/page/document")
    def describe_documents() -> dict[str, Any]:
        return {
            "endings": DOCUMENT_ENDINGS,
            "max_bytes": MAX_FILE_BYTES,
            "max_characters": MAX_TEXT_CHARACTERS,
        }

    @routes.post("/page/document")
    def translate_document() -> dict[str, Any]:
        """The body is the file. The answer is JSON, so that the file's name is in no header."""
        name = _file_name()
        content = _file_content(name)
        # How much text it has is not known yet, so it goes to the lane of the longest requests.
        with _one_of(places), lanes.place(MAX_TEXT_CHARACTERS) as take_turn:
            in_turns = TranslatorInTurns(in_requested_style(translator), take_turn)
            document = translate_content(
                in_turns, content, name, max_characters=MAX_TEXT_CHARACTERS
            )
        return {
            "name": translated_name(name, translator.manifest.languages),
            "content": base64.b64encode(document.content).decode(),
            "translated": document.translated,
            "kept": document.kept,
            "notes": [printable(note) for note in document.notes],  # which may quote any key
        }

    return routes


def translated_name(name: str, codes: Codes | None) -> str:
    """From English into German, menu.json and menu.en.json both become menu.de.json."""
    languages = describe_languages(codes)
    path = PurePosixPath(name)
    parts = path.stem.split(".")
    if parts[-1] == languages["source"].tag:
        parts.pop()
    parts.append(languages["target"].tag or "translated")
    # A gettext template, once translated, is a catalog.
    ending = ".po" if path.suffix.lower() == ".pot" else path.suffix
    return ".".join(parts) + ending


@contextlib.contextmanager
def _one_of(places: threading.Semaphore) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise ServiceUnavailable(
            f"The server is already translating {MAX_DOCUMENTS_AT_ONCE} documents. Try again later."
        )
    try:
        yield
    finally:
        places.release()


def _file_name() -> str:
    """Only a label, whose ending chooses the format. No file of that name is opened."""
    name = PurePosixPath(flask.request.args.get("name", "")).name
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise BadRequest(f"Give the file's 'name', in at most {MAX_NAME_CHARACTERS} characters.")
    if PurePosixPath(name).suffix.lower() in PACKERS:
        raise BadRequest(f"{name} is packed. Unpack it, and choose the document itself.")
    return name


def _file_content(name: str) -> bytes:
    content = flask.request.get_data(cache=False)
    if len(content) > MAX_FILE_BYTES:
        raise RequestEntityTooLarge(
            f"{name} is over {MAX_FILE_BYTES:,} bytes. "
            "Split it, or use 'introvnmt translate --input'."
        )
    if not content.strip():
        raise BadRequest(f"{name} is empty. Choose a file that has text to translate.")
    return content
