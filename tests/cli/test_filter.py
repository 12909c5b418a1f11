"""`filter` with a stand-in for the model, which trusts the targets that hold no question mark."""

import gzip

import pytest

from tests.conftest import unpack_stored_run
from tests.data.corpus_files import saved
from tf_introvnmt import api
from tf_introvnmt.cli.main import run
from tf_introvnmt.quality.pair_score import PairScore

ROWS = [
    "url\ten\tde\n",
    "https://example.org/1\tThe  dog sleeps.\tDer Hund schläft.\n",
    "https://example.org/2\tYou love them.\tWer ruft?\n",
    "https://example.org/3\t10\xa0 000 birds\t10\u202f000 Vögel\n",
]
KEPT = "".join(ROWS[:2] + ROWS[3:])


class Judge:
    def score(self, sources, targets):
        return [PairScore(-1, 1, 0, float("?" not in target)) for target in targets]

    def try_scoring(self, pairs, batch_size):
        return self.score([source for source, _ in pairs], [target for _, target in pairs])


@pytest.fixture
def command(stored_run, monkeypatch):
    monkeypatch.setattr(api, "load", lambda *_: Judge())
    return lambda *flags: run(["filter", f"--model={stored_run}", *flags])


@pytest.mark.parametrize("choice", ["--keep=0.67", "--threshold=0.5"])
def test_the_kept_rows_are_written_as_they_were(choice, command, tmp_path):
    corpus, output = saved(tmp_path / "a.tsv", "".join(ROWS)), tmp_path / "b.tsv.gz"
    assert command(f"--corpus={corpus}", choice, f"--output={output}") == 0
    assert gzip.decompress(output.read_bytes()).decode() == KEPT


def test_two_files_become_rows_with_their_text_unchanged(command, tmp_path, capsys):
    source = saved(tmp_path / "en", "a  b\xa0\nc\nd\te\n")
    target = saved(tmp_path / "de", "A\u0308\nC?\nD\n")
    assert command(f"--source={source}", f"--target={target}", "--threshold=0.5") == 0
    assert capsys.readouterr().out == "a  b\xa0\tA\u0308\nd e\tD\n"


@pytest.mark.parametrize(
    ("name", "message"), [("a.tsv", "same file as"), ("b.csv", "cannot be written as a .csv")]
)
def test_a_wrong_output_is_refused(name, message, command, tmp_path, capsys):
    corpus = saved(tmp_path / "a.tsv", "".join(ROWS))
    assert command(f"--corpus={corpus}", "--keep=0.5", f"--output={tmp_path / name}") == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [corpus]
    assert corpus.read_text("utf-8") == "".join(ROWS)


def test_not_even_the_header_is_written_if_no_row_is_kept(command, tmp_path, capsys):
    corpus = saved(tmp_path / "a.tsv", ROWS[0] + ROWS[2])
    assert command(f"--corpus={corpus}", "--threshold=0.5") == 1
    assert not capsys.readouterr().out


def test_one_file_given_for_both_sides_gets_a_warning(command, tmp_path, capsys):
    text = saved(tmp_path / "en", "The dog sleeps.\nThe cat eats.\n")
    assert command(f"--source={text}", f"--target={text}", "--keep=1") == 0
    assert "are the same text" in capsys.readouterr().err


def test_a_threshold_gets_a_warning_only_without_a_calibration(command, tmp_path, capsys):
    flags = f"--corpus={saved(tmp_path / 'a.tsv', ''.join(ROWS))}", "--threshold=0.5"
    assert command(*flags) == 0
    assert "Warning" not in capsys.readouterr().err
    assert run(["filter", f"--model={unpack_stored_run(tmp_path, 1)}", *flags]) == 0
    assert "Warning: This model has no calibrated quality" in capsys.readouterr().err
