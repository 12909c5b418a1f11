"""Cleaning: the one form in which a model sees, and writes, a line of text.

Each rule is written once, in the syntax that Python's `regex` and TensorFlow's RE2 share. Training
applies the rules with `clean_line`, and the inference graph with `tokenizer.clean`.
"""

import unicodedata
from typing import Literal, NamedTuple

import regex

# A model's weights fit the text that they were trained on, so each model names its cleaning.
#   typographic: invisible marks that mean nothing go, and a target keeps its typographic spaces.
#   plain: every mark stays, and every space becomes U+0020.
Cleaning = Literal["typographic", "plain"]
Side = Literal["source", "target"]

DEFAULT_CLEANING: Cleaning = "typographic"


class Rule(NamedTuple):
    pattern: str
    replacement: str
    unless: str | None = None  # a line in which this pattern is found is left as it is


class Cleaner(NamedTuple):
    """The rules for one side. Normalisation to NFC comes between the two groups."""

    marks: tuple[Rule, ...]
    spaces: tuple[Rule, ...]


ALPHABETS = r"\p{Latin}\p{Greek}\p{Cyrillic}\p{Hangul}\p{Hiragana}\p{Katakana}"
RIGHT_TO_LEFT = r"\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}"
SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

# The soft hyphen, the grapheme and word joiners, the invisible operators and the byte-order mark.
LAYOUT_HINTS = "\u00ad\u034f\u2060-\u2064\ufeff"
DIRECTION_MARKS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
ZERO_WIDTH_SPACE = "\u200b"
JOINERS = "\u200c\u200d"
SELECTORS = "\ufe00-\ufe0f\U000e0000-\U000e007f"  # of an emoji's or a Han character's variant

_DROP_LAYOUT_HINTS = Rule(f"[{LAYOUT_HINTS}]", "")
_DROP_DIRECTION_MARKS = Rule(f"[{DIRECTION_MARKS}]", "")
_DROP_IDLE_MARKS = (
    # The zero-width space parts words only in the scripts of Southeast Asia.
    Rule(f"(^|[^{SOUTHEAST_ASIAN}{ZERO_WIDTH_SPACE}]){ZERO_WIDTH_SPACE}+", r"\1"),
    # Joiners spell words in Persian and the Indic scripts, and build emoji. Here they do neither.
    Rule(rf"(^|[{ALPHABETS}\p{{Z}}])[{JOINERS}{SELECTORS}]+", r"\1"),
    Rule(rf"([\p{{Han}}\p{{P}}0-9])[{JOINERS}]+", r"\1"),
)

_SPACE = r"[\p{Z}\p{Cc}]"
_TRIM = Rule(f"^{_SPACE}+|{_SPACE}+$", "")

_PLAIN = Cleaner(marks=(), spaces=(Rule("[\\p{Z}\\p{Cc}\u200b\ufeff]+", " "), _TRIM))
CLEANERS: dict[tuple[Cleaning, Side], Cleaner] = {
    ("plain", "source"): _PLAIN,
    ("plain", "target"): _PLAIN,
    ("typographic", "source"): Cleaner(
        marks=(_DROP_LAYOUT_HINTS, _DROP_DIRECTION_MARKS, *_DROP_IDLE_MARKS),
        spaces=(Rule(f"{_SPACE}+", " "), _TRIM),
    ),
    ("typographic", "target"): Cleaner(
        marks=(
            _DROP_LAYOUT_HINTS,
            # They decide how right-to-left text is shown, so a model should learn to write them.
            _DROP_DIRECTION_MARKS._replace(unless=f"[{RIGHT_TO_LEFT}]"),
            *_DROP_IDLE_MARKS,
        ),
        # A no-break, thin or ideographic space stays, unless it is one of a run of spaces.
        spaces=(Rule(rf"{_SPACE}{{2,}}|[\p{{Cc}}\p{{Zl}}\p{{Zp}}]", " "), _TRIM),
    ),
}

# Python calls these printable, so `clean_line` must look for them itself.
_PRINTABLE_MARKS = regex.compile("[\u034f\ufe00-\ufe0f]")


def clean_line(line: str, side: Side = "source", cleaning: Cleaning = DEFAULT_CLEANING) -> str:
    """The line in NFC, with one space between its words and none around them."""
    if line.isprintable() and "  " not in line and not _PRINTABLE_MARKS.search(line):
        return unicodedata.normalize("NFC", line).strip(" ")  # most lines, and far quicker
    cleaner = CLEANERS[cleaning, side]
    line = unicodedata.normalize("NFC", _apply(cleaner.marks, line))
    return _apply(cleaner.spaces, line)


def clean_pair(pair: tuple[str, str], cleaning: Cleaning = DEFAULT_CLEANING) -> tuple[str, str]:
    source, target = pair
    return clean_line(source, "source", cleaning), clean_line(target, "target", cleaning)


def _apply(rules: tuple[Rule, ...], line: str) -> str:
    for rule in rules:
        if not (rule.unless and regex.search(rule.unless, line)):
            line = regex.sub(rule.pattern, rule.replacement, line)
    return line
