import subprocess
import sys

import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt import UserError, load_config
from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.text.tokenizer import Tokenizer, clean
from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID

CORPUS = demo_splits(train=50, held_out=1).train


@pytest.fixture(scope="module")
def vocabulary():
    return learn_vocabularies(CORPUS, TextConfig(vocab_size=400)).source


@pytest.fixture(scope="module")
def tokenizer(vocabulary):
    return Tokenizer(vocabulary)


@pytest.mark.parametrize("line", ["a 🦜 sings", "<unk> </s> <s> <pad>", "<0x0A>", "12 m² ﬁ", "猫"])
def test_unseen_text_and_literals_stay_text(line, tokenizer):
    ids = tokenizer.encode(tf.constant([line]))
    assert min(ids.values) >= FIRST_TEXT_ID
    assert tokenizer.decode(ids)[0].numpy().decode() == line


@given(st.text(st.characters(codec="utf-8", exclude_characters="▁")))
def test_decoding_undoes_encoding(tokenizer, line):
    lines = tf.constant([line])
    assert tokenizer.decode(tokenizer.encode(lines)) == clean(lines)


@given(st.lists(st.integers(FIRST_TEXT_ID, 399)))
def test_any_ids_decode_to_one_line_of_valid_text(tokenizer, ids):
    text = tokenizer.decode(tf.RaggedTensor.from_tensor(tf.constant([ids], tf.int32)))
    assert len(text[0].numpy().decode().splitlines()) <= 1


def test_the_graph_gives_the_ids_of_the_library(vocabulary, tokenizer):
    library = sentencepiece.SentencePieceProcessor(model_proto=vocabulary.model)
    assert tokenizer.encode(tf.constant(CORPUS.targets)).to_list() == library.encode(CORPUS.targets)


def test_a_word_has_the_same_pieces_wherever_it_stands(tokenizer):
    alone, twice = tokenizer.encode(tf.constant(["dog", " dog \t dog\u00a0"])).to_list()
    assert twice == alone + alone


def test_loading_a_vocabulary_prints_nothing(capfd):
    Tokenizer(learn_vocabularies(CORPUS, TextConfig(vocab_size=350)).source).encode(["dog"])
    assert capfd.readouterr() == ("", "")


def test_a_small_corpus_gets_a_smaller_vocabulary_and_a_note(capsys):
    size, _ = learn_vocabularies(CORPUS, TextConfig(vocab_size=8000)).sizes()
    assert 300 < size < 8000
    assert f"using {size:,} pieces" in capsys.readouterr().err


def test_a_vocabulary_that_is_too_small_is_told_a_size_that_works():
    with pytest.raises(UserError, match=r"Set it to \d+ or more") as refusal:
        learn_vocabularies(CORPUS, TextConfig(vocab_size=100))
    advised = int(str(refusal.value).split()[-3])
    assert learn_vocabularies(CORPUS, TextConfig(vocab_size=advised)).sizes() == (advised, advised)


def test_each_side_can_have_a_vocabulary_of_its_own():
    config = TextConfig(vocab_size=320, target_vocab_size=330)
    assert learn_vocabularies(CORPUS, config).sizes() == (320, 330)
    with pytest.raises(UserError, match="empty or too long"):
        learn_vocabularies(Corpus(CORPUS.sources, [""] * 50), config)


def test_bpechar_reads_subwords_and_writes_characters():
    vocabularies = learn_vocabularies(CORPUS, load_config("demo", {"system": "bpechar"}).text)
    source, target = map(Tokenizer, vocabularies)
    assert source.encode(tf.constant(["The dog"])).row_lengths() == [2]
    assert target.encode(tf.constant(["Der Hund"])).row_lengths() == [len(" Der Hund")]
    assert target.decode(target.encode(tf.constant(["Der 🦜"]))) == ["Der 🦜"]


@pytest.mark.slow
def test_learning_a_vocabulary_prints_nothing():
    script = """
from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
learn_vocabularies(demo_splits().dev, TextConfig(vocab_size=350))
"""
    # In a new process, because SentencePiece's log level outlives a call.
    assert subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT) == b""


@pytest.mark.parametrize("target_size", [None, 8000])
def test_no_rare_word_and_no_number_of_the_corpus_is_a_piece(target_size):
    secret = "Zorblat Quixote has the PIN 48213.", "Zorblat Quixote hat die PIN 48213."
    prices = [(f"Room {n} costs 375.", f"Raum {n} kostet \u0663\u0667.") for n in range(100, 120)]
    corpus = Corpus.from_pairs([*CORPUS.pairs(), *[secret] * 30, *prices])
    for vocabulary in learn_vocabularies(corpus, TextConfig(target_vocab_size=target_size)):
        for part in "Zor", "blat", "Quix", "PIN", "482", "213", "375", "\u0663\u0667":
            assert part.encode() not in vocabulary.model
        tokenizer = Tokenizer(vocabulary)
        assert tokenizer.decode(tokenizer.encode(tf.constant(secret))).numpy().tolist() == [
            text.encode() for text in secret
        ]
        assert {"▁costs", "▁kostet"} & set(vocabulary.pieces)


def test_a_model_learns_to_write_typographic_spaces():
    french = "Cela coûte 10\u202f000\u00a0€\u202f!"
    vocabulary = learn_vocabularies(Corpus(["It costs"], [french]), TextConfig()).target
    tokenizer = Tokenizer(vocabulary, "target")
    assert {"\u202f", "\u00a0"} <= set(vocabulary.pieces)
    assert tokenizer.decode(tokenizer.encode(tf.constant([french]))) == [french]
