"""Which server and model a URL means."""

import re
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from tf_introvnmt.errors import UserError
from tf_introvnmt.serving.protocol import MODEL_NAME

SCHEMES = "http", "https", "grpc", "grpcs"

_PATH = re.compile(
    r"(?P<prefix>.*(?=/v1/models/))?(?:/v1/models)?"
    r"(?:/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?)?"
    r"(?::predict)?/?"
)


class Address(NamedTuple):
    scheme: str
    authority: str  # host and port, after any user and password
    prefix: str  # what a proxy puts before /v1
    name: str
    version: int | None
    label: str | None

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url.strip())
            host = (parts.hostname or "").encode("idna")  # refuses an empty or overlong label
            is_whole = parts.scheme in SCHEMES and host and parts.port != 0
        except ValueError:
            is_whole = False
        path = _PATH.fullmatch(parts.path) if is_whole and not parts.query else None
        if path is None:
            raise UserError(
                "That is not a server's URL. Write it as http://HOST:8501/v1/models/NAME or "
                "grpc://HOST:8500/NAME."
            )
        name, version, label = path.group("name", "version", "label")
        return cls(
            parts.scheme,
            parts.netloc,
            path["prefix"] or "",
            unquote(name or MODEL_NAME),
            int(version) if version else None,
            unquote(label) if label else None,
        )

    @property
    def host(self) -> str:
        """With the port, and without a password that a message would give away."""
        return self.authority.rpartition("@")[2]

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"
