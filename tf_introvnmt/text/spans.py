"""The spans of a text that are not language, as patterns that `regex` and RE2 both read.

Before a row is split into sentences, each such span is replaced by a mark of one character.
"""

import regex

# The marks are for private use. Any such character of the text itself is taken for a pictograph.
OPENING = "\ue000"  # a tag that opens around words
CLOSING = "\ue001"
SLOT = "\ue002"  # takes the place of a word: a placeholder, an address, an empty-element tag
POINT = "\ue003"  # stands between words: an emoji, a comment, an element with nothing in it
BLOCK = "\ue004"  # ends a sentence, as a line break does
INLINE_MARKS = OPENING + CLOSING + SLOT + POINT


def _any_of(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def _names(names: str) -> str:
    return f"(?i:{'|'.join(names.split())})"


# Markup

_NAME = "[A-Za-z_][A-Za-z0-9_:.-]*"
_VALUE = """(?:"[^"]*"|'[^']*'|[^\\s"'<>]+)"""
_ATTRIBUTES = rf"(?:\s+[A-Za-z0-9_:.@-]+(?:\s*=\s*{_VALUE})?)*\s*"
_BLOCK_NAMES = _names(
    "address article aside blockquote body br caption dd details div dl dt figcaption figure "
    "footer form h[1-6] head header hr html legend li main meta nav ol option p section select "
    "summary table tbody td tfoot th thead title tr ul"
)
_VOID_NAMES = _names("area col embed img input source track wbr")  # which HTML does not close
_CODE_NAMES = _names("code kbd samp var")
INLINE_NAMES = _names("a b big em font i mark s small span strong sub sup u")

OPENING_TAG = _any_of(f"<{_NAME}{_ATTRIBUTES}>", "<[0-9]+>")  # the second is React's
CLOSING_TAG = rf"</(?:{_NAME}|[0-9]+)\s*>"
ANY_TAG = _any_of(f"<{_NAME}{_ATTRIBUTES}/?>", CLOSING_TAG)
BLOCK_TAG = _any_of(
    *(rf"(?is:<{name}[\s>].*?(?:</{name}>|$))" for name in ("script", "style", "pre")),
    f"</?{_BLOCK_NAMES}{_ATTRIBUTES}/?>",
    r"<\?[a-z][^<>]*>|<!(?i:doctype)[^<>]*>|<!\[CDATA\[|\]\]>",
)
_WORD_TAG = _any_of(
    f"<{_CODE_NAMES}{_ATTRIBUTES}>[^<]+</{_CODE_NAMES}>",
    f"<{_VOID_NAMES}{_ATTRIBUTES}>",
    f"<(?:{_NAME}|[0-9]+){_ATTRIBUTES}/>",
)
_INDEX = "[-+\u2212]?[0-9]+[-+\u2212]?|[-+\u2212a-z]"
_ELEMENTS = "(?:[A-Z][a-z]?)"
_GROUPS = rf"{_ELEMENTS}+(?:\({_ELEMENTS}+\))?"  # as in Ca(OH)
_AMOUNT = "[0-9][0-9.,]*"
# A longer word before a superscript is language, with a footnote.
_FORMULA = _any_of(
    rf"\b[0-9]*(?:(?:{_GROUPS}|[a-z])<sub>(?:{_INDEX})</sub>)+{_ELEMENTS}*",
    rf"\b(?:{_AMOUNT}|(?:{_AMOUNT})?(?:[A-Za-z]|[cdkm]m|ft))<sup>(?:{_INDEX})</sup>",
)
EMPTY_ELEMENT = rf"{OPENING_TAG} *{CLOSING_TAG}"  # if the two have one name
COMMENT = "(?s:<!--.*?(?:-->|$))"
ENTITY = "&(?:[A-Za-z][A-Za-z0-9]*|#[0-9]+|#[xX][0-9A-Fa-f]+);"

# Placeholders

_PRINTF_FORMAT = r"[-+#0]*(?:[0-9]+|\*)?(?:\.(?:[0-9]+|\*))?(?:hh?|ll?|[Lzjt])?"
_PRINTF_START = rf"%(?:[0-9]+\$|\([A-Za-z0-9_.]+\))?{_PRINTF_FORMAT}"
_BRACES = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*\})*\})*\}"
_PLACEHOLDER = _any_of(
    "%[A-Z_][A-Z0-9_]+%",
    f"{_PRINTF_START}[A-Za-z@]",
    "%%|%L?[0-9]+",
    f"[$%#]?{_BRACES}",
    r"\$t\([^()\n]*\)|\$[A-Za-z_][A-Za-z0-9_]*\$?",
    r"\[\[[A-Za-z0-9_.]+\]\]|<%[^<>\n]*%>|#[A-Z][A-Z0-9_]*#",
)
# Such as %d:%02d, whose parts mean nothing by themselves.
_PLACEHOLDERS = f"[0-9]*{_PLACEHOLDER}(?:[-.,:/]?(?:{_PLACEHOLDER}|[0-9]))*"
_COUNT_NAME = "(?i:n|num|.*(?:count|number|total|amount|days|hours|minutes|seconds))"
COUNT = _any_of(  # a placeholder that is known to stand for a number
    f"{_PRINTF_START}[dfiu]",
    rf"%\({_COUNT_NAME}\)s",
    rf"[$%#]?\{{+ *{_COUNT_NAME}(?:[:,][^{{}}]*)? *\}}+",
)
UNNUMBERED = rf"%{_PRINTF_FORMAT}[A-Za-z@]|\{{(?::[^{{}}]*)?\}}"  # filled in by their order

