"""Vocabularies whose SentencePiece models number their pieces otherwise than ours do."""

import dataclasses
import functools
import io

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tf_introvnmt
from tests.helpers import scramble, tiny_config
from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.storage.arrays import save_arrays
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import inference_model, load_stage
from tf_introvnmt.storage.vocabularies import save_vocabularies
from tf_introvnmt.text.cleaning import clean_line
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import (
    BOS,
    EOS,
    FIRST_TEXT_ID,
    PAD,
    RESERVED_PIECES,
    UNK,
    Vocabularies,
    Vocabulary,
)

CORPUS = demo_splits(train=200, held_out=1).train
TEXTS = CORPUS.sources + CORPUS.targets
PREFIX = "the teacher calls: "
UNLISTED = "ö"  # a piece of Marian's SentencePiece model that its list leaves out
ONLY_LISTED = "▁Zürich", "ß"  # pieces of its list that the model lacks


def train_sentencepiece(**layout):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*TEXTS, PREFIX]),
        model_writer=model,
        vocab_size=120,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **layout,
    )
    return model.getvalue()


def library(vocabulary):
    return sentencepiece.SentencePieceProcessor(model_proto=vocabulary.model)


@functools.cache
def ours():
    return learn_vocabularies(CORPUS, TextConfig(vocab_size=400)).source


@functools.cache
def t5():
    return Vocabulary(train_sentencepiece(pad_id=0, eos_id=1, unk_id=2, bos_id=-1))


@functools.cache
def marian():
    """Its ids come from a list of pieces, and not from its SentencePiece model."""
    plain = Vocabulary(train_sentencepiece(unk_id=0, bos_id=1, eos_id=2, pad_id=-1))
    pieces = {*plain.pieces[FIRST_TEXT_ID:], *ONLY_LISTED}
    pieces.remove(UNLISTED)
    return Vocabulary(plain.model, text_pieces=tuple(sorted(pieces)))


@functools.cache
def bare():
    """Its only reserved piece is the unknown one, under another name and among the others."""
    layout = {"pad_id": -1, "bos_id": -1, "eos_id": -1, "unk_id": 7, "unk_piece": "[UNK]"}
    return Vocabulary(train_sentencepiece(model_type="bpe", **layout))


@pytest.fixture(scope="module", params=[ours, t5, marian, bare])
def vocabulary(request):
    return request.param()


@pytest.fixture(scope="module")
def tokenizer(vocabulary):
    return Tokenizer(vocabulary)


def graph_decode(tokenizer, rows):
    texts = tokenizer.decode(tf.ragged.constant(rows, tf.int32, ragged_rank=1))
    return [text.decode() for text in texts.numpy()]


def spelt(vocabulary, ids):
    return [vocabulary.pieces[i] for i in ids]


def test_our_own_vocabulary_keeps_the_ids_of_sentencepiece():
    vocabulary = ours()
    ids = list(range(len(library(vocabulary))))
    assert vocabulary.pieces == library(vocabulary).id_to_piece(ids)
    assert vocabulary.from_sentencepiece == vocabulary.to_sentencepiece == ids
    assert vocabulary.encode(TEXTS) == library(vocabulary).encode(TEXTS)
    assert vocabulary.decoding_model == vocabulary.model  # so an export holds it once


def test_the_reserved_pieces_come_first_and_no_piece_comes_twice(vocabulary):
    assert spelt(vocabulary, [PAD, UNK, BOS, EOS]) == list(RESERVED_PIECES)
    assert len(set(vocabulary.pieces)) == len(vocabulary)


def test_the_reserved_ids_of_t5_move_and_its_pieces_keep_their_order():
    size = len(library(t5()))
    assert t5().from_sentencepiece == [PAD, EOS, UNK, *range(FIRST_TEXT_ID, size + 1)]


def test_a_list_of_pieces_decides_the_ids():
    assert marian().pieces[FIRST_TEXT_ID:] == list(marian().text_pieces)
    assert marian().from_sentencepiece[:3] == [UNK, BOS, EOS]


