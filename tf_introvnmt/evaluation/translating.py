"""Running a model over a held-out set with little waste."""

from collections.abc import Sequence

from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE, Translator

MIN_BATCHES = 6
MIN_BATCH_SIZE = 8


def translate_held_out(
    translator: Translator,
    sources: Sequence[str],
    beam_size: int | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> list[str]:
    """Gives what `translator.translate` gives, in batches that suit the size of the set."""
    batch_size = batch_size_for(len(set(sources)), batch_size)
    return translator.translate(sources, beam_size=beam_size, batch_size=batch_size)


def batch_size_for(rows: int, most: int = DEFAULT_BATCH_SIZE) -> int:
    """A small set goes in several batches too, or its longest row would pad all the others."""
    return min(max(rows // MIN_BATCHES, MIN_BATCH_SIZE), most)
