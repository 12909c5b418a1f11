import collections

import numpy as np
import pytest

from tools.bench import scale


def test_sentences_have_the_mean_length_and_none_is_empty():
    lengths = scale.sentence_lengths(100_000, np.random.default_rng(0))
    assert lengths.min() >= 1
    assert lengths.mean() == pytest.approx(scale.MEAN_SENTENCE_WORDS, abs=0.2)


def test_the_corpus_has_the_given_lengths_and_a_few_common_words(tmp_path, monkeypatch):
    monkeypatch.setattr(scale, "DISTINCT_WORDS", 1000)
    monkeypatch.setattr(scale, "SENTENCES_AT_ONCE", 300)  # so that the last chunk is partial
    rng = np.random.default_rng(0)
    lengths = scale.sentence_lengths(1000, rng)
    scale.write_sentences(tmp_path / "text", lengths, rng)
    lines = (tmp_path / "text").read_text(encoding="utf-8").splitlines()
    sentences = [line.removesuffix(".").split() for line in lines]
    assert [len(words) for words in sentences] == lengths.tolist()
    counts = collections.Counter(word for words in sentences for word in words)
    ((_, commonest),) = counts.most_common(1)
    assert commonest / counts.total() == pytest.approx(np.log(2) / np.log(1000), abs=0.02)


@pytest.mark.slow
@pytest.mark.long
def test_a_run_is_stopped_at_its_first_step_and_leaves_a_full_cache(tmp_path):
    rng = np.random.default_rng(0)
    for side in "source", "target":
        scale.write_sentences(tmp_path / side, np.full(100, 3), rng)
    figures = scale.time_first_step(tmp_path, "run", "demo", ["system=rnnsearch"])
    assert figures["peak_gb"] > 0
    assert not list(tmp_path.glob("run/*/*.npz"))
    assert len(list(tmp_path.glob("cache/ids-*"))) == 1
