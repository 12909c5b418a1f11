"""Lists of strings in and out of an inference graph, whether it is built or loaded."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.inference import checks
from tf_introvnmt.inference.details import Details, explain
from tf_introvnmt.inference.request_batches import batches, side_by_side, stack_padded
from tf_introvnmt.search.mbr import consensus
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.cleaning import clean_line

DEFAULT_BATCH_SIZE = 64
DEFAULT_SEED = 1


class _TextAndScore(NamedTuple):
    text: str
    score: float  # log-probability / tokens ** length_penalty


class Hypothesis(_TextAndScore):
    """Unpacks as (text, score)."""

    details: Details | None = None  # if they were asked for


class PairScore(NamedTuple):
    """`kl` and `quality` are None for a model without a latent variable."""

    log_prob: float
    tokens: int
    kl: float | None = None
    quality: float | None = None


class Translator:
    """A loaded model. Get one from `tf_introvnmt.load`, and keep it: loading takes seconds.

    A z is an array [L, Z] in the prior's units: 0 is the prior's mean, and 1 is one of its standard
    deviations. It has a row for the sentence and one for each target token, where the model has
    such a latent. Tokens past the last row take the prior's mean.
    """

    def __init__(self, graph: Any, manifest: Manifest) -> None:
        self._graph, self._manifest = graph, manifest

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        z: Iterable[Any] | None = None,
    ) -> list[str]:
        """One translation for each sentence. A `beam_size` of 1 is greedy; None is the model's."""
        found = self.n_best(sentences, 1, beam_size=beam_size, batch_size=batch_size, z=z)
        return [best.text for (best,) in found]

    def n_best(
        self,
        sentences: Iterable[str],
        n: int,
        *,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        z: Iterable[Any] | None = None,
        details: bool = False,
    ) -> list[list[Hypothesis]]:
        """The `n` best hypotheses for each sentence, best first. `z` holds one for each."""
        checks.check_search_sizes(n, beam_size, batch_size)
        lines = checks.checked_lines(sentences)
        given = None if z is None else checks.checked_z(z, len(lines), self._manifest)
        return self._decode(lines, n, beam_size, batch_size, details, z=given)

    def sample(
        self,
        sentences: Iterable[str],
        n: int,
        *,
        seed: int = DEFAULT_SEED,
        spread: float = 1.0,
        temperature: float | None = None,
        mbr: bool = False,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        details: bool = False,
    ) -> list[list[Hypothesis]]:
        """`n` samples for each sentence, which depend on nothing but it and these arguments.

        Args:
            spread: Each sample draws z from the prior, with its standard deviation times this.
            temperature: At 0 the words are searched for; above it they are drawn as well. None
                means 0 for a model with a z, and 1 for a model without.
            mbr: Gives only the sample that agrees best with all `n`, by chrF.
        """
        checks.check_search_sizes(1, beam_size, batch_size)
        checks.check_sampling(n, seed, spread, temperature)
        self._function("decode")
        lines = checks.checked_lines(sentences)
        checks.check_can_vary(self._manifest, spread, temperature)
        if temperature is None:
            temperature = 0 if self._manifest.parts.has_z else 1
        repeated, seeds = [line for line in lines for _ in range(n)], _seeds(seed, n) * len(lines)
        draw: dict[str, Any] = {"seeds": seeds, "spread": spread, "temperature": temperature}
        found = self._decode(repeated, 1, beam_size, batch_size, details, **draw)
        return grouped_samples(found, n, mbr)

    def infer(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[np.ndarray]:
        """The z of each pair: its posterior's mean."""
        checks.check_can_infer(self._manifest)
        pairs = reconstructions(self, sources, targets, batch_size, seed=0, spread=0)
        return [pair["mean"] for pair in pairs]

    def interpolate(
        self, sentence: str, start: Any, end: Any, steps: int = 5, *, beam_size: int | None = None
    ) -> list[str]:
        """Translations with `steps` evenly spaced z, from `start` to `end` inclusive."""
        checks.check_range("steps", steps, 2, checks.MAX_SAMPLES)
        ends = stack_padded(checks.checked_z([start, end], 2, self._manifest))
        z = np.linspace(ends[0], ends[1], steps)
        return self.translate([sentence] * steps, beam_size=beam_size, z=z)

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[PairScore]:
        """How well each target translates its source, in the model's judgement.

        A pair of several sentences gets the sums of their scores, and their lowest `quality`.
        """
        checks.check_search_sizes(1, None, batch_size)
        x, y = checks.checked_pairs(sources, targets)
        checks.check_all_fit(within_limit(self, x, y))
        results: dict[int, PairScore] = {}

        def score(rows: list[int]) -> None:
            found = self._graph.score([x[i] for i in rows], [y[i] for i in rows])
            columns = {k: x.numpy().tolist() for k, x in found.items() if k in PairScore._fields}
            for i, row in enumerate(rows):
                results[row] = PairScore(**{name: column[i] for name, column in columns.items()})

        side_by_side(score, batches(batch_size, x, y))
        return [results[row] for row in range(len(x))]

    def _decode(
        self,
        lines: list[str],
        n: int,
        beam_size: int | None,
        batch_size: int,
        details: bool,
        z: Sequence[np.ndarray] | None = None,
        seeds: Sequence[int] | None = None,
        spread: float = 0,
        temperature: float = 0,
    ) -> list[list[Hypothesis]]:
        search, no_z = self._manifest.search, np.zeros([0, self._manifest.model.latent_size], "f")
        options = beam_size or max(n, search.beam_size), search.length_penalty
        results: list[list[Hypothesis]] = [[] for _ in lines]

        def decode(rows: list[int]) -> None:
            text = [lines[i] for i in rows]
            draw = (
                stack_padded([z[i] if z else no_z for i in rows]),
                np.array([seeds[i] if seeds else 0 for i in rows], np.int64),
                float(spread),
            )
            if z or seeds or details:
                found = self._function("decode")(text, *draw, float(temperature), *options)
            else:  # all that an export of format 1 has
                found = self._graph.search(text, *options)
            texts, scores = (found[k].numpy()[:, :n].tolist() for k in ("translations", "scores"))
            for row, *hypotheses in zip(rows, texts, scores, strict=True):
                results[row] = [Hypothesis(t.decode(), s) for t, s in zip(*hypotheses, strict=True)]
            if details:
                for row, explained in zip(rows, explain(self._graph, found, *draw, n), strict=True):
                    for hypothesis, each in zip(results[row], explained, strict=True):
                        hypothesis.details = each

        side_by_side(decode, batches(batch_size, lines))
        return results

    def _function(self, name: str) -> Any:
        if not hasattr(self._graph, name):
            raise checks.export_too_old()
        return getattr(self._graph, name)


def reconstructions(
    translator: Translator,
    sources: Iterable[str],
    targets: Iterable[str],
    batch_size: int,
    seed: int,
    spread: float = 1,
) -> list[dict[str, np.ndarray]]:
    """For each pair, its row of the graph's `reconstruct`, without padding."""
    checks.check_search_sizes(1, None, batch_size)
    checks.check_has_z(translator._manifest)
    reconstruct = translator._function("reconstruct")
    x, y = checks.checked_pairs(sources, targets)
    checks.check_all_fit(within_limit(translator, x, y, "row"))
    results = {}

    def infer(rows: list[int]) -> None:
        seeds = np.full(len(rows), seed, np.int64)
        found = reconstruct([x[i] for i in rows], [y[i] for i in rows], seeds, float(spread))
        arrays = {name: tensor.numpy() for name, tensor in found.items()}
        for i, (row, count) in enumerate(zip(rows, arrays["latents"], strict=True)):
            results[row] = {k: a[i, :count] if a.ndim == 3 else a[i] for k, a in arrays.items()}

    side_by_side(infer, batches(batch_size, x, y))
    return [results[row] for row in range(len(x))]


def qualities(
    translator: Translator, sources: list[str], found: list[list[Hypothesis]], batch_size: int
) -> list[list[float | None]]:
    """Of each hypothesis for each source. A blank line, or one too long to score, has None."""
    pairs = [[(x, y.text) for y in row] for x, row in zip(sources, found, strict=True)]
    distinct = [pair for pair in dict.fromkeys(itertools.chain(*pairs)) if clean_line(pair[0])]
    scores = scores_within_limit(translator, distinct, batch_size)
    known = {pair: score and score.quality for pair, score in zip(distinct, scores, strict=True)}
    return [[known.get(pair) for pair in row] for row in pairs]


def scores_within_limit(
    translator: Translator, pairs: Sequence[tuple[str, str]], batch_size: int = DEFAULT_BATCH_SIZE
) -> list[PairScore | None]:
    """As `Translator.score`, with None in place of an error for a pair that is too long."""
    sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
    fits = within_limit(translator, sources, targets)
    fit_sides = (itertools.compress(side, fits) for side in (sources, targets))
    scores = iter(translator.score(*fit_sides, batch_size=batch_size))
    return [next(scores) if is_fit else None for is_fit in fits]


def within_limit(
    translator: Translator,
    sources: Sequence[str],
    targets: Sequence[str],
    unit: Literal["sentence", "row"] = "sentence",
) -> list[bool]:
    """Whether each pair has few enough pieces, in the `unit` that the model will take at once."""
    fits = []
    for source, target in zip(sources, targets, strict=True):
        if max(len(source), len(target)) > MAX_LINE_CHARACTERS:
            fits.append(False)
        elif checks.is_surely_short(source) and checks.is_surely_short(target):
            fits.append(True)
        else:
            (pieces,) = translator._graph.count_pieces([source], [target])[unit]
            fits.append(int(pieces) <= checks.MAX_SCORED_PIECES)
    return fits


def grouped_samples(rows: list[list[Hypothesis]], n: int, mbr: bool) -> list[list[Hypothesis]]:
    """From a row for each sample to one for each sentence: its `n` samples, or their consensus."""
    samples = [[each for (each,) in rows[i : i + n]] for i in range(0, len(rows), n)]
    if mbr:
        return [[group[consensus([each.text for each in group])]] for group in samples]
    return samples


def _seeds(seed: int, n: int) -> list[int]:
    """No two seeds share a sample, and asking for more samples keeps the first ones."""
    return [int(seed) * checks.MAX_SAMPLES + i for i in range(n)]
