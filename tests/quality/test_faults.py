import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from tf_introvnmt.quality import faults
from tf_introvnmt.text.word_starts import group_words, word_starts


@pytest.mark.parametrize("fault", list(dict.fromkeys(faults.WORD_FAULTS + faults.SENTENCE_FAULTS)))
@hypothesis.given(length=st.integers(1, 12), other_length=st.integers(1, 12), seed=st.integers(0))
def test_a_fault_labels_exactly_the_words_that_it_puts_in(fault, length, other_length, seed):
    words = [(number,) for number in range(length)]
    rivals = {place: (100 + place, 0) for place in range(1, length, 2)}
    other = [(200 + number,) for number in range(other_length)]
    faulty = fault(faults.Material(words, rivals, other, np.random.default_rng(seed)))

    labelled = list(zip(faulty.words, faulty.is_wrong, strict=True))
    kept = [word for word, is_wrong in labelled if not is_wrong]
    assert faulty.words
    assert kept == sorted(set(kept) & set(words))
    if fault is not faults.repeated:
        assert not {word for word, is_wrong in labelled if is_wrong} & set(words)


def test_punctuation_and_unspaced_scripts_begin_words_and_bytes_do_not():
    pieces = ["▁Fahr", "rad", ",", "▁", "<0xC3>", "<0x84>", "犬", "猫"]
    assert group_words(range(8), word_starts(pieces)) == [(0, 1), (2,), (3, 4, 5), (6,), (7,)]