def test_text_is_cut_as_sentencepiece_cuts_it_and_survives_a_round_trip(vocabulary, tokenizer):
    texts = [text for text in TEXTS if UNLISTED not in text]
    rows = vocabulary.encode(texts)
    assert [spelt(vocabulary, row) for row in rows] == library(vocabulary).encode(
        texts, out_type=str
    )
    assert [vocabulary.decode(row) for row in rows] == texts
    assert tokenizer.encode(tf.constant(texts)).to_list() == rows
    assert graph_decode(tokenizer, rows) == texts


def test_padding_and_the_start_and_end_leave_no_trace(vocabulary, tokenizer):
    (ids,) = vocabulary.encode(["The dog"])
    rows = [[BOS, *ids, EOS, PAD, PAD], [EOS, PAD]]
    assert [vocabulary.decode(row) for row in rows] == ["The dog", ""]
    assert graph_decode(tokenizer, rows) == ["The dog", ""]


@pytest.mark.parametrize(("layout", "text"), [(t5, "猫"), (bare, "猫"), (marian, UNLISTED)])
def test_a_piece_that_has_no_id_is_unknown(layout, text):
    vocabulary = layout()
    assert vocabulary.encode([text])[0][-1] == UNK
    assert vocabulary.decode([UNK]).strip() == "⁇"


def test_a_listed_piece_that_sentencepiece_lacks_can_be_written():
    # Marian has one list for both languages, and a SentencePiece model for each.
    (start,) = marian().encode(["Der Hund"])
    ids = start + [marian().pieces.index(piece) for piece in ONLY_LISTED]
    assert marian().decode(ids) == "Der Hund Zürichß"
    assert graph_decode(Tokenizer(marian()), [ids]) == ["Der Hund Zürichß"]


@pytest.mark.slow
def test_a_saved_model_holds_both_of_the_sentencepiece_models(tmp_path):
    module = tf.Module()
    module.tokenizer = tokenizer = Tokenizer(marian())
    added = tf.constant([[marian().pieces.index(piece) for piece in ONLY_LISTED]])
    module.extend = tf.function(
        lambda texts: tokenizer.decode(tf.concat([tokenizer.encode(texts), added], axis=1)),
        input_signature=[tf.TensorSpec([1], tf.string)],
        autograph=False,
    )
    tf.saved_model.save(module, tmp_path)
    assert tf.saved_model.load(tmp_path).extend(["Der Hund"]) == ["Der Hund Zürichß"]


@settings(max_examples=10)
@given(st.lists(st.text("The dogö ß猫<s>.▁"), min_size=1), st.data())
def test_python_and_the_graph_agree_on_any_text_and_any_ids(vocabulary, tokenizer, texts, data):
    cleaned = [clean_line(text) for text in texts]
    assert tokenizer.encode(tf.constant(texts)).to_list() == vocabulary.encode(cleaned)
    ids = data.draw(st.lists(st.integers(0, len(vocabulary) - 1)))
    assert graph_decode(tokenizer, [ids]) == [clean_line(vocabulary.decode(ids))]
    assert [piece.decode() for piece in tokenizer.spell(np.int32(ids)).numpy()] == spelt(
        vocabulary, ids
    )


@pytest.mark.parametrize("texts", [["The dog", "", "cats"], []])
def test_a_prefix_is_read_as_if_it_were_typed_before_each_text(vocabulary, texts):
    prefixed = dataclasses.replace(vocabulary, prefix=PREFIX)
    typed = vocabulary.encode([clean_line(PREFIX + text) for text in texts])
    wanted = [[*ids, EOS] for ids in typed]
    assert [prefixed.model_input(ids) for ids in prefixed.encode(texts)] == wanted
    tokenizer = Tokenizer(prefixed)
    assert (
        tokenizer.model_input(tokenizer.encode(tf.constant(texts, tf.string))).to_list() == wanted
    )


def foreign_vocabularies(prefix):
    return Vocabularies(dataclasses.replace(t5(), prefix=prefix), marian())


