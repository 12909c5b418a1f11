"""A translator for documents, which lets other requests use the model between its batches."""

import functools
from collections.abc import Callable, Iterable, Sequence

from werkzeug.exceptions import RequestEntityTooLarge

from tf_introvnmt.inference.request_batches import CHARACTERS_PER_ROW, batches
from tf_introvnmt.inference.translator import Hypothesis, Translator
from tf_introvnmt.serving.preview.lanes import Result, TakeTurn
from tf_introvnmt.serving.preview.prediction import SLICE_BYTES
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES

ROWS_PER_CALL = SLICE_BYTES // CHARACTERS_PER_ROW  # a batch of longer rows has fewer


class TranslatorInTurns:
    """What `translate_content` needs of a `Translator`, with one small batch per turn in a lane.

    The lane decides the size of a batch, so `batch_size` is ignored.
    """

    def __init__(self, translator: Translator, take_turn: TakeTurn) -> None:
        self.manifest = translator.manifest
        self._translator = translator
        self._take_turn = take_turn

    def n_best(
        self, sentences: Iterable[str], n: int, *, batch_size: int
    ) -> list[list[Hypothesis]]:
        texts = list(sentences)
        _check_lengths(texts)

        def search(rows: list[int]) -> list[list[Hypothesis]]:
            return self._translator.n_best([texts[row] for row in rows], n)

        return self._in_turns(search, texts)

    def qualities(
        self, sources: Iterable[str], hypotheses: Sequence[Sequence[Hypothesis]], *, batch_size: int
    ) -> list[list[float | None]]:
        texts = list(sources)

        def judge(rows: list[int]) -> list[list[float | None]]:
            batch = [texts[row] for row in rows]
            return self._translator.qualities(batch, [hypotheses[row] for row in rows])

        return self._in_turns(judge, texts)

    def _in_turns(
        self, work: Callable[[list[int]], list[Result]], texts: list[str]
    ) -> list[Result]:
        """Gives the result for each of the `texts`. `work` gets the numbers of a batch's rows."""
        results: dict[int, Result] = {}
        for rows in batches(ROWS_PER_CALL, texts):
            found = self._take_turn(functools.partial(work, rows))
            results.update(zip(rows, found, strict=True))
        return [results[row] for row in range(len(texts))]


def _check_lengths(texts: list[str]) -> None:
    """One text is one call of the model, which cannot be interrupted and holds up its lane."""
    for text in texts:
        if len(text.encode(errors="replace")) > MAX_ROW_BYTES:
            raise RequestEntityTooLarge(
                f"The text that begins {text[:40]!r} is over {MAX_ROW_BYTES:,} bytes. "
                "Split it, or use 'introvnmt translate --input'."
            )
