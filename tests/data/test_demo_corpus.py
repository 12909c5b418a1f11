import random
import re

from tf_introvnmt.data.datasets.demo import demo_splits, sentence


def test_formality_shows_in_the_german_alone():
    for seed in range(300):
        (english, familiar), (same_english, formal) = (
            sentence(random.Random(seed), formal) for formal in (False, True)
        )
        assert english == same_english
        assert (familiar != formal) == ("you" in english.lower().replace("young", ""))
        assert not re.search(r"\b(Sie|Ihr)", familiar)
        assert not re.search(r"\b(du|dich|dein)", formal.lower())


def test_the_german_agrees_and_reorders():
    german = dict(demo_splits().train.pairs())
    assert german["The dog sees the cat."] == "Der Hund sieht die Katze."
    reasons = [target for source, target in german.items() if "because" in source]
    assert len(reasons) > 1000
    assert all(re.search(r", weil .* [a-zö]+(t|en)\.$", target) for target in reasons)


def test_no_source_is_in_two_splits():
    sources = [source for split in demo_splits() for source in split.sources]
    assert len(set(sources)) == len(sources) == 20_600


def test_it_is_the_corpus_that_stored_runs_were_trained_on():
    fingerprints = [split.fingerprint()[:16] for split in demo_splits()]
    assert fingerprints == ["d4541ecd2cb15212", "da050e8562cdf50b", "749bd6350865e38e"]
