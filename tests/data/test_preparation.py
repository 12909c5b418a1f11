import pytest

from tf_introvnmt import UserError
from tf_introvnmt.config import TextConfig
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.pieces import EOS
from tf_introvnmt.data.preparation import clean_corpus, encode_corpus
from tf_introvnmt.data.vocabulary import learn_vocabularies

LONG = "a b " * 20


def encode(pairs, **limits):
    corpus, config = clean_corpus(Corpus.from_pairs(pairs)), TextConfig(**limits)
    return encode_corpus(corpus, learn_vocabularies(corpus, config), config)


def test_what_is_dropped_is_counted_by_reason(capsys):
    pairs = [("a", "b b"), ("\u200b", "b"), (LONG, "b"), ("a", LONG), ("a a a a", "b")]
    source, target = encode(pairs, max_length=10, max_words=3)
    assert (
        "Warning: Kept 1 of 5 training pairs; dropped 1 with an empty side and 2 over "
        "text.max_length=10 pieces and 1 over text.max_words=3 words."
    ) in capsys.readouterr().err
    assert (source.to_tensor().shape, target.to_tensor().shape) == ((1, 2), (1, 3))
    assert source[0, -1] == target[0, -1] == EOS


def test_keeping_nothing_is_an_error():
    with pytest.raises(UserError, match=r"Kept 0 of 2 .* raise the limit"):
        encode([(LONG, "b"), ("a", LONG)], max_length=10)
