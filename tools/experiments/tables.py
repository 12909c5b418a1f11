"""The Markdown tables in which the experiments print their results."""

from collections.abc import Collection, Iterable


def table_header(first_title: str, number_titles: Collection[str]) -> str:
    """Gives the two lines that begin a table. Its columns of numbers are aligned to the right."""
    alignments = "|---|" + "---:|" * len(number_titles)
    return f"{table_row(first_title, number_titles)}\n{alignments}"


def table_row(name: str, cells: Iterable[str]) -> str:
    return f"| {name} | {' | '.join(cells)} |"
