import re
import subprocess
import sys

from tests.helpers import write_lines
from tf_introvnmt.cli.main import run

ROWS = ["a b\tx", "a  b\tx", "a b\ty", "same\tsame", "\u200b\tz", f"{'long ' * 30}\tshort"]
KEPT = ["a b\tx", "a b\tx", "a b\ty", "same\tsame", f"{'long ' * 29}long\tshort"]


def test_it_counts_what_training_would_see_and_writes_it(tmp_path, capsys):
    train, dev = (
        write_lines(tmp_path / "a.tsv", ROWS),
        write_lines(tmp_path / "b", ["a b\tw", "c\tv"]),
    )
    assert (
        run(["data", f"--corpus={train}", f"--dev_corpus={dev}", f"--output={tmp_path / 'o'}"]) == 0
    )
    report = re.sub(" +", " ", capsys.readouterr().out).splitlines()
    assert report[0] == "Kept 5 of 6 pairs; dropped 1 with an empty side."
    assert {
        "Distinct sources 3",
        "Duplicates of an earlier pair 1",
        "Target equal to the source 1",
        "Sides of very unequal length 1",
        "Dev sources also in training 1",
        "21-30 1 ##### 0",
        "source a b",
    } < set(report)
    assert (tmp_path / "o").read_text().splitlines() == KEPT


def test_with_a_config_it_applies_the_limits_without_tensorflow(tmp_path):
    program = """
import sys
from tf_introvnmt.cli.main import run
assert run(["data", "--corpus=-", "--output=-", "--config=demo", *sys.argv[1:]]) == 0
assert "tensorflow" not in sys.modules
"""
    flags = "--set=text.max_length=20", f"--dev_corpus={write_lines(tmp_path / 'dev', ROWS)}"
    command = [sys.executable, "-c", program, *flags]
    done = subprocess.run(command, input="\n".join(ROWS), capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout.splitlines()) == (0, KEPT[:-1])
    assert "1 with an empty side and 1 over text.max_length=20 pieces" in done.stderr


def test_it_does_not_write_over_a_file_that_it_reads(tmp_path, capsys):
    train, dev = write_lines(tmp_path / "a.tsv", ROWS), write_lines(tmp_path / "b.tsv", ROWS)
    assert run(["data", f"--corpus={train}", f"--dev_corpus={dev}", f"--output={dev}"]) == 1
    assert "same file as" in capsys.readouterr().err
    assert (tmp_path / "b.tsv").read_text("utf-8").splitlines() == ROWS


def test_it_warns_of_a_dev_set_that_is_trained_on(tmp_path, capsys):
    train = write_lines(tmp_path / "a.tsv", ROWS)
    assert run(["data", f"--corpus={train}", f"--dev_corpus={train}"]) == 0
    assert "The dev set is in the training set" in capsys.readouterr().err
