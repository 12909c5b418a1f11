"""TMX, the format in which translation memories are exchanged."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from tf_introvnmt.data.readers.columns import which_columns
from tf_introvnmt.data.readers.inline_codes import plain_pair
from tf_introvnmt.data.readers.languages import matches
from tf_introvnmt.data.readers.reading import CorpusFile, Record

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def tmx_records(units: Iterable[Any], file: CorpusFile) -> Iterator[Record]:
    langs = file.langs
    seen_tags: dict[str, None] = {}  # a set that keeps its order
    has_pairs = False
    for unit in units:
        where = file.line(unit.sourceline)
        variants = unit.findall("{*}tuv")
        tags = [variant.get(XML_LANG) or variant.get("lang", "") for variant in variants]
        seen_tags |= dict.fromkeys(tags)
        if not file.langs and len({tag.casefold() for tag in seen_tags}) > 2:
            raise which_columns(seen_tags, file.name)
        if not langs and len(tags) == 2:
            source_is_second = matches(_declared_source(unit), tags) == [1]
            langs = (tags[1], tags[0]) if source_is_second else (tags[0], tags[1])

        sources, targets = (matches(wanted, tags) for wanted in langs or ("", ""))
        if not sources or not targets or sources == targets:
            file.skipped["units without both languages"] += 1
            continue
        if any(len({tags[i].casefold() for i in side}) > 1 for side in (sources, targets)):
            raise which_columns(tags, where)
        segments = [variant.find("{*}seg") for variant in variants]
        for source, target in itertools.product(sources, targets):  # a language may come twice
            has_pairs = True
            yield Record(*plain_pair(segments[source], segments[target], {}, where))
    if not has_pairs:
        raise which_columns(seen_tags, file.name)


def _declared_source(unit: Any) -> str:
    header = unit.getroottree().find("{*}header")
    return str(unit.get("srclang") or ("" if header is None else header.get("srclang", "")))
