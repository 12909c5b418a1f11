"""What is said of a run's sets before it trains."""

import pytest

from tests.helpers import write_lines
from tf_introvnmt import load_config
from tf_introvnmt.console import recording
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.errors import UserError

SPLITS = demo_splits(train=200, held_out=10)
TRAIN, DEV = Corpus.from_pairs(SPLITS.train.pairs()), SPLITS.dev


@pytest.fixture
def load(tmp_path):
    """Loads the demo's config with these files' lines, and gives the splits and the notes."""

    def load(**files):
        paths = {f"data.{key}": write_lines(tmp_path / key, text) for key, text in files.items()}
        with recording() as notes:
            return load_splits(load_config("demo", paths)), notes

    return load


def test_blank_references_are_said_once_and_stay_in_the_set(load):
    targets = ["", " \u200b", *DEV.targets[2:]]
    splits, notes = load(
        source=TRAIN.sources, target=TRAIN.targets, dev_source=DEV.sources, dev_target=targets
    )
    assert notes == [
        "In the dev set, 2 of 10 sentences have blank references, and are left out of the scores."
    ]
    assert splits.dev.fingerprint() == Corpus(DEV.sources, targets).fingerprint()


@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_set_without_any_reference_is_refused(split, load):
    with pytest.raises(UserError, match=f"Every reference in the {split} set is blank"):
        load(**{f"{split}_source": DEV.sources, f"{split}_target": [""] * 10})


def test_mistakes_are_named_again_when_the_corpus_comes_from_the_cache(load):
    for _ in range(2):
        _, (trained, swapped) = load(
            source=TRAIN.sources,
            target=TRAIN.targets,
            dev_source=TRAIN.sources,
            dev_target=TRAIN.targets,
            test_source=DEV.targets,
            test_target=DEV.sources,
        )
        assert "The dev set is in the training set" in trained
        assert "the test set seem to be swapped" in swapped


def test_one_text_for_both_sides_is_named_once(load):
    _, (_held_out, warning) = load(source=TRAIN.sources, target=TRAIN.sources)
    assert "the training set are the same text" in warning


def test_a_dev_set_of_one_s_own_is_compared_with_a_named_corpus(load):
    _, notes = load(dev_source=DEV.targets, dev_target=DEV.sources)
    assert "the dev set seem to be swapped" in notes[-1]
