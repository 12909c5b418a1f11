"""`train --config=demo --system=NAME`, on the synthetic grammar and on a corpus of one's own."""

import json
import random

import pytest

from tests.helpers import write_lines
from tf_introvnmt.cli.main import run
from tf_introvnmt.config.systems import SYSTEMS

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.parametrize("system", SYSTEMS)]

DIGITS = dict(
    zip(
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"],
        ["zéro", "un", "deux", "trois", "quatre", "cinq", "six", "sept", "huit", "neuf"],
        strict=True,
    )
)


def bleu(system, folder, *flags):
    """Every stage takes the preset's steps, so the machine's speed decides nothing."""
    flags = f"--system={system}", f"--run_dir={folder}", *flags
    assert run(["train", "--config=demo", *flags]) == 0
    return json.loads((folder / "results.json").read_bytes())["scores"]["dev"]["BLEU"]["score"]


def test_it_learns_the_grammar(system, tmp_path):
    assert bleu(system, tmp_path) > 75  # du or Sie must be guessed, so 100 is out of reach


def test_it_learns_to_read_digits_backwards_in_french(system, tmp_path):
    rng = random.Random(0)
    numbers = [rng.choices(list(DIGITS), k=rng.randint(3, 6)) for _ in range(2000)]
    rows = [f"{' '.join(x)}\t{' '.join(DIGITS[word] for word in x[::-1])}" for x in numbers]
    corpus = write_lines(tmp_path / "digits.tsv", rows)
    assert bleu(system, tmp_path / "run", f"--corpus={corpus}") > 90
