"""The characters that shape sentences, as the insides of classes that `regex` and RE2 both read."""

import regex

_BASIC_PLANE = "".join(map(chr, range(0xD800))) + "".join(map(chr, range(0xE000, 0x10000)))

LINE_BREAKS = "\n\v\f\r\x85\u2028\u2029"
# Unicode's own list, which RE2 lacks, less the Burmese comma, with the ellipsis and Tibetan's shad.
_TERMINALS = "".join(regex.findall(r"\p{Sentence_Terminal}", _BASIC_PLANE))
SENTENCE_ENDS = _TERMINALS.replace("\u104a", "") + "…\u0f0d"
# These have other uses, in numbers and addresses, so they end a sentence only before a space.
AMBIGUOUS_ENDS = ".!?…\u2024\ufe52\uff0e"
SURE_ENDS = "".join(end for end in SENTENCE_ENDS if end not in AMBIGUOUS_ENDS)
WIDE_SENTENCE_ENDS = "\u3002\uff01\uff1f\uff61"  # of Chinese and Japanese
CLAUSE_ENDS = ",;:\u060c\u061b\u104a"
WIDE_CLAUSE_ENDS = "\u3001\uff0c\uff1b\uff1a"

# The scripts that put no space between sentences. Thai and its neighbours do put one there.
UNSPACED_LETTERS = "\\p{Han}\\p{Hiragana}\\p{Katakana}\u30fc"
# No space follows a wide mark. If one stands before it, the text is segmented into words, and its
# sentences are parted by spaces too.
WIDE_ENDING = rf".*[^ ][{WIDE_SENTENCE_ENDS}{WIDE_CLAUSE_ENDS}]\p{{P}}*"
# Nor does a space stand between two sentences that meet in such letters, whatever their marks.
UNSPACED_ENDING = rf".*[{UNSPACED_LETTERS}]\p{{P}}*"
UNSPACED_BEGINNING = rf"\p{{P}}*[{UNSPACED_LETTERS}].*"
