"""XLIFF 1.2 and 2. A new translation gets a state that asks for a review."""

import copy
import re
from typing import Any, NamedTuple

from lxml import etree

from tf_introvnmt.data.readers.inline_codes import local_name
from tf_introvnmt.documents import icu
from tf_introvnmt.documents.document import NOTE_AUTHOR, Document, Tally, TranslatedDocument
from tf_introvnmt.documents.languages import check_languages
from tf_introvnmt.documents.memory import TranslationMemory
from tf_introvnmt.documents.messages import translate_message
from tf_introvnmt.documents.xliff_codes import InlineText

LOCKED_STATES = {"final", "signed-off", "reviewed"}
# In these states a target that copies its source only holds the place of a translation.
UNTOUCHED_STATES = {"new", "needs-translation", "initial"}
UNKNOWN_LANGUAGE = "und"  # as BCP 47 spells it

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_PROLOG = re.compile(r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*>)*+", re.DOTALL)
_DECLARED_ENCODING = re.compile(r"""(\s*<\?xml[^>]*encoding\s*=\s*["'])(?!(?i:utf))([\w.:-]+)""")


class _Segment(NamedTuple):
    source: Any
    target: Any  # None if there is none yet
    state: str


def translate_xliff(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    declared = _DECLARED_ENCODING.match(document.content[:200].decode("latin-1"))
    text = document.text(declared[2] if declared else None)
    if declared:
        text = _DECLARED_ENCODING.sub(r"\1UTF-8", text, count=1)
    prolog = text[: _PROLOG.match(text).end()]  # type: ignore[union-attr]  # it can match nothing
    root = _parse(text, prolog, document)
    tally = Tally()
    _complete_languages(root, memory, document, tally)
    for unit in list(root.iter(_sibling_tag(root, "trans-unit"), _sibling_tag(root, "unit"))):
        _translate_unit(unit, memory, tally)
    # lxml keeps all that is inside the root, but would respell the declaration.
    nodes = (etree.tostring(node, encoding="unicode") for node in (root, *root.itersiblings()))
    return tally.result(document, prolog + "\n".join(nodes) + text[len(text.rstrip()) :])


def _parse(text: str, prolog: str, document: Document) -> Any:
    if text.startswith("<!DOCTYPE", len(prolog)):
        cause = "its DOCTYPE has declarations of its own, such as entities"
        remedy = "Write the entities out, and remove the DOCTYPE."
        raise document.damaged(prolog.count("\n") + 1, "XLIFF", cause, remedy)
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, strip_cdata=False
    )
    remedy = "Correct it, or export it again."
    try:
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        cause = " ".join(re.sub(r", line \d+, column \d+$", "", error.msg).split())
        raise document.damaged(error.lineno or 1, "XML", cause, remedy) from None
    if local_name(root) != "xliff":
        cause = f"its root is <{local_name(root):.40}>, and not <xliff>"
        raise document.damaged(root.sourceline, "XLIFF", cause, remedy)
    for holder in root.iter(_sibling_tag(root, "trans-unit"), _sibling_tag(root, "segment")):
        if holder.find("{*}source") is None:
            raise document.damaged(holder.sourceline, "XLIFF", "a <source> is missing", remedy)
    return root


def _complete_languages(
    root: Any, memory: TranslationMemory, document: Document, tally: Tally
) -> None:
    if root.get("version", "").startswith("2"):
        check_languages(root.get("srcLang", ""), root.get("trgLang", ""), memory, document.name)
        if not root.get("trgLang"):  # which XLIFF 2 requires of a file that has targets
            root.set("trgLang", memory.target_language.replace("_", "-") or UNKNOWN_LANGUAGE)
            if not memory.target_language:
                tally.note(root.sourceline, ("The target language is not known. Set trgLang.",))
        return
    for file in root.iterfind("{*}file"):
        target_language = file.get("target-language", "")
        check_languages(file.get("source-language", ""), target_language, memory, document.name)
        if memory.target_language and not target_language:
            file.set("target-language", memory.target_language.replace("_", "-"))