# Addresses, and names in code

_NOT_IN_URL = '\\s<>"()\u00a0«»\u2000-\u2bff\u3000-\u9fff\uff00-\uffef\U0001f000-\U0001faff'
_URL_GROUP = rf"\([^{_NOT_IN_URL}]*\)"
_URL_REST = rf"(?:[^{_NOT_IN_URL}]|{_URL_GROUP})*(?:[^{_NOT_IN_URL}.,;:!?'\]]|{_URL_GROUP})"
_PART = "[A-Za-z0-9_À-ÖØ-öø-ɏ]+(?:[-.+][A-Za-z0-9_À-ÖØ-öø-ɏ]+)*"  # of a host or a path
# Those that are also words, such as "it", would be found where a space after a stop is missing.
_DOMAINS = (
    "com|org|net|edu|gov|info|io|ai|app|dev|tv|co|eu|uk|de|fr|es|nl|ch|pl|dk|fi|cz|ru|cn|jp|kr|ca|"
    "au|nz|br|mx"
)
_ENDINGS = _names(
    "pdf docx? xlsx? pptx? od[tsp] rtf [ct]sv txt md html? xml json ya?ml toml ini cfg conf log "
    "sql zip gz tar rar png jpe?g gif svg webp tiff? bmp mp[34] wav mov avi exe dll msi dmg apk "
    "sh py js css php java cpp"
)
_ADDRESS = _any_of(
    rf"\b(?:[a-z][a-z0-9+]*://|www\.|mailto:){_URL_REST}",
    f"{_PART}(?:'{_PART})?@{_PART}",
    rf"{_PART}(?:/{_PART})*\.(?:{_DOMAINS}|{_ENDINGS})\b(?:/{_URL_REST})?",
    rf"(?:~|\B\.\.?)?(?:/\.?{_PART})+/?",
)
_WINDOWS_PATH = rf"(?:\b[A-Za-z]:|\\\\{_PART})\\(?:{_PART}(?: {_PART})?\\)*(?:{_PART})?"
_NAME_IN_CODE = _any_of(
    r"\B`[^`'\n]+`\B",
    r"\B--[a-z][a-z0-9-]*[a-z0-9](?:=[A-Za-z0-9_]+)?",  # a command's option
    r"\B[@#][A-Za-z][A-Za-z0-9_À-ÖØ-öø-ɏ]+",
    r"\b[A-Za-z0-9]+(?:_[A-Za-z0-9]+)+\b",
    r"\b[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}\b",
    r"\b[0-9]{4}(?:\p{Pd}[0-9]{2}){2}T[0-9]{2}(?:[-+:.][0-9]+)+Z?",  # a time in ISO 8601
    r"\b(?:[A-Za-z]*[0-9]+[A-Za-z]+){2}[A-Za-z0-9]+\b",  # a hash or a booking's code
)

# Emoji. RE2 lacks Unicode's property, so its characters are listed.

_SIGNS = "".join(map(chr, [*range(0x80, 0x3300), *range(0x1F000, 0x1FB00)]))
_PICTOGRAPHS = "".join(regex.findall(r"\p{Extended_Pictographic}|\p{Regional_Indicator}", _SIGNS))
_PICTOGRAPH = f"(?:[{_PICTOGRAPHS}\U0001f3fb-\U0001f3ff\ue000-\uf8ff]|[0-9#*]\ufe0f?\u20e3)"
_EMOJI = f"(?:{_PICTOGRAPH}[\u200d\ufe0e\ufe0f\U000e0020-\U000e007f]*)+"

# Where a span could be of several kinds, it is of the first.
KINDS = {
    BLOCK: BLOCK_TAG,
    SLOT: _any_of(_WORD_TAG, _FORMULA, _WINDOWS_PATH, _ADDRESS, _PLACEHOLDERS, _NAME_IN_CODE),
    POINT: _any_of(COMMENT, EMPTY_ELEMENT, _EMOJI),
    OPENING: OPENING_TAG,
    CLOSING: CLOSING_TAG,
}
# RE2 cannot look behind. These are matched so that no span begins inside them.
LOOKALIKES = _any_of(ENTITY, "[0-9]+%(?:-[A-ZÄÖÜ]?)?[a-zäöü]{2}")  # &#x27;, 50%ig and 20%-off
_APOSTROPHES = "'\u2019"
_JOINER = r"(?:\.?[/$]+|-/)"
# The same, unless a span begins there too.
LATE_LOOKALIKES = _any_of(
    rf"[\p{{L}}\p{{N}})]{_JOINER}",  # and/or, Mr./Mrs., Ein-/Ausgang and US$
    # RE2 takes the ends of "Tür" and "Tom's" for words, and so for the letters of a formula.
    rf"(?:[À-ÖØ-öø-ɏ]|\p{{L}}(?:\p{{M}}+|[{_APOSTROPHES}]))[a-z]{{1,2}}\b{_JOINER}?",
)
