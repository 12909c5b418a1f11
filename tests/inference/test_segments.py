import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.inference.segments import split_long_sentences

PIECES = "▁word", "ing", ",", "\uff0c", "<0xE7>", "<0x8C>"
WORD, SUFFIX, COMMA, WIDE_COMMA, FIRST_BYTE, LATER_BYTE = range(len(PIECES))


def split(sentences, max_length):
    ragged = tf.RaggedTensor.from_row_lengths(
        tf.constant([piece for each in sentences for piece in each], tf.int32),
        list(map(len, sentences)),
    )
    segments, owners = split_long_sentences(ragged, PIECES, max_length)
    return list(zip(owners.numpy().tolist(), segments.to_list(), strict=True))


def is_cut_into(parts, max_length):
    sentence = [piece for part in parts for piece in part]
    return [segment for _, segment in split([sentence], max_length)] == parts


@given(
    st.lists(st.lists(st.integers(0, 5), max_size=14), min_size=1, max_size=4), st.integers(1, 6)
)
def test_no_piece_is_lost_and_only_long_sentences_are_cut(sentences, max_length):
    found = split(sentences, max_length)
    assert all(1 <= len(segment) <= max_length for _, segment in found)
    for number, sentence in enumerate(sentences):
        segments = [segment for owner, segment in found if owner == number]
        assert [piece for segment in segments for piece in segment] == sentence
        assert (len(segments) > 1) == (len(sentence) > max_length)


def test_cuts_fall_after_clauses_and_then_between_words():
    assert is_cut_into([[WORD, COMMA], [WORD, SUFFIX, SUFFIX], [WORD, SUFFIX, COMMA]], 4)


def test_text_without_spaces_is_cut_after_clauses_and_never_inside_a_character():
    character = [FIRST_BYTE, LATER_BYTE, LATER_BYTE]
    assert is_cut_into([[SUFFIX, WIDE_COMMA], character, character], 5)