def _translate_unit(unit: Any, memory: TranslationMemory, tally: Tally) -> None:
    is_locked = _inherited(unit, "translate") == "no" or unit.get("approved") == "yes"
    name = f"unit {unit.get('id')}"
    for segment in _segments(unit, is_locked):
        if is_locked or not _needs_translation(segment):
            tally.kept += 1
            continue
        inline = InlineText(segment.source, _inherited(segment.source, _XML_SPACE) == "preserve")
        try:
            translation = translate_message(inline.text, memory).quoting(inline.spellings())
            if local_name(unit) == "unit" and inline.repeats_codes(translation.text):
                raise icu.InvalidMessage("XLIFF 2 does not let its branches repeat an inline code")
        except icu.InvalidMessage as error:
            tally.kept += 1
            tally.note(unit.sourceline, (str(error),), name)
            continue
        target = _new_target(segment.source) if segment.target is None else segment.target
        inline.fill(target, translation.text)
        _mark_for_review(unit, target)
        if translation.remarks:
            _add_note(unit, " ".join(translation.remarks))
        tally.translated += 1
        tally.note(unit.sourceline, translation.remarks, name)


def _inherited(element: Any, attribute: str) -> str:
    values = (each.get(attribute) for each in (element, *element.iterancestors()))
    return next(filter(None, values), "")


def _segments(unit: Any, is_locked: bool) -> list[_Segment]:
    """The unit's segments. One that is segmented and not yet begun gets a target to hold them."""
    if local_name(unit) == "unit":  # XLIFF 2
        return [
            _Segment(each.find("{*}source"), each.find("{*}target"), each.get("state", "initial"))
            for each in unit.iterfind("{*}segment")
        ]
    target = unit.find("{*}target")
    state = "" if target is None else target.get("state", "")
    whole = _Segment(unit.find("{*}source"), target, state)
    segmented = unit.find("{*}seg-source")
    sources = _marked_segments(segmented)
    if not sources:
        return [whole]
    if not _marked_segments(target):
        if is_locked or not _needs_translation(whole):
            return [whole]
        target = _new_target(segmented) if target is None else target
        _copy_without_segments(segmented, target)
    targets = _marked_segments(target)
    return [_Segment(sources[mid], targets[mid], state) for mid in sources if mid in targets]


def _copy_without_segments(segmented: Any, target: Any) -> None:
    """Gives `target` all that lies around the source's segments, and an empty mark for each."""
    target.text = segmented.text
    target[:] = [copy.deepcopy(child) for child in segmented]
    for mark in _marked_segments(target).values():
        mark.text = None
        mark[:] = []


def _marked_segments(element: Any) -> dict[str, Any]:
    """The segments that XLIFF 1.2 marks inside a paragraph, by their `mid`."""
    marks = () if element is None else element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid", f"#{index}"): mark for index, mark in enumerate(marks)}


def _needs_translation(segment: _Segment) -> bool:
    if segment.state in LOCKED_STATES or _is_empty(segment.source):
        return False
    if segment.target is None or _is_empty(segment.target):
        return True
    is_copy = list(segment.source.itertext()) == list(segment.target.itertext())
    return is_copy and segment.state in UNTOUCHED_STATES


def _is_empty(element: Any) -> bool:
    return len(element) == 0 and not (element.text or "").strip()


def _new_target(source: Any) -> Any:
    target = source.makeelement(_sibling_tag(source, "target"))
    if space := source.get(_XML_SPACE):
        target.set(_XML_SPACE, space)
    _insert_after(source, target)
    return target


def _mark_for_review(unit: Any, target: Any) -> None:
    if local_name(unit) == "unit":  # "reviewed" and "final" are the states that follow
        target.getparent().set("state", "translated")
        target.getparent().set("subState", f"{NOTE_AUTHOR}:needs-review")
    else:
        unit.find("{*}target").set("state", "needs-review-translation")
        unit.find("{*}target").set("state-qualifier", "mt-suggestion")


def _add_note(unit: Any, text: str) -> None:
    note = unit.makeelement(_sibling_tag(unit, "note"))
    note.text = text
    if local_name(unit) == "trans-unit":
        note.set("from", NOTE_AUTHOR)
        _insert_after(unit.find("{*}target"), note)
        return
    note.set("category", NOTE_AUTHOR)
    notes = unit.find(_sibling_tag(unit, "notes"))
    if notes is None:
        notes = unit.makeelement(_sibling_tag(unit, "notes"))
        following = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        notes.tail = _indentation(following)
        following.addprevious(notes)
    notes.append(note)


def _sibling_tag(element: Any, name: str) -> str:
    """The tag with this `name` in the namespace of `element`."""
    return str(etree.QName(etree.QName(element).namespace, name))


def _insert_after(element: Any, new: Any) -> None:
    new.tail = element.tail
    element.tail = _indentation(element)
    element.addnext(new)


def _indentation(element: Any) -> Any:
    previous = element.getprevious()
    return element.getparent().text if previous is None else previous.tail
