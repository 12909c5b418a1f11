"""Cutting lines after every mark that might end a sentence, with all that clings to that mark."""

import tensorflow as tf

from tf_introvnmt.text import spans
from tf_introvnmt.text.layout import CUT, cut_up
from tf_introvnmt.text.punctuation import AMBIGUOUS_ENDS, SENTENCE_ENDS, SURE_ENDS, UNSPACED_LETTERS

# Clean text has no control characters, so this can serve as a mark, as `CUT` does.
CLOSING = "\x1e"  # stands before a quotation mark that closes a quotation

SPACE = r"\p{Zs}"
# Which way a quotation mark faces depends on the language. Moses's tokenizer writes &quot;.
DOUBLE_QUOTE = '(?:["„“”«»]|&quot;)'
CLOSER = rf"(?:\p{{Pe}}|{CLOSING}{DOUBLE_QUOTE})"
# A footnote's number, a closing tag, the end of Markdown's emphasis, or an emoji.
_SIGNS = r"*_\p{No}\p{So}\p{Sk}\x{200D}\x{FE0F}"
ORNAMENT = rf"(?:\[\d{{1,3}}\]|</\w+>|[{_SIGNS}{spans.CLOSING}{spans.POINT}])"
# What may follow a stop. Tokenized text has a space before each closer.
TRAILERS = rf"""(?:{SPACE}?{CLOSER}|{ORNAMENT}|[\p{{Pi}}\p{{Pf}}"'])*"""

SPACED_END = rf"(?:[{SENTENCE_ENDS}]|\p{{Greek}};){TRAILERS}{SPACE}"  # ; is Greek's question mark
UNSPACED_END = rf"[{SURE_ENDS}][{SENTENCE_ENDS}]*(?:{CLOSER}|{ORNAMENT}|\p{{Pf}})*"
NARROW_END_IN_UNSPACED_TEXT = (
    f"([{UNSPACED_LETTERS}][{AMBIGUOUS_ENDS}]+|[!?])([{UNSPACED_LETTERS}])"
)
# Two words with only a stop between them, as in "the cat.The king".
MISSING_SPACE = (
    rf"((?:^|{SPACE}|{CUT})\p{{L}}+\p{{Ll}}[.!?])(\p{{Lu}}\p{{Ll}}*[,'\x{{2019}}{SPACE}])"
)


def split_fragments(lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The fragments [F] of clean lines [B], and the line [F] of each.

    A fragment keeps the space that follows it, and has `CLOSING` before each closing quote.
    """
    replace = tf.strings.regex_replace
    marked = replace(lines, f"({DOUBLE_QUOTE}.*?)({DOUBLE_QUOTE})", rf"\1{CLOSING}\2")
    # A line may begin inside a quotation. A mark that touches only the word after it still opens.
    marked = replace(marked, rf"({SPACE}){CLOSING}({DOUBLE_QUOTE}[\p{{L}}\p{{N}}])", r"\1\2")

    marked = replace(marked, f"{SPACED_END}|{UNSPACED_END}", rf"\0{CUT}")
    marked = replace(marked, MISSING_SPACE, rf"\1{CUT}\2")
    for _ in range(2):  # RE2 cannot look ahead, so one pass skips a sentence of one character
        marked = replace(marked, NARROW_END_IN_UNSPACED_TEXT, rf"\1{CUT}\2")
    return cut_up(marked)
