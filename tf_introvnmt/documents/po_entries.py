"""The entries of a PO catalog with their own lines, so that those that stay are not reflowed."""

import dataclasses
import re

from babel.messages.pofile import normalize, unescape

from tf_introvnmt.documents.document import Document
from tf_introvnmt.errors import UserError

LINE_WIDTH = 79  # gettext's

_STRING = r'"(?:[^"\\]|\\[abfnrtv"\\0-7x])*+"'
_FIELD_LINE = re.compile(
    rf"\s*+(?P<keyword>msgctxt|msgid_plural|msgid|msgstr\[\d\]|msgstr)?\s*+(?P<string>{_STRING})\s*"
)
# The keywords that may follow each. Any msgstr may also end its entry.
_FOLLOWERS = {
    "": ("msgctxt", "msgid"),
    "msgctxt": ("msgid",),
    "msgid": ("msgstr", "msgid_plural"),
    "msgid_plural": ("msgstr[0]",),
    "msgstr": (),
    **{f"msgstr[{form}]": (f"msgstr[{form + 1}]",) for form in range(10)},
}


@dataclasses.dataclass
class Entry:
    """Together, the entries of a catalog hold every line of it."""

    line: int = 0  # of its msgid
    comments: list[str] = dataclasses.field(default_factory=list)  # and the empty lines before it
    fields: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # lines, by keyword

    def __str__(self) -> str:
        lines = self.comments + [line for lines in self.fields.values() for line in lines]
        return "\n".join(lines)

    def get(self, keyword: str) -> str:
        lines = self.fields.get(keyword, [])
        return "".join(unescape(line[line.find('"') :].strip()) for line in lines if '"' in line)

    def set(self, keyword: str, value: str) -> None:
        self.fields[keyword] = f"{keyword} {normalize(value, width=LINE_WIDTH)}".split("\n")

    @property
    def translation_keywords(self) -> list[str]:
        return [keyword for keyword in self.fields if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return "msgstr" in self.fields and "msgctxt" not in self.fields and not self.get("msgid")

    @property
    def flags(self) -> list[str]:
        lines = (self.comments[i] for i in self._own_comments() if self.comments[i][:2] == "#,")
        return [flag.strip() for line in lines for flag in line[2:].split(",")]

    def mark_fuzzy(self) -> None:
        if "fuzzy" in self.flags:
            return
        index = self._first_comment(("#,", "#|"))
        if index < len(self.comments) and self.comments[index].startswith("#,"):
            self.comments[index] = "#, fuzzy, " + self.comments[index][2:].strip()
        else:
            self.comments.insert(index, "#, fuzzy")

    def add_comment(self, text: str) -> None:
        """Adds a line as a translator's comment, which is the kind that msgmerge keeps."""
        index = self._first_comment(("#.", "#:", "#,", "#|"))
        self.comments.insert(index, f"# {text}")

    def _own_comments(self) -> range:
        """The indices of the comments that do not belong to an obsolete entry before this one."""
        obsolete = (i for i, line in enumerate(self.comments) if line.startswith("#~"))
        return range(max(obsolete, default=-1) + 1, len(self.comments))

    def _first_comment(self, kinds: tuple[str, ...]) -> int:
        indices = (i for i in self._own_comments() if self.comments[i].startswith(kinds))
        return next(indices, len(self.comments))


def read_entries(text: str, document: Document) -> list[Entry]:
    """The last entry has no fields if comments or a newline end the file."""
    entries = [Entry()]
    keyword = ""
    for number, line in enumerate(text.split("\n"), 1):
        is_comment = line.lstrip()[:1] in ("", "#")
        field = _FIELD_LINE.fullmatch(line)
        if not is_comment and not field:
            cause = "a string lacks a quote, or a keyword or an escape is unknown"
            raise damaged_po(document, number, cause)
        new_keyword = field and field["keyword"]
        if keyword.startswith("msgstr") and (is_comment or new_keyword in _FOLLOWERS[""]):
            entries.append(Entry())
            keyword = ""
        entry = entries[-1]
        if is_comment and not keyword:
            entry.comments.append(line)
        elif new_keyword in _FOLLOWERS[keyword]:
            keyword = str(new_keyword)
            entry.fields[keyword] = [line]
            entry.line = number if keyword == "msgid" else entry.line
        elif keyword and not new_keyword and not line.lstrip().startswith("#"):
            entry.fields[keyword].append(line)
        else:
            raise damaged_po(document, number, _expected(keyword))
    if keyword and not keyword.startswith("msgstr"):
        raise damaged_po(document, text.rstrip().count("\n") + 1, _expected(keyword))
    _check_distinct(entries, document)
    return entries


def damaged_po(document: Document, line: int, cause: str) -> UserError:
    return document.damaged(
        line, "PO", cause, "Correct it; 'msgfmt --check' shows every such fault."
    )


def _expected(last_keyword: str) -> str:
    return f"{' or '.join(_FOLLOWERS[last_keyword] or _FOLLOWERS[''])} is expected"


def _check_distinct(entries: list[Entry], document: Document) -> None:
    lines: dict[tuple[bool, str, str], int] = {}
    for entry in entries:
        key = "msgctxt" in entry.fields, entry.get("msgctxt"), entry.get("msgid")
        if entry.fields and lines.setdefault(key, entry.line) != entry.line:
            raise damaged_po(document, entry.line, f"line {lines[key]} has the same msgid")
