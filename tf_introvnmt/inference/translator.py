"""Lists of strings in and out of an inference graph, whether it is built or loaded."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from tf_introvnmt.data.examples import Examples, read_examples
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference import checks
from tf_introvnmt.inference.details import Details, explain
from tf_introvnmt.inference.interface import SEARCH_RESULTS, Graph, Results
from tf_introvnmt.inference.request_batches import in_batches, stack_padded
from tf_introvnmt.inference.style import (
    check_takes_style,
    check_uses_z,
    checked_examples,
    common_z,
    warn_of_swapped_examples,
)
from tf_introvnmt.quality.pair_score import PairScore, ScoreOutputs
from tf_introvnmt.search.mbr import consensus
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.cleaning import clean_line

DEFAULT_BATCH_SIZE = 64
DEFAULT_SEED = 1

Reconstruction = dict[str, np.ndarray]  # one pair's results of `Translator.reconstruct`


class _TextAndScore(NamedTuple):
    text: str
    score: float


class Hypothesis(_TextAndScore):
    """One translation. It is the pair (text, score).

    Attributes:
        text: The translation.
        score: Its log-probability, divided by its tokens to the power of the length penalty. It
            is 1 lower for each thing that had to be mended.
        details: Its `Details` if they were asked for, and otherwise None.
        warnings: What a person should check, such as a placeholder whose place is a guess.
    """

    details: Details | None = None
    warnings: tuple[str, ...] = ()


class _Beam(TypedDict):
    """The arguments that `Graph.search` and `Graph.decode` share."""

    terms: Results
    count: int
    beam_size: int
    length_penalty: float


class _Draws(NamedTuple):
    """Which z and which words the rows of a request get, as `Graph.decode` defines these."""

    z: Sequence[np.ndarray]  # one per row
    seeds: Sequence[int]  # one per row
    spread: float = 0.0
    temperature: float = 0.0


class Translator:
    """A loaded model. Get one from `tf_introvnmt.load`, and keep it: loading takes seconds.

    A z is an array [L, Z] in the prior's units: 0 is the prior's mean, and 1 is one of its standard
    deviations. It has a row for the sentence and one for each target token, where the model has
    such a latent. Tokens past the last row take the prior's mean.

    Attributes:
        manifest: The contents of the model's model.json, such as its `system` and any `style`.
    """

    def __init__(self, graph: Graph, manifest: Manifest, terms: Results | None = None) -> None:
        self._graph = graph
        self._terms = terms or graph.terms()
        self.manifest = manifest

    def reversed(self) -> "Translator":
        """Gives the translator of the other direction, which shares this one's weights.

        It has no glossary and no style.

        Raises:
            UserError: The model was not trained with `training.both_directions`.
        """
        checks.check_has_both_directions(self.manifest)
        return Translator(self._graph.reverse, self.manifest.reversed())

    def like(self, examples: Examples) -> "Translator":
        """Gives a translator that writes in the style of the `examples`, and shares these weights.

        The style is the z that the examples have in common. It can only choose among what varies
        in the model's training data, such as a formal or an informal address.

        Args:
            examples: About twenty (source, target) pairs, or a file of them in any format of a
                corpus.
        """
        check_takes_style(self.manifest)
        sources, targets = checked_examples(read_examples(examples, self.manifest.languages))
        warn_of_swapped_examples(sources, targets, self.reconstruct)
        means = np.array([z[0] for z in self.infer(sources, targets)])
        check_uses_z(sources, means.shape[1], self.n_best)
        return self.with_style(common_z(means))

    def with_style(self, z: ArrayLike) -> "Translator":
        """Gives a translator that takes `z` for every sentence, in place of the prior's mean.

        Args:
            z: The `latent_size` numbers of a sentence's z, such as another's `manifest.style`.
        """
        check_takes_style(self.manifest)
        (rows,) = checks.checked_z([z], 1, self.manifest)
        manifest = self.manifest.model_copy(update={"style": tuple(rows[0].tolist())})
        return Translator(self._graph, manifest, self._terms)

    def translate(
        self,
        sentences: Iterable[str],
        *,
        beam_size: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
        z: Iterable[ArrayLike] | None = None,
    ) -> list[str]:
        """Gives one translation for each of the `sentences`.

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
        z: Iterable[ArrayLike] | None = None,
        details: bool = False,
    ) -> list[list[Hypothesis]]:
        """Gives the `n` best hypotheses for each of the `sentences`, best first.

        Args:
            sentences: Raw text. A row may hold several sentences and lines.
            n: How many hypotheses to give per row.
            beam_size: At least `n`. None is the model's own beam, or `n` if that is more.
            batch_size: How many rows the model takes at once. It does not change the results.
            z: One z for each row, such as `infer` gives. By default it is the prior's mean.
            details: Whether each hypothesis gets its tokens, their log-probabilities and the
                attention.
        """
        checks.check_search_sizes(n, beam_size, batch_size)
        lines = checks.checked_lines(sentences)
        beam = self._beam(beam_size, n)
        if z is None and self.manifest.style is None and not details:
            return self._search(lines, n, beam, batch_size)
        if z is None:
            chosen_z = self._usual_z(len(lines))
        else:
            chosen_z = checks.checked_z(z, len(lines), self.manifest)
        checks.check_offers(self.manifest, "decode")
        draws = _Draws(chosen_z, seeds=[0] * len(lines))
        return self._decode(lines, n, beam, batch_size, draws, details)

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
        """Draws `n` translations for each of the `sentences`.

        Args:
            sentences: Raw text. A row may hold several sentences and lines.
            n: How many samples to draw per row.
            seed: A sentence's samples depend on nothing but it, this seed and the arguments below.
            spread: Each sample draws z from the prior, with its standard deviation times this.
            temperature: At 0 the words are searched for; above it they are drawn as well. None
                means 0 for a model with a z, and 1 for a model without.
            mbr: Gives only the sample that agrees best with all `n`, by chrF.
            beam_size: The beam that searches for a sample's words. None is the model's own.
            batch_size: How many samples the model takes at once. It does not change the results.
            details: Whether each sample gets its `Details`, as in `n_best`.
        """
        checks.check_search_sizes(1, beam_size, batch_size)
        checks.check_sampling(n, seed, spread, temperature)
        checks.check_offers(self.manifest, "decode")
        lines = checks.checked_lines(sentences)
        checks.check_can_vary(self.manifest, spread, temperature)
        if temperature is None:
            temperature = 0 if self.manifest.parts.has_z else 1
        rows = [line for line in lines for _ in range(n)]
        draws = _Draws(
            z=self._usual_z(len(rows)),
            seeds=_seeds(seed, n) * len(lines),
            spread=float(spread),
            temperature=float(temperature),
        )
        samples = self._decode(rows, 1, self._beam(beam_size, 1), batch_size, draws, details)
        return grouped_samples(samples, n, mbr)

    def infer(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[np.ndarray]:
        """Gives the z of each pair, which is the mean of its posterior.

        Args:
            sources: Raw text.
            targets: The translation of each source.
            batch_size: How many pairs the model takes at once.
        """
        checks.check_can_infer(self.manifest)
        pairs = self.reconstruct(sources, targets, seed=0, spread=0, batch_size=batch_size)
        return [pair["mean"] for pair in pairs]

    def interpolate(
        self,
        sentence: str,
        start: ArrayLike,
        end: ArrayLike,
        steps: int = 5,
        *,
        beam_size: int | None = None,
    ) -> list[str]:
        """Translates one sentence with each z on a straight line from `start` to `end`.

        Args:
            sentence: Raw text.
            start: The first z, such as `infer` gives.
            end: The last z.
            steps: How many translations to give, those of the two ends included.
            beam_size: 1 is greedy search, and None is the model's own beam.
        """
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
        """Judges how well each target translates its source, as a whole and word by word.

        A pair of several sentences gets the sums of their scores, and their lowest `quality`.

        Args:
            sources: Raw text.
            targets: The translation of each source.
            batch_size: How many pairs the model takes at once.

        Raises:
            UserError: A sentence has over 1,024 pieces.
        """
        checks.check_batch_size(batch_size)
        sources, targets = checks.checked_pairs(sources, targets)
        checks.check_all_fit(self._within_limit(sources, targets))
        return self._score(sources, targets, batch_size)

    def try_scoring(
        self, pairs: Iterable[tuple[str, str]], *, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> list[PairScore | None]:
        """Scores as `score` does, but gives None for a pair that is too long, and no error.

        Args:
            pairs: Each is a (source, target).
            batch_size: How many pairs the model takes at once.
        """
        checks.check_batch_size(batch_size)
        sources, targets = checks.checked_sides(pairs)
        fits = self._within_limit(sources, targets)
        fit_sources = list(itertools.compress(sources, fits))
        fit_targets = list(itertools.compress(targets, fits))
        scores = iter(self._score(fit_sources, fit_targets, batch_size))
        return [next(scores) if is_fit else None for is_fit in fits]

    def judge(
        self,
        sources: Iterable[str],
        hypotheses: Sequence[Sequence[Hypothesis]],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[list[PairScore | None]]:
        """Gives what `score` says of each hypothesis, or None if its source is blank or too long.

        Args:
            sources: Raw text.
            hypotheses: What `n_best` or `sample` gave for the `sources`.
            batch_size: How many pairs the model takes at once.
        """
        rows = _pairs_by_row(checks.checked_lines(sources), hypotheses)
        distinct_pairs = dict.fromkeys(itertools.chain.from_iterable(rows))
        pairs = [(source, target) for source, target in distinct_pairs if clean_line(source)]
        by_pair = dict(zip(pairs, self.try_scoring(pairs, batch_size=batch_size), strict=True))
        return [[by_pair.get(pair) for pair in row] for row in rows]

    def qualities(
        self,
        sources: Iterable[str],
        hypotheses: Sequence[Sequence[Hypothesis]],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[list[float | None]]:
        """Gives the `quality` of each hypothesis, as `score` judges it.

        It is None for a blank source, for a pair that is too long, and in a model without z.

        Args:
            sources: Raw text.
            hypotheses: What `n_best` or `sample` gave for the `sources`.
            batch_size: How many pairs the model takes at once.
        """
        rows = self.judge(sources, hypotheses, batch_size=batch_size)
        return [[score.quality if score else None for score in row] for row in rows]

    def reconstruct(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        seed: int = DEFAULT_SEED,
        spread: float = 1.0,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[Reconstruction]:
        """Draws each pair's z from its posterior, as training does, and measures the result.

        Args:
            sources: Raw text. A row is taken whole, and is not split into sentences.
            targets: The translation of each source.
            seed: Fixes the draws.
            spread: The posterior's standard deviation is multiplied by this. At 0, z is its mean.
            batch_size: How many pairs the model takes at once.

        Returns:
            A dict per pair, with its `kl`, its importance `log_weight`, its numbers of `tokens` and
            of `latents`, the posterior's `mean` and `stddev` [L, Z] in the prior's units, and that
            mean in the model's own units, `raw_mean`.
        """
        checks.check_batch_size(batch_size)
        checks.check_range("seed", seed, 0, checks.MAX_GRAPH_SEED)
        checks.check_range("spread", spread, 0, checks.MAX_SPREAD, whole=False)
        checks.check_has_z(self.manifest)
        checks.check_offers(self.manifest, "reconstruct")
        source_lines, target_lines = checks.checked_pairs(sources, targets)
        checks.check_all_fit(self._within_limit(source_lines, target_lines, "row"))

        def reconstruct_batch(rows: list[int]) -> list[Reconstruction]:
            results = self._graph.reconstruct(
                source=[source_lines[row] for row in rows],
                target=[target_lines[row] for row in rows],
                seeds=np.full(len(rows), seed, np.int64),
                spread=float(spread),
            )
            return _reconstructions(results)

        return in_batches(reconstruct_batch, batch_size, source_lines, target_lines)

    def _search(
        self, lines: list[str], n: int, beam: _Beam, batch_size: int
    ) -> list[list[Hypothesis]]:
        """Searches with every z at its prior's mean, which an export of any format can do."""
        distinct = list(dict.fromkeys(lines))

        def search_batch(rows: list[int]) -> list[list[Hypothesis]]:
            results = self._graph.search(text=[distinct[row] for row in rows], **beam)
            return _hypotheses(results, n)

        found = dict(zip(distinct, in_batches(search_batch, batch_size, distinct), strict=True))
        return [list(found[line]) for line in lines]

    def _decode(
        self, lines: list[str], n: int, beam: _Beam, batch_size: int, draws: _Draws, details: bool
    ) -> list[list[Hypothesis]]:
        """Translates with the z and the words that `draws` chooses, and can add the `details`."""

        def decode_batch(rows: list[int]) -> list[list[Hypothesis]]:
            z = stack_padded([draws.z[row] for row in rows])
            seeds = np.array([draws.seeds[row] for row in rows], np.int64)
            results = self._graph.decode(
                text=[lines[row] for row in rows],
                z=z,
                seeds=seeds,
                spread=draws.spread,
                temperature=draws.temperature,
                **beam,
            )
            hypotheses = _hypotheses(results, n)
            if details:
                _add_details(hypotheses, explain(self._graph, results, n, z, seeds, draws.spread))
            return hypotheses

        return in_batches(decode_batch, batch_size, lines)

    def _score(self, sources: list[str], targets: list[str], batch_size: int) -> list[PairScore]:
        def score_batch(rows: list[int]) -> list[PairScore]:
            results = self._graph.judge(
                source=[sources[row] for row in rows],
                target=[targets[row] for row in rows],
                terms=self._terms,
            )
            return _pair_scores(results)

        return in_batches(score_batch, batch_size, sources, targets)

    def _beam(self, beam_size: int | None, n: int) -> _Beam:
        """The model's own settings, with the `beam_size` asked for or one that holds the n best."""
        search = self.manifest.search
        return _Beam(
            terms=self._terms,
            count=n,
            beam_size=beam_size or max(n, search.beam_size),
            length_penalty=search.length_penalty,
        )

    def _usual_z(self, count: int) -> list[np.ndarray]:
        """So many of the style's z or, if there is none, of one that has no row."""
        z = np.array(self.manifest.style or (), np.float32)
        return [z.reshape(-1, self.manifest.model.latent_size)] * count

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


def warned_hypothesis(text: str, score: float, warnings: str) -> Hypothesis:
    """A hypothesis from the outputs of a graph, in which each warning is a line."""
    hypothesis = Hypothesis(text, score)
    hypothesis.warnings = tuple(dict.fromkeys(warnings.splitlines()))
    return hypothesis


def grouped_samples(rows: list[list[Hypothesis]], n: int, mbr: bool) -> list[list[Hypothesis]]:
    """Turns a row per sample into a row per sentence, with its `n` samples or their consensus."""
    samples = [sample for (sample,) in rows]
    groups = [samples[start : start + n] for start in range(0, len(samples), n)]
    if mbr:
        return [[group[consensus([sample.text for sample in group])]] for group in groups]
    return groups


def _hypotheses(results: Results, n: int) -> list[list[Hypothesis]]:
    """Takes the first `n` hypotheses of each row from the `results` of a search."""
    columns = [np.asarray(results[name])[:, :n].tolist() for name in SEARCH_RESULTS]
    return [
        [
            warned_hypothesis(text.decode(), score, warnings.decode())
            for text, score, warnings in zip(*row, strict=True)
        ]
        for row in zip(*columns, strict=True)
    ]


def _add_details(hypotheses: list[list[Hypothesis]], details: list[list[Details]]) -> None:
    for row, details_of_row in zip(hypotheses, details, strict=True):
        for hypothesis, its_details in zip(row, details_of_row, strict=True):
            hypothesis.details = its_details


def _pair_scores(results: Results) -> list[PairScore]:
    """Splits the `results` of `Graph.judge` into pairs."""
    scores = []
    for row in zip(*(column.numpy().tolist() for column in results.values()), strict=True):
        scores.append(ScoreOutputs(**dict(zip(results, row, strict=True))).pair_score())
    return scores


def _reconstructions(results: Results) -> list[Reconstruction]:
    """Splits the `results` of `Graph.reconstruct` into pairs, without the padding of [B, L, Z]."""
    arrays = {name: tensor.numpy() for name, tensor in results.items()}
    return [
        {name: x[row, :latents] if x.ndim == 3 else x[row] for name, x in arrays.items()}
        for row, latents in enumerate(arrays["latents"])
    ]


def _pairs_by_row(
    sources: list[str], hypotheses: Sequence[Sequence[Hypothesis]]
) -> list[list[tuple[str, str]]]:
    """Pairs each source with the text of each of its hypotheses."""
    try:
        rows = zip(sources, hypotheses, strict=True)
        return [[(source, hypothesis.text) for hypothesis in row] for source, row in rows]
    except (AttributeError, TypeError, ValueError):
        raise UserError(
            "The hypotheses do not fit the sources. Give what `n_best` or `sample` gave for them, "
            "or judge plain strings with `score`."
        ) from None


def _seeds(seed: int, n: int) -> list[int]:
    """Gives a seed per sample. No two seeds share one, and a greater `n` keeps the first ones."""
    return [int(seed) * checks.MAX_SAMPLES + i for i in range(n)]
