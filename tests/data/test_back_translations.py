"""The monolingual text, and the file of pairs that it becomes."""

import pytest

from tests.helpers import write_lines
from tf_introvnmt import UserError, load_config
from tf_introvnmt.data.back_translations import (
    Monolingual,
    back_translations_in,
    check_is_target_text,
    check_monolingual,
    monolingual_lines,
    with_back_translations,
)
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.mistakes import seem_like_sources
from tf_introvnmt.data.synthetic_pairs import SyntheticPair

SPLITS = Splits(Corpus(["a"], ["A"]), Corpus(["dev"], ["Im Dev"]), Corpus(["test"], ["Im Test"]))
TEXT = Monolingual(3, "checksum")


def config_with(path, lines):
    settings = {"data.monolingual": write_lines(path, lines), "text.max_length": 4}
    return load_config("demo", settings)


def rows(*qualities):
    return [SyntheticPair(f"x\t{each}", f'"ü{each}', each) for each in qualities]


def test_held_out_references_are_not_trained_on(tmp_path):
    synthetic = back_translations_in(tmp_path, TEXT)
    synthetic.append([SyntheticPair("x", y, 1) for y in ("im  dev", "Neu", "Im Test")], 0)
    assert list(with_back_translations(SPLITS, synthetic, 0).pairs()) == [("a", "A"), ("x", "Neu")]


def test_lines_that_cannot_be_trained_on_are_left_out(tmp_path):
    lines = [" Eins ", "", "viel zu viele Wörter hier", "Zwei"]
    config = config_with(tmp_path / "mono.de", lines)
    assert list(monolingual_lines(config)) == ["Eins", "Zwei"]
    assert check_monolingual(config).line_count == 2


def test_text_that_cannot_be_used_is_refused_before_any_training(tmp_path):
    with pytest.raises(UserError, match="nothing to back-translate"):
        check_monolingual(config_with(tmp_path / "mono.de", ["", " "]))
    for name, message in ("-", "cannot be a pipe"), (str(tmp_path / "absent"), "Cannot read"):
        with pytest.raises(UserError, match=message):
            check_monolingual(load_config("demo", {"data.monolingual": name}))


@pytest.mark.parametrize(
    ("line", "message"),
    [("{source}", "spelled like the corpus's sources"), ("{source}\t{target}", "to be a table")],
)
def test_text_that_is_not_the_target_side_is_refused(line, message, tmp_path):
    train, dev, _ = demo_splits(train=100, held_out=30)
    lines = [line.format(source=source, target=target) for source, target in dev.pairs()]
    config = load_config("demo", {"data.monolingual": write_lines(tmp_path / "mono", lines)})
    with pytest.raises(UserError, match=message):
        check_is_target_text(config, train)


def test_text_is_taken_for_sources_only_where_spelling_shows_it():
    train, dev, _ = demo_splits(train=100, held_out=30)
    pairs = list(train.pairs())
    paraphrases = list(zip(train.sources, train.sources[1:], strict=False))
    assert seem_like_sources(dev.sources, pairs)
    assert not seem_like_sources(dev.targets, pairs)
    assert not seem_like_sources(["Собака видит кошку."], pairs)
    assert not seem_like_sources(dev.sources, paraphrases)


def test_half_a_chunk_from_a_killed_run_is_cut_off(tmp_path):
    first = back_translations_in(tmp_path, TEXT)
    first.append(rows(0.9), run_seconds=7)
    with first.path.open("a") as file:
        file.write('{"source": "cut sho')

    resumed = back_translations_in(tmp_path, TEXT)
    assert (resumed.progress.lines, resumed.progress.run_seconds) == (1, 7)
    resumed.append(rows(0.4, None), run_seconds=9)
    resumed.finish()
    assert list(resumed.sound_pairs(0.5)) == [row[:2] for row in rows(0.9, None)]
    assert back_translations_in(tmp_path, TEXT).progress.finished


def test_other_text_or_a_shortened_file_is_refused(tmp_path):
    synthetic = back_translations_in(tmp_path, TEXT)
    synthetic.append(rows(0.9), 0)
    with pytest.raises(UserError, match="monolingual text has changed"):
        back_translations_in(tmp_path, TEXT._replace(checksum="another"))
    with pytest.raises(UserError, match=r"progress\.json is missing or damaged"):
        synthetic.check_finished()
    synthetic.path.write_text("{}")
    with pytest.raises(UserError, match=r"pairs\.jsonl is missing or damaged"):
        back_translations_in(tmp_path, TEXT)


@pytest.mark.parametrize(("sound", "copies"), [(0, 1), (2, 1), (6, 3), (100, 16)])
def test_real_pairs_are_repeated_to_stay_a_third_of_the_corpus(sound, copies, tmp_path, capsys):
    synthetic = back_translations_in(tmp_path, TEXT)
    synthetic.append(rows(0.1, *[0.8] * sound), 0)
    corpus = with_back_translations(SPLITS, synthetic, threshold=0.5)
    assert list(corpus.pairs()) == [("a", "A")] * copies + [rows(0.8)[0][:2]] * sound
    assert ("is in the target language" in capsys.readouterr().err) == (sound == 0)
