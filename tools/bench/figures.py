"""Figures that several benchmarks report."""

import resource
import statistics
import sys
from collections.abc import Sequence


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "min": min(values), "max": max(values)}


def length_ratio(translations: Sequence[str], references: Sequence[str]) -> float:
    """Compares their numbers of words, to show that a search wrote outputs of a real length."""
    translated_words = sum(len(line.split()) for line in translations)
    reference_words = sum(len(line.split()) for line in references)
    return translated_words / reference_words


def peak_gigabytes(usage: resource.struct_rusage) -> float:
    """Gives the most memory that the process with this `usage` has held."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * bytes_per_unit / 1e9
