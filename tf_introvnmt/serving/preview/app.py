"""The preview's web application, and the server that runs it."""

import ipaddress
import logging
import re
import socket
from typing import Any

import flask
import waitress.server
from werkzeug.exceptions import BadRequest, HTTPException

from tf_introvnmt.errors import UserError
from tf_introvnmt.serving.preview.lanes import SERVER_THREADS, Lanes
from tf_introvnmt.serving.preview.model import Servable
from tf_introvnmt.serving.preview.page import page_routes
from tf_introvnmt.serving.preview.routes import error, model_routes
from tf_introvnmt.serving.preview.uploads import upload_routes

MAX_REQUEST_BYTES = 8 * 2**20  # holds the longest line that `translate` reads, however escaped
MAX_CONNECTIONS = 256


def create_app(model: Servable, model_name: str, hosts: list[str] | None = None) -> flask.Flask:
    """With `hosts`, a request that names any other in its Host header is refused."""
    app = flask.Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.json.ensure_ascii = False  # type: ignore[attr-defined]
    lanes = Lanes()
    app.register_blueprint(model_routes(model, model_name, lanes))
    app.register_blueprint(page_routes(model, lanes))
    app.register_blueprint(upload_routes(model.translator, lanes))
    app.register_error_handler(HTTPException, _as_json)
    app.register_error_handler(UserError, lambda mistake: error(400, str(mistake)))

    @app.before_request
    def check_host() -> None:  # Flask's TRUSTED_HOSTS cannot hold an IPv6 address
        if hosts and re.sub(r":\d+$", "", flask.request.host.lower()) not in hosts:
            raise BadRequest(f"This server is on loopback. Address it as {' or '.join(hosts)}.")

    @app.after_request
    def load_nothing_from_outside(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; img-src data:"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app


def create_server(model: Servable, model_name: str, listener: socket.socket) -> Any:
    """A server on `listener`, which answers once it is `run`."""
    address = ipaddress.ip_address(listener.getsockname()[0])
    # A page from elsewhere can reach loopback under its own host's name, and is told apart by it.
    hosts = ["localhost", f"[{address}]" if address.version == 6 else str(address)]
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # waiting in turn is normal
    return waitress.server.create_server(
        create_app(model, model_name, hosts if address.is_loopback else None),
        sockets=[listener],
        threads=SERVER_THREADS,
        channel_request_lookahead=1,  # or Waitress would not see that a client has left
        connection_limit=MAX_CONNECTIONS,
        max_request_body_size=8 * MAX_REQUEST_BYTES,  # up to here, the refusal is in JSON
    )


def _as_json(problem: HTTPException) -> flask.Response:
    request = flask.request
    if problem.code in (404, 405) and request.path.startswith("/v1/"):
        return error(400, f"Malformed request: {request.method} {request.path}")
    if problem.code == 413 and (request.content_length or 0) > MAX_REQUEST_BYTES:
        return error(413, f"The request is over {MAX_REQUEST_BYTES:,} bytes. Send fewer rows.")
    return error(problem.code or 500, problem.description or problem.name)
