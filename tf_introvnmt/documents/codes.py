"""The codes in a text, which are its placeholders and tags, and whether a translation has them."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator

# No pattern looks further ahead than a bounded length, or than the next code of its kind.
_PRINTF = (
    r"%(?:\d{1,2}\$|\(\w{1,99}\))?[-+#0']{0,5}(?:\*|\d{1,3})?(?:\.(?:\*|\d{1,3}))?"
    r"(?:hh|ll|[hlLjzt])?[diouxXeEfFgGcspr]"
)
_ANY_PRINTF = "|".join(
    [
        "%%",
        _PRINTF,
        r"%[\d$#-]{0,9}<PRI\w+>",  # as gettext spells the macros of inttypes.h
        r"%(?:\([^()]{0,99}\))?[^A-Za-z%@<\n]{0,9}[A-Za-z@]",  # any other language's
        "%",
    ]
)
_BRACES = r"\{\{[^{}<\n]*\}\}|[$%]?\{[^{}<\n]+\}"
_XML_TAG = r"</?[A-Za-z][\w:-]*+(?:\s[^<>=]*=[^<>]*)?\s?/?>"
# What the model keeps by itself. Any other code is hidden from it behind a simple tag.
_KNOWN = rf"%%|{_PRINTF}|{_BRACES}|\$t\([^()\n]*\)|{_XML_TAG}"
_OTHER = "|".join(
    [
        r"%[A-Za-z_](?:\w{1,60}%|%(?!%))(?![A-Za-z(])",  # Symfony's %name%
        r"%(?:\d\$)?@",  # Apple's
        r"%L?\d{1,2}(?![\d$.]|[a-z]\b|l)",  # Qt's %1
        r"\$[A-Za-z_]\w*+(?!\()\$?",  # the shell's $name and Chrome's $NAME$
        r"\$\d(?![.,]?\d)",  # MediaWiki's $1
        r"@(?:\.[a-z]+)?:\w+(?:\.\w+)*",  # a link to another message in Vue I18n
        r"\{\}",
    ]
)
# React's <0>, and WebVTT's <c.yellow>, <v Anna> and <00:01.500>.
_OTHER_TAG = r"</?\w[^<>\n]*>"
_STRFTIME = r"%-?[A-Za-z]"
_ADDRESS = r"https?://(?:[^\s<>\"'{}%$]|%[0-9A-F]{2}){0,2000}[\w/]"

CODE = re.compile(f"{_ADDRESS}|{_OTHER}|{_KNOWN}|{_OTHER_TAG}|{_STRFTIME}")
# In a format string every % or brace has a meaning, so a translation may neither add nor lose one.
PRINTF_CODE = re.compile(rf"{_ANY_PRINTF}|\{{\w*\}}|{_XML_TAG}|\$[A-Za-z_]\w*")
BRACE_CODE = re.compile(rf"\{{\{{|\}}\}}|\{{[^{{}}]*\}}|[{{}}]|%%|{_PRINTF}|{_XML_TAG}")

SUBTITLE_TAG = re.compile(r"</?\w[^<>\n]*>|\{\\[^{}\n]*\}")  # such as <i> or {\an8}

_DIRECTIVE = re.compile(_ANY_PRINTF)
_IS_KNOWN = re.compile(f"{_ADDRESS}|{_KNOWN}")
_SEQUENTIAL = re.compile(r"\{\}|%(?!m)[^$(){}%]*[A-Za-z@>]")  # glibc's %m takes no argument
_TAG_NAME = re.compile(r"<(/?)([\w:-]+)")
_ENTITY = re.compile(r"&#?\w+;")


def is_known(code: str) -> bool:
    """Whether the model keeps this code by itself."""
    return bool(_IS_KNOWN.fullmatch(code))


def is_sequential(code: str) -> bool:
    """Whether this placeholder takes the next argument, as %s does, and so may not move."""
    return bool(_SEQUENTIAL.fullmatch(code))


def takes_arguments(code: str) -> bool:
    """Whether this is a sequential placeholder, or a tag that holds one, as <a href="%s"> does."""
    inner = _DIRECTIVE.findall(code) if code.startswith("<") else []
    return any(map(is_sequential, [code, *inner]))


def numbered(code: str, numbers: Iterator[int]) -> str:
    """A code that takes arguments, with the next `numbers` written in: %2$s for %s."""

    def number(found: re.Match[str]) -> str:
        return f"%{next(numbers)}${found[0][1:]}" if is_sequential(found[0]) else found[0]

    return _DIRECTIVE.sub(number, code)


def has_words(text: str, pattern: re.Pattern[str] = CODE) -> bool:
    return any(map(str.isalpha, _ENTITY.sub("", pattern.sub(" ", text))))


def tag_pairs(codes: list[str]) -> dict[int, int]:
    """The index of each closing tag, by that of its opening tag. Crossed tags make no pair."""
    pairs = {}
    opened: list[tuple[str, int]] = []
    open_counts = collections.Counter[str]()
    for index, code in enumerate(codes):
        tag = _TAG_NAME.match(code)
        if not tag or code.endswith("/>"):
            continue
        slash, name = tag.groups()
        if not slash:
            opened.append((name, index))
            open_counts[name] += 1
            continue
        while open_counts[name]:  # any tag that is still open inside, such as <br>, has no partner
            inner_name, start = opened.pop()
            open_counts[inner_name] -= 1
            if inner_name == name:
                pairs[start] = index
                break
    return pairs


def are_alike(codes: list[str], others: list[str]) -> bool:
    """Whether both have each code equally often, and the same pairs of tags."""
    return sorted(codes) == sorted(others) and _paired(codes) == _paired(others)


def _paired(codes: list[str]) -> list[str]:
    return sorted(codes[start] for start in tag_pairs(codes))


def unused_numbers(texts: Iterable[str]) -> Iterator[int]:
    """Numbers for tags such as <x1/> and <g2> that none of the `texts` has already."""
    taken = {number for text in texts for number in re.findall(r"</?[xg](\d+)", text)}
    return (number for number in itertools.count(1) if str(number) not in taken)
