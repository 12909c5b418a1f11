"""Rows of JSON Lines that every reader takes for one line each."""

import json
from typing import Any

# Every character that some reader takes for the end of a line, as str.splitlines does.
LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in LINE_BREAKS}


def json_line(row: dict[str, Any]) -> str:
    """JSON allows some of the line breaks bare, so those are escaped too."""
    return json.dumps(row, ensure_ascii=False).translate(_ESCAPES)
