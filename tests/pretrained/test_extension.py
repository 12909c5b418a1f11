"""An extended vocabulary loses no character, and a model starts with it as it was without."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.config.systems import Parts
from tf_introvnmt.models.added_pieces import with_added_pieces
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import warm_start, weights_of
from tf_introvnmt.pretrained.locating import locate_model
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import load_stage
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.text.cleaning import clean_line
from tf_introvnmt.text.extension import extended
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import BOS, UNK, WORD_START

CORPUS = ["Österreich 東京"]
HARD_TEXT = "Österreich: {Äpfel} <b>5 m²</b> … 東京 語 😀"


@pytest.fixture(scope="module", params=["t5", "marian", "marian-separate"])
def old_and_new(request, checkpoints):
    stage = locate_model(checkpoints / request.param)
    old = load_vocabularies(stage, Manifest.load(stage))
    return old, extended(old, CORPUS)


@given(text=st.text(st.characters(exclude_characters=WORD_START, exclude_categories=["Cs"])))
def test_any_clean_text_comes_back_as_it_was(text, old_and_new):
    text = clean_line(text, "target")
    for vocabulary in old_and_new[1]:
        (ids,) = vocabulary.encode([text])
        assert UNK not in ids
        assert vocabulary.decode(ids) == text


def test_the_graph_reads_and_writes_what_the_old_vocabulary_lost(old_and_new):
    old, new = old_and_new
    assert UNK in old.target.encode([HARD_TEXT])[0]
    tokenizer = Tokenizer(new.target, "target")
    ids = tokenizer.encode(tf.constant([HARD_TEXT]))
    assert ids.to_list() == new.target.encode([HARD_TEXT])
    assert tokenizer.decode(ids).numpy()[0].decode() == HARD_TEXT


def test_old_ids_stay_and_the_corpus_gets_a_piece_per_character(old_and_new):
    old, new = old_and_new
    for before, after, text in zip(old, new, ["the dog sees 2", "der Bär sieht"], strict=True):
        assert after.pieces[: len(before)] == before.pieces
        assert after.encode([text]) == before.encode([text])
        assert after.prefix_ids == before.prefix_ids
        assert "東" in after.pieces
        assert "語" not in after.pieces
    assert (new.source.pieces == new.target.pieces) == (old.source.pieces == old.target.pieces)
    assert extended(new, ["語"]) == new


@pytest.mark.parametrize("layout", ["flan", "marian", "marian-separate"])
def test_neither_new_pieces_nor_z_change_a_logit_and_z_adds_no_table(layout, checkpoints):
    base, old, manifest = load_stage(locate_model(checkpoints / layout))
    new = extended(old, CORPUS)
    weights = with_added_pieces(weights_of(base), old, new, {})
    with_z = TranslationModel(Parts("transformer", "sentence"), manifest.model, new.sizes())
    warm_start(with_z, weights)

    source, target = tf.constant([[5, 6, 7, 3]]), tf.constant([[8, 9, 10, 3]])
    epsilon = tf.fill([1, 1, manifest.model.latent_size], 3.0)
    logits = with_z.decoder.logits(with_z.generate(with_z.encode(source), target, epsilon)).numpy()
    old_ids = slice(BOS + 1, len(old.target))
    np.testing.assert_allclose(
        logits[..., old_ids], base((source, target))[..., old_ids], atol=1e-5
    )

    def tables(model):
        return {name for name in weights_of(model) if name.endswith("embedding/table")}

    assert tables(with_z) == tables(base)
    of_e, of_d = (
        {id(w) for w in part.trainable_weights} for part in (with_z.inferer, with_z.decoder)
    )
    assert not of_e & of_d
