"""The ids that every vocabulary reserves, and the characters that end a sentence."""

PAD, UNK, BOS, EOS = range(4)
FIRST_TEXT_ID = 4

SENTENCE_ENDS = tuple(".!?…。！？؟।")  # noqa: RUF001
