"""What REST and gRPC have in common: one predict call, and the ways in which it fails."""

import enum
from collections.abc import Mapping
from typing import Any, Protocol

Columns = Mapping[str, list[Any]]

# TF Serving gives this timeout the status of a busy server, but a retry would lengthen its queue.
QUEUE_TIMEOUT = "timeout exceeded while waiting in batching queue"
MAX_DETAIL_CHARACTERS = 300


class Cause(enum.Enum):
    """Each value is the message. `detail` is the server's own word, or the network's."""

    UNAVAILABLE = (
        "The server at {server} is down or busy ({detail}). Start it, or check the host and the "
        "port: TF Serving takes REST on 8501 and gRPC on 8500."
    )
    TIMEOUT = (
        "The server at {server} did not answer in time ({detail}). Raise --timeout and TF "
        "Serving's --rest_api_timeout_in_ms, or lower --batch_size."
    )
    NO_MODEL = (
        "The server at {server} has no such model or version of '{name}' ({detail}). End the URL "
        "with /v1/models/NAME, by the name that the server was given."
    )
    REFUSED = (
        "The server at {server} refused the request ({detail}). If the batch is too large, lower "
        "--batch_size; if a signature is missing, export the model's run again. Only a model of "
        "both directions has the reverse signatures."
    )
    TLS = (
        "No secure connection to {server} could be made ({detail}). Use http if it has no TLS, or "
        "set REQUESTS_CA_BUNDLE to its authority's certificate."
    )
    FAILED = "The server at {server} failed ({detail}). Look at its log."
    UNEXPECTED_ANSWER = (
        "The server at {server} does not answer as TF Serving does with one of our exports "
        "({detail}). Check the URL's port and model name."
    )


class Failure(Exception):
    """A predict call has failed. The client retries it, or turns this into a `UserError`."""

    def __init__(self, cause: Cause, detail: object) -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = " ".join(str(detail).split())[:MAX_DETAIL_CHARACTERS]


class Transport(Protocol):
    def predict(self, signature: str, inputs: Columns, timeout: float) -> Any:
        """The signature's outputs as lists by name, or a `Failure`."""

    def close(self) -> None: ...
