"""TF Serving's REST predict route, in its column format."""

import json
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import requests

from tf_introvnmt.serving.client.address import Address
from tf_introvnmt.serving.client.transport import QUEUE_TIMEOUT, Cause, Columns, Failure

CONNECT_SECONDS = 5
CAUSES = {
    400: Cause.REFUSED,
    404: Cause.NO_MODEL,
    413: Cause.REFUSED,
    429: Cause.UNAVAILABLE,
    500: Cause.FAILED,
    502: Cause.UNAVAILABLE,  # a proxy's word for a server that is restarting
    503: Cause.UNAVAILABLE,
    504: Cause.TIMEOUT,
}


class RestTransport:
    def __init__(self, address: Address) -> None:
        model = quote(address.name, safe="")
        if address.version is not None:
            model += f"/versions/{address.version}"
        if address.label is not None:
            model += f"/labels/{quote(address.label, safe='')}"
        root = f"{address.scheme}://{address.authority}{address.prefix}"
        self._url = f"{root}/v1/models/{model}:predict"
        self._session = requests.Session()

    def predict(self, signature: str, inputs: Columns, timeout: float) -> Any:
        body = json.dumps({"signature_name": signature, "inputs": inputs}, ensure_ascii=False)
        try:
            response = self._session.post(
                self._url,
                body.encode(),
                headers={"Content-Type": "application/json"},
                timeout=(min(timeout, CONNECT_SECONDS), timeout),
                allow_redirects=False,  # the text goes to the host that was named, or nowhere
            )
        except requests.ReadTimeout:
            raise Failure(Cause.TIMEOUT, f"{timeout:g} s") from None
        except requests.exceptions.SSLError as error:
            raise Failure(Cause.TLS, _root(error)) from None
        except requests.RequestException as error:
            raise Failure(Cause.UNAVAILABLE, _root(error)) from None
        is_too_large = response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        if is_too_large and _row_count(inputs) > 1:
            return self._predict_in_halves(signature, inputs, timeout)
        try:
            answer = dict(response.json())
        except (TypeError, ValueError):
            answer = {}
        if response.status_code == HTTPStatus.OK:
            return answer.get("outputs")
        detail = answer.get("error") or f"HTTP {response.status_code} {response.reason}"
        if QUEUE_TIMEOUT in str(detail):
            raise Failure(Cause.TIMEOUT, detail)
        raise Failure(CAUSES.get(response.status_code, Cause.UNEXPECTED_ANSWER), detail)

    def close(self) -> None:
        self._session.close()

    def _predict_in_halves(self, signature: str, inputs: Columns, timeout: float) -> Any:
        """Serves a batch that is over the size limit of the preview, or of a proxy."""
        middle = _row_count(inputs) // 2
        first_half = {name: column[:middle] for name, column in inputs.items()}
        second_half = {name: column[middle:] for name, column in inputs.items()}
        first = self.predict(signature, first_half, timeout)
        second = self.predict(signature, second_half, timeout)
        try:
            return {name: first[name] + second[name] for name in first}
        except (KeyError, TypeError):
            raise Failure(Cause.UNEXPECTED_ANSWER, "it gave other outputs") from None


def _row_count(inputs: Columns) -> int:
    return len(next(iter(inputs.values())))


def _root(error: BaseException) -> BaseException:
    """The socket's own error, from under those that requests wraps it in."""
    inner = error.__cause__ or error.__context__
    return _root(inner) if inner else error
