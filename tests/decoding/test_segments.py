import types

import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.decoding.segments import split_long_lines

WORD, SUFFIX, STOP = range(3)
TOKENIZER = types.SimpleNamespace(
    starts_word=tf.constant([True, False, False]), ends_sentence=tf.constant([False, False, True])
)


def split(lines, max_length):
    ragged = tf.RaggedTensor.from_row_lengths(
        tf.constant([piece for line in lines for piece in line], tf.int32), list(map(len, lines))
    )
    segments, owners = split_long_lines(ragged, TOKENIZER, max_length)
    return list(zip(owners.numpy().tolist(), segments.to_list(), strict=True))


@given(
    st.lists(st.lists(st.integers(0, 2), max_size=14), min_size=1, max_size=4), st.integers(1, 6)
)
def test_no_piece_is_lost_and_only_long_lines_are_cut(lines, max_length):
    found = split(lines, max_length)
    assert all(1 <= len(segment) <= max_length for _, segment in found)
    for number, line in enumerate(lines):
        segments = [segment for owner, segment in found if owner == number]
        assert [piece for segment in segments for piece in segment] == line
        assert (len(segments) > 1) == (len(line) > max_length)


def test_cuts_fall_after_sentences_and_then_between_words():
    parts = [WORD, STOP], [WORD, SUFFIX, SUFFIX], [WORD, SUFFIX, STOP]
    line = [piece for part in parts for piece in part]
    assert [segment for _, segment in split([line], 4)] == list(parts)
