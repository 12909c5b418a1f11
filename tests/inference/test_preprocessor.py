import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

import tf_introvnmt
from tf_introvnmt import UserError
from tf_introvnmt.text.vocabulary import EOS

SOURCES = ["The dog sees the cat.", "You see me."]
TARGETS = ["Der Hund sieht die Katze.", "Sie sehen mich."]
TEXT = st.text("aAäß猫🦜 .'\u2019\t\n\xa0\xad\u0308\u200b\u202f", max_size=12)


@pytest.fixture(scope="module")
def preprocessor(stored_run):
    return tf_introvnmt.load_preprocessor(stored_run)


@given(pairs=st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=3))
@example(pairs=[*zip(SOURCES, TARGETS, strict=True), ("<unk> </s>", "")])
def test_it_gives_the_ids_that_the_graph_gives_its_model(pairs, preprocessor, translator):
    sources, targets = zip(*pairs, strict=True)
    source_ids, target_ids = translator._graph._ids(tf.constant(sources), tf.constant(targets))
    inputs = preprocessor(sources, targets)
    np.testing.assert_array_equal(inputs["source"], source_ids.numpy(), strict=True)
    np.testing.assert_array_equal(inputs["target"], target_ids.numpy(), strict=True)


def test_ids_become_text_again_up_to_each_rows_end(preprocessor):
    ids = preprocessor(SOURCES, TARGETS)["target"]
    assert preprocessor.detokenize(tf.constant(ids)) == TARGETS
    assert preprocessor.detokenize([[*ids[1], *ids[0]], [EOS], []]) == [TARGETS[1], "", ""]


@pytest.mark.slow
def test_the_models_logits_for_its_ids_give_the_scores_of_the_text(preprocessor, translator):
    inputs = preprocessor(SOURCES, TARGETS)
    log_probs = tf.nn.log_softmax(translator._graph.model(inputs))
    of_targets = tf.gather(log_probs, inputs["target"], batch_dims=2).numpy()
    sums = np.where(inputs["target"] > 0, of_targets, 0).sum(axis=1)
    scores = translator.score(SOURCES, TARGETS)
    np.testing.assert_allclose(sums, [score.log_prob for score in scores], atol=1e-4)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda p: p(SOURCES[0], TARGETS[0]), r"Write \[sentence\]"),
        (lambda p: p(SOURCES, TARGETS[:1]), "2 sources and 1 targets"),
        (lambda p: p(SOURCES, None), "Give a list of strings"),
        (lambda p: p([b"bytes"], ["a"]), "Sentence 1 is a bytes"),
        (lambda p: p.detokenize([5, 6]), r"Give target ids \[rows, tokens\]"),
        (lambda p: p.detokenize(np.zeros([1, 2, 9])), "argmax of logits"),
        (lambda p: p.detokenize([[0.5]]), "a float where an id is expected"),
        (lambda p: p.detokenize(TARGETS), "a str where an id is expected"),
        (lambda p: p.detokenize([[5, -1]]), "The id -1 is not from 0 to"),
        (lambda p: p.detokenize([[10**6]]), "The id 1000000 is not from 0 to"),
    ],
)
def test_misuse_gets_a_remedy(misuse, message, preprocessor):
    with pytest.raises(UserError, match=message):
        misuse(preprocessor)


@pytest.mark.parametrize(("name", "message"), [("absent", "does not exist"), ("export", "export")])
def test_a_folder_without_vocabularies_is_refused(name, message, stored_run):
    with pytest.raises(UserError, match=message):
        tf_introvnmt.load_preprocessor(stored_run / name)
