import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt import UserError
from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.selection import Selection
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import EOS, Vocabularies

LONG = "a b " * 20


@pytest.fixture(scope="module")
def tokenizer():
    vocabularies = learn_vocabularies(demo_splits(1, 50).dev, TextConfig(vocab_size=350))
    return Tokenizer(vocabularies.source)


def encode(pairs, **limits):
    corpus, config = Corpus.from_pairs(pairs), TextConfig(**limits)
    common = Corpus([f"a ab {number}" for number in range(5)], ["b cd"] * 5)  # so they are pieces
    return encode_corpus(corpus, learn_vocabularies(common, config), config)


def test_what_is_dropped_is_counted_by_reason(capsys):
    pairs = [("a", "b b"), ("\u200b", "b"), (LONG, "b"), ("a", LONG), ("a a a a", "b")]
    source, target = encode(pairs, max_length=10, max_words=3)
    assert (
        "Warning: Kept 1 of 5 training pairs; dropped 1 with an empty side and 2 over "
        "text.max_length=10 pieces and 1 over text.max_words=3 words."
    ) in capsys.readouterr().err
    assert (source.lengths().tolist(), target.lengths().tolist()) == ([2], [3])
    assert source.ids[-1] == target.ids[-1] == EOS


def test_a_target_in_characters_may_be_six_times_as_long():
    pairs = [("ab ab", "cd " * 20), ("ab ab", "cd " * 21), ("ab " * 11, "cd")]
    source, target = encode(pairs, max_length=10, target_unit="characters")
    assert (source.lengths().tolist(), target.lengths().tolist()) == ([2 + 1], [60 + 1])


ODD = "e\u0301 a\xa0\u200b\ufeff\t\r\x00\x1f\x85\u2028\u3000\xad²ﬁ▁<unk>🦜\u212b\u1100\u1161"


@given(st.lists(st.text(ODD) | st.text(st.characters(max_codepoint=0x4FF)), min_size=1))
def test_training_and_the_graph_give_the_same_ids(tokenizer, lines):
    vocabularies = Vocabularies(tokenizer.vocabulary, tokenizer.vocabulary)
    selection = Selection(TextConfig(max_length=1024), vocabularies)
    (chunk,) = selection.chunks((line, "a") for line in lines)
    from_the_graph = tokenizer.encode(tf.constant(lines)).to_list()
    assert chunk.source_ids == [ids for ids in from_the_graph if ids]


def test_keeping_nothing_is_an_error():
    with pytest.raises(UserError, match=r"Kept 0 of 2 .* raise the limit"):
        encode([(LONG, "b"), ("a", LONG)], max_length=10)