def test_the_training_ids_have_the_prefix_and_it_does_not_count_towards_the_limit():
    corpus = Corpus(["The dog", "The dog sees the dog"], ["Hund", "Hund"])
    short, _ = t5().encode(corpus.sources)
    (target,) = marian().encode(["Hund"])
    config = TextConfig(max_length=len(short))
    for prefix in "", PREFIX:  # one after the other, so that the cache must tell them apart
        encoded = encode_corpus(corpus, foreign_vocabularies(prefix), config)
        assert encoded.source.ids.tolist() == [*t5().encode([prefix])[0], *short, EOS]
        assert encoded.target.ids.tolist() == [*target, EOS]


def save_stage(folder, prefix):
    """Stores an untrained stage. It has the same weights whatever its prefix."""
    vocabularies = foreign_vocabularies(prefix)
    config = tiny_config({"system": "rnnsearch", "text.max_length": 20})
    manifest = Manifest.of("rnnsearch", config, vocabularies)
    manifest.save(folder)
    save_vocabularies(folder, vocabularies)
    model = scramble(inference_model(manifest, vocabularies))
    save_arrays(folder / "best.npz", weights_of(model))
    return folder


@pytest.fixture(scope="module")
def prefixed_stage(tmp_path_factory):
    return save_stage(tmp_path_factory.mktemp("prefixed"), PREFIX)


@pytest.fixture(scope="module")
def prefixed(prefixed_stage):
    return tf_introvnmt.load(prefixed_stage)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return tf_introvnmt.load(save_stage(tmp_path_factory.mktemp("plain"), ""))


def test_a_stage_stores_its_prefix_and_its_pieces(prefixed_stage):
    assert load_stage(prefixed_stage).vocabularies == foreign_vocabularies(PREFIX)
    ids = tf_introvnmt.load_preprocessor(prefixed_stage)(["The dog"], ["Der Hund"])
    assert ids["source"].tolist() == [[*t5().encode([PREFIX + "The dog"])[0], EOS]]
    assert ids["target"].tolist() == [[*marian().encode(["Der Hund"])[0], EOS]]


def test_scoring_reads_the_prefix(prefixed, plain, eagerly):
    (score,) = prefixed.score(["The dog"], ["Der Hund"])
    typed, without = plain.score([PREFIX + "The dog", "The dog"], ["Der Hund"] * 2)
    assert score.log_prob == pytest.approx(typed.log_prob, abs=1e-4)
    assert score.log_prob != pytest.approx(without.log_prob, abs=1e-3)
    assert score.tokens == without.tokens


@pytest.mark.slow
def test_search_reads_the_prefix_and_has_the_same_limits_as_without_it(
    prefixed, plain, eagerly, with_loops
):
    def details(translator, text):
        ((best,),) = translator.n_best([text], 1, beam_size=1, details=True)
        return best.details

    with_prefix = details(prefixed, "dog")
    without = details(plain, "dog")
    assert with_prefix.source_tokens == [
        *library(t5()).encode(PREFIX + "dog", out_type=str),
        "</s>",
    ]
    # An untrained model writes on until the limit stops it, which a typed prefix does raise.
    assert len(with_prefix.tokens) == len(without.tokens)
    assert len(details(plain, PREFIX + "dog").tokens) > len(without.tokens)


def test_each_segment_of_a_long_source_has_the_prefix_and_as_much_text(
    prefixed, plain, eagerly, monkeypatch
):
    def segments(translator):
        graph = translator._graph
        monkeypatch.setattr(graph, "_max_lengths", lambda rows: tf.fill([rows.nrows()], 1))
        text = tf.constant(["dog " * 25])
        found = graph.decode(text, graph.terms(), 1, graph.no_z(text), [0], 0.0, 0.0, 1, 1.0)
        return found["source_ids"].to_list()

    (prefix,) = t5().encode([PREFIX])
    without = segments(plain)
    assert len(without) > 1
    assert segments(prefixed) == [prefix + ids for ids in without]
