"""The ids that every vocabulary reserves."""

PAD, UNK, BOS, EOS = range(4)
FIRST_TEXT_ID = 4
