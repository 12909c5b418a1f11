"""Lists of strings in and out of an inference graph, whether it is built or loaded."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.inference import checks
from tf_introvnmt.inference.details import Details, explain
from tf_introvnmt.inference.interface import Graph
from tf_introvnmt.inference.request_batches import in_batches, stack_padded
from tf_introvnmt.quality.pair_score import PairScore
from tf_introvnmt.search.mbr import consensus
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.cleaning import clean_line

DEFAULT_BATCH_SIZE = 64
DEFAULT_SEED = 1


class _TextAndScore(NamedTuple):
    text: str
    score: float


class Hypothesis(_TextAndScore):
    """One translation. It is the pair (text, score).

    Attributes:
        text: The translation.
        score: Its log-probability, divided by its tokens to the power of the length penalty.
        details: Its `Details` if they were asked for, and otherwise None.
    """

    details: Details | None = None


class Translator:
    """A loaded model. Get one from `tf_introvnmt.load`, and keep it: loading takes seconds.

    A z is an array [L, Z] in the prior's units: 0 is the prior's mean, and 1 is one of its standard
    deviations. It has a row for the sentence and one for each target token, where the model has
    such a latent. Tokens past the last row take the prior's mean.

    Attributes:
        manifest: The contents of the model's model.json, such as its `system`.
    """

    def __init__(self, graph: Graph, manifest: Manifest) -> None:
        self._graph = graph
        self.manifest = manifest

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        z: Iterable[Any] | None = None,
    ) -> list[str]:
        """One translation for each of the `sentences`.

        Args:
            sentences: Raw text. A row may hold several sentences and lines.
            beam_size: 1 is greedy search, and None is the model's own beam.
            batch_size: How many rows the model takes at once. It does not change the results.
            z: One z for each row, such as `infer` gives. By default it is the prior's mean.
        """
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
        """The `n` best hypotheses for each of the `sentences`, best first.

        With `details`, each has its tokens, their log-probabilities and the attention. The other
        arguments are those of `translate`.
        """
        checks.check_search_sizes(n, beam_size, batch_size)
        lines = checks.checked_lines(sentences)
        given = None if z is None else checks.checked_z(z, len(lines), self.manifest)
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
        """`n` samples for each of the `sentences`. The other arguments are those of `n_best`.

        Args:
            seed: A sentence's samples depend on nothing but it, this seed and the arguments below.
            spread: Each sample draws z from the prior, with its standard deviation times this.
            temperature: At 0 the words are searched for; above it they are drawn as well. None
                means 0 for a model with a z, and 1 for a model without.
            mbr: Gives only the sample that agrees best with all `n`, by chrF.
        """
        checks.check_search_sizes(1, beam_size, batch_size)
        checks.check_sampling(n, seed, spread, temperature)
        checks.check_offers(self.manifest, "decode")
        lines = checks.checked_lines(sentences)
        checks.check_can_vary(self.manifest, spread, temperature)
        if temperature is None:
            temperature = 0 if self.manifest.parts.has_z else 1
        found = self._decode(
            [line for line in lines for _ in range(n)],
            1,
            beam_size,
            batch_size,
            details,
            seeds=_seeds(seed, n) * len(lines),
            spread=spread,
            temperature=temperature,
        )
        return grouped_samples(found, n, mbr)

    def infer(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[np.ndarray]:
        """The z of each pair: the mean of its posterior."""
        checks.check_can_infer(self.manifest)
        pairs = self.reconstruct(sources, targets, seed=0, spread=0, batch_size=batch_size)
        return [pair["mean"] for pair in pairs]

    def interpolate(
        self, sentence: str, start: Any, end: Any, steps: int = 5, *, beam_size: int | None = None
    ) -> list[str]:
        """Translations of `sentence` with `steps` evenly spaced z, from `start` to `end`."""
        checks.check_range("steps", steps, 2, checks.MAX_SAMPLES)
        first, last = stack_padded(checks.checked_z([start, end], 2, self.manifest))
        z = np.linspace(first, last, steps)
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
        checks.check_all_fit(self._within_limit(x, y))
        return self._score(x, y, batch_size)

    def try_scoring(
        self, pairs: Sequence[tuple[str, str]], *, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> list[PairScore | None]:
        """As `score` for (source, target) `pairs`, but a pair that is too long gets None."""
        checks.check_search_sizes(1, None, batch_size)
        sources = [source for source, _ in pairs]
        targets = [target for _, target in pairs]
        fits = self._within_limit(sources, targets)
        x, y = checks.checked_pairs(
            itertools.compress(sources, fits), itertools.compress(targets, fits)
        )
        scores = iter(self._score(x, y, batch_size))
        return [next(scores) if is_fit else None for is_fit in fits]

    def qualities(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[Sequence[Hypothesis]],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[list[float | None]]:
        """The `quality` of each hypothesis that `n_best` or `sample` gave for the `sources`.

        It is None for a blank source, for a pair that is too long, and in a model without z.
        """
        rows = [[(x, y.text) for y in row] for x, row in zip(sources, hypotheses, strict=True)]
        distinct = [pair for pair in dict.fromkeys(itertools.chain(*rows)) if clean_line(pair[0])]
        scores = self.try_scoring(distinct, batch_size=batch_size)
        known = {pair: score.quality for pair, score in zip(distinct, scores, strict=True) if score}
        return [[known.get(pair) for pair in row] for row in rows]

    def reconstruct(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        seed: int = DEFAULT_SEED,
        spread: float = 1.0,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[dict[str, np.ndarray]]:
        """Draws each pair's z from its posterior, as training does, and measures the result.

        Returns:
            For each pair, its `kl`, its importance `log_weight`, its number of `tokens`, and the
            posterior's `mean` and `stddev` [L, Z] in the prior's units.
        """
        checks.check_search_sizes(1, None, batch_size)
        checks.check_has_z(self.manifest)
        checks.check_offers(self.manifest, "reconstruct")
        x, y = checks.checked_pairs(sources, targets)
        checks.check_all_fit(self._within_limit(x, y, "row"))

        def reconstruct_batch(rows: list[int]) -> list[dict[str, np.ndarray]]:
            found = self._graph.reconstruct(
                source=[x[row] for row in rows],
                target=[y[row] for row in rows],
                seeds=np.full(len(rows), seed, np.int64),
                spread=float(spread),
            )
            arrays = {name: tensor.numpy() for name, tensor in found.items()}
            return [_unpadded_row(arrays, i) for i in range(len(rows))]

        return in_batches(reconstruct_batch, batch_size, x, y)

    def _score(self, sources: list[str], targets: list[str], batch_size: int) -> list[PairScore]:
        def score_batch(rows: list[int]) -> list[PairScore]:
            found = self._graph.score(
                source=[sources[row] for row in rows], target=[targets[row] for row in rows]
            )
            columns = [found[name].numpy().tolist() for name in PairScore._fields if name in found]
            return [PairScore(*values) for values in zip(*columns, strict=True)]

        return in_batches(score_batch, batch_size, sources, targets)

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
        search = self.manifest.search
        beam: dict[str, Any] = {
            "beam_size": beam_size or max(n, search.beam_size),
            "length_penalty": search.length_penalty,
        }
        is_plain_search = not (z or seeds or details)
        if not is_plain_search:
            checks.check_offers(self.manifest, "decode")
        priors_mean = np.zeros([0, self.manifest.model.latent_size], np.float32)

        def decode_batch(rows: list[int]) -> list[list[Hypothesis]]:
            text = [lines[row] for row in rows]
            if is_plain_search:
                return _hypotheses(self._graph.search(text=text, **beam), n)
            draw: dict[str, Any] = {
                "z": stack_padded([z[row] if z else priors_mean for row in rows]),
                "seeds": np.array([seeds[row] if seeds else 0 for row in rows], np.int64),
                "spread": float(spread),
            }
            found = self._graph.decode(text=text, temperature=float(temperature), **draw, **beam)
            hypotheses = _hypotheses(found, n)
            if details:
                explained = itertools.chain(*explain(self._graph, found, n, **draw))
                for hypothesis, each in zip(itertools.chain(*hypotheses), explained, strict=True):
                    hypothesis.details = each
            return hypotheses

        return in_batches(decode_batch, batch_size, lines)

    def _within_limit(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        unit: Literal["sentence", "row"] = "sentence",
    ) -> list[bool]:
        """Whether each pair has few enough pieces, in the `unit` that the model takes at once."""
        fits = []
        for source, target in zip(sources, targets, strict=True):
            if max(len(source), len(target)) > MAX_LINE_CHARACTERS:
                fits.append(False)
            elif checks.is_surely_short(source) and checks.is_surely_short(target):
                fits.append(True)
            else:
                (pieces,) = self._graph.count_pieces(source=[source], target=[target])[unit]
                fits.append(int(pieces) <= checks.MAX_SCORED_PIECES)
        return fits


def grouped_samples(rows: list[list[Hypothesis]], n: int, mbr: bool) -> list[list[Hypothesis]]:
    """From a row for each sample to one for each sentence: its `n` samples, or their consensus."""
    samples = [[each for (each,) in rows[i : i + n]] for i in range(0, len(rows), n)]
    if mbr:
        return [[group[consensus([each.text for each in group])]] for group in samples]
    return samples


def _hypotheses(found: dict[str, Any], n: int) -> list[list[Hypothesis]]:
    """The first `n` for each row of what the graph has `found`."""
    texts = found["translations"].numpy()[:, :n].tolist()
    scores = found["scores"].numpy()[:, :n].tolist()
    return [
        [Hypothesis(text.decode(), score) for text, score in zip(*row, strict=True)]
        for row in zip(texts, scores, strict=True)
    ]


def _unpadded_row(arrays: dict[str, np.ndarray], row: int) -> dict[str, np.ndarray]:
    """One pair's part of the results of `reconstruct`. Those with three axes are [B, L, Z]."""
    latents = arrays["latents"][row]
    return {
        name: array[row, :latents] if array.ndim == 3 else array[row]
        for name, array in arrays.items()
    }


def _seeds(seed: int, n: int) -> list[int]:
    """No two seeds share a sample, and asking for more samples keeps the first ones."""
    return [int(seed) * checks.MAX_SAMPLES + i for i in range(n)]
