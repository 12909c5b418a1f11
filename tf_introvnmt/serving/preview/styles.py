"""The page's style. The server keeps none: a request names the z that it wants."""

import flask
from werkzeug.exceptions import BadRequest

from tf_introvnmt.data.corpus import without_blanks
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.style import check_takes_style
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.storage.manifest import Manifest


def takes_style(manifest: Manifest) -> bool:
    try:
        check_takes_style(manifest)
    except UserError:
        return False
    return True


def example_pairs(sources: str, targets: str) -> list[Pair]:
    """Pairs the lines of the page's two boxes."""
    source_lines, target_lines = (without_blanks(text.split("\n")) for text in (sources, targets))
    if len(source_lines) != len(target_lines):
        raise BadRequest(
            f"The sources have {len(source_lines):,} lines, and the targets "
            f"{len(target_lines):,}. Give one target for each source."
        )
    return list(zip(source_lines, target_lines, strict=True))


def in_requested_style(translator: Translator) -> Translator:
    """The `translator`, with any z that the query of the current request has as its `style`."""
    style = flask.request.args.get("style")
    return translator.with_style(style.split(",")) if style else translator
