"""XLIFF 1.2 and 2, with what Trados adds in its .sdlxliff."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tf_introvnmt.data.readers.columns import is_reversed
from tf_introvnmt.data.readers.inline_codes import local_name, plain_pair
from tf_introvnmt.data.readers.reading import CorpusFile, Record

# The needs-review states are not among these: such a target is whole, and only awaits a reader.
UNFINISHED_STATES = {
    *("new", "needs-translation", "needs-adaptation", "needs-l10n"),  # XLIFF 1.2
    "initial",  # XLIFF 2
    *("Draft", "RejectedTranslation", "RejectedSignOff"),  # Trados
    *("NotStarted", "PartiallyEdited", "PreTranslated", "MachineTranslated"),  # memoQ
    *("AssembledFromFragments", "Rejected"),
}
APPROVED_STATES = {"final", "signed-off"}
# These mark a target that is a machine's, or another sentence's, until it has been approved.
UNFINISHED_QUALIFIERS = (
    *("fuzzy-match", "id-match", "tm-suggestion"),
    *("mt-suggestion", "leveraged-mt", "rejected-"),
)


class Segment(NamedTuple):
    source: Any
    target: Any  # None if there is none
    state: str | None  # None in a format that has no state for a segment; "" if it is left out


def xliff_records(units: Iterable[Any], file: CorpusFile) -> Iterator[Record]:
    langs = file.langs
    document = None
    header_codes = {}
    for unit in units:
        where = file.line(unit.sourceline)
        declared = (
            _inherited(unit, "source-language", "srcLang"),
            _inherited(unit, "target-language", "trgLang"),
        )
        langs = langs or declared
        is_turned = is_reversed(declared, langs, where)
        if _inherited(unit, "translate") == "no":
            file.skipped["units that are not to be translated"] += 1
            continue
        if (own_document := next(unit.iterancestors("{*}file"), None)) is not document:
            document = own_document
            header_codes = _trados_codes(own_document)
        codes = collections.ChainMap(_original_data(unit), header_codes)

        for segment in _segments(unit):
            source, target = plain_pair(segment.source, segment.target, codes, where)
            if _is_unfinished(unit, segment, source, target):
                file.skipped["unfinished translations"] += 1
            else:
                yield Record(target, source) if is_turned else Record(source, target)


def _inherited(unit: Any, *names: str) -> str:
    """An attribute of the unit, or else of the nearest element around it that has one."""
    elements = unit, *unit.iterancestors()
    return next((value for each in elements for name in names if (value := each.get(name))), "")


def _segments(unit: Any) -> list[Segment]:
    if local_name(unit) == "unit":  # XLIFF 2
        return [
            Segment(each.find("{*}source"), each.find("{*}target"), each.get("state", ""))
            for each in unit.iterfind("{*}segment")
        ]
    target = unit.find("{*}target")
    sources = _marked_segments(unit.find("{*}seg-source"))
    targets = _marked_segments(target)
    if not sources or (target is not None and not targets):  # it was translated as a whole
        return [Segment(unit.find("{*}source"), target, None)]
    trados_states = {
        each.get("id"): each.get("conf", "") for each in unit.iterfind("{*}seg-defs/{*}seg")
    }
    return [
        Segment(source, targets.get(mid), trados_states.get(mid.replace("_x0020_", " ")))
        for mid, source in sources.items()
    ]


def _marked_segments(element: Any) -> dict[str, Any]:
    """The segments that XLIFF 1.2 marks inside a paragraph, by their `mid`."""
    marks = () if element is None else element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid", f"#{index}"): mark for index, mark in enumerate(marks)}


def _is_unfinished(unit: Any, segment: Segment, source: str, target: str) -> bool:
    whole_target = unit.find("{*}target")  # XLIFF 1.2 gives all its segments one state
    attributes = {} if whole_target is None else whole_target.attrib
    states = segment.state, attributes.get("state"), unit.get("{MQXliff}status")
    if not UNFINISHED_STATES.isdisjoint(states):
        return True
    is_approved = attributes.get("state") in APPROVED_STATES or unit.get("approved") == "yes"
    if attributes.get("state-qualifier", "").startswith(UNFINISHED_QUALIFIERS) and not is_approved:
        return True
    # A state that is left out means "not begun", but many tools never write one.
    is_untouched_copy = segment.state == "" and source == target
    is_part_of_unit = segment.source is not None and local_name(segment.source) == "mrk"
    return is_untouched_copy or (is_part_of_unit and not target.strip())


def _original_data(unit: Any) -> dict[str, str]:
    """What the inline codes of an XLIFF 2 unit stand for, by id."""
    return {
        data.get("id"): "".join(data.itertext())
        for data in unit.iterfind("{*}originalData/{*}data")
    }


def _trados_codes(document: Any) -> dict[str, str]:
    """What the inline codes of a Trados file stand for, by id."""
    tags = () if document is None else document.iterfind("{*}header/{*}tag-defs/{*}tag")
    return {tag.get("id"): tag.findtext("{*}ph", "") for tag in tags}
