"""The Markdown tables in which the experiments print their results."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

SCORE_TITLES = "Dev BLEU", "Test BLEU", "Test chrF"


def table_header(first_title: str, number_titles: Collection[str]) -> str:
    """Gives the two lines that begin a table. Its columns of numbers are aligned to the right."""
    alignments = "|---|" + "---:|" * len(number_titles)
    return f"{table_row(first_title, number_titles)}\n{alignments}"


def table_row(name: str, cells: Iterable[str]) -> str:
    return f"| {name} | {' | '.join(cells)} |"


def score_cells(results: Mapping[str, Any]) -> list[str]:
    """The cells under `SCORE_TITLES`, from what `train` gives."""
    dev, test = results["scores"]["dev"], results["scores"]["test"]
    return [f"{each['score']:.2f}" for each in (dev["BLEU"], test["BLEU"], test["chrF"])]
