"""Lists of strings in and out of an inference graph, whether it is built or loaded."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tf_introvnmt.config import MAX_BEAM_SIZE
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.manifest import Manifest

DEFAULT_BATCH_SIZE = 128
MAX_SCORED_CHARACTERS = 10_000  # a pair is scored whole, in time that grows with its square
CHARACTERS_A_ROW = 200  # a batch of longer lines has fewer rows, to bound its memory


class Hypothesis(NamedTuple):
    text: str
    score: float  # log-probability / tokens ** length_penalty


class PairScore(NamedTuple):
    """`kl` and `quality` are None for a model without a latent variable."""

    log_prob: float
    tokens: int
    kl: float | None = None
    quality: float | None = None


class Translator:
    """A loaded model. Get one from `tf_introvnmt.load`, and keep it: loading takes seconds."""

    def __init__(self, graph: Any, manifest: Manifest) -> None:
        self._graph, self._manifest = graph, manifest

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[str]:
        """One translation for each sentence. A `beam_size` of 1 is greedy; None is the model's."""
        found = self.n_best(sentences, 1, beam_size=beam_size, batch_size=batch_size)
        return [best.text for (best,) in found]

    def n_best(
        self,
        sentences: Iterable[str],
        n: int,
        *,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[list[Hypothesis]]:
        """The `n` best hypotheses for each sentence, best first."""
        search = self._manifest.search
        check_search_sizes(n, beam_size, batch_size)
        beam_size = beam_size or max(n, search.beam_size)
        lines = _checked(sentences, MAX_LINE_CHARACTERS)
        results: list[list[Hypothesis]] = [[] for _ in lines]
        for rows in _batches([len(line) for line in lines], batch_size):
            found = self._graph.search([lines[i] for i in rows], beam_size, search.length_penalty)
            texts, scores = (
                found[key].numpy()[:, :n].tolist() for key in ("translations", "scores")
            )
            for row, *hypotheses in zip(rows, texts, scores, strict=True):
                results[row] = [Hypothesis(t.decode(), s) for t, s in zip(*hypotheses, strict=True)]
        return results

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[PairScore]:
        """How well each target translates its source, in the model's judgement."""
        check_search_sizes(1, None, batch_size)
        x, y = _checked(sources, MAX_SCORED_CHARACTERS), _checked(targets, MAX_SCORED_CHARACTERS)
        if len(x) != len(y):
            raise UserError(f"Got {len(x)} sources and {len(y)} targets. Give as many of each.")
        results: dict[int, PairScore] = {}
        for rows in _batches(list(map(max, map(len, x), map(len, y))), batch_size):
            found = self._graph.score([x[i] for i in rows], [y[i] for i in rows])
            columns = {name: column.numpy().tolist() for name, column in found.items()}
            for i, row in enumerate(rows):
                results[row] = PairScore(**{name: column[i] for name, column in columns.items()})
        return [results[row] for row in range(len(x))]


def check_search_sizes(n_best: int, beam_size: int | None, batch_size: int) -> None:
    for name, size in ("n_best", n_best), ("beam_size", beam_size):
        if size is not None and not 1 <= size <= MAX_BEAM_SIZE:
            raise UserError(f"{name} is {size}. Give a number from 1 to {MAX_BEAM_SIZE}.")
    if beam_size is not None and n_best > beam_size:
        raise UserError(f"A beam of {beam_size} cannot give the {n_best} best. Raise beam_size.")
    if batch_size < 1:
        raise UserError(f"batch_size is {batch_size}. Give 1 or more.")


def _checked(sentences: Iterable[str], limit: int) -> list[str]:
    """The sentences, with '?' for any lone surrogate, which no tensor can hold."""
    if isinstance(sentences, str):
        raise UserError("Got one string where a list of them is expected. Write [sentence].")
    lines = list(sentences)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise UserError(f"Sentence {number} is a {type(line).__name__}. Give strings only.")
        if len(line) > limit:
            raise UserError(f"Sentence {number} is over {limit:,} characters. Split it first.")
    return [line.encode(errors="replace").decode() for line in lines]


def _batches(lengths: list[int], batch_size: int) -> Iterator[list[int]]:
    """Groups the indices of lines of like length, so that little of a batch is padding."""
    rows: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(rows) + 1) * max(lengths[row], CHARACTERS_A_ROW)
        if rows and padded > batch_size * CHARACTERS_A_ROW:
            yield rows
            rows = []
        rows.append(row)
    if rows:
        yield rows
