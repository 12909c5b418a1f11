"""Plots quality against diversity: samples of z, beside a baseline's word samples and n-best lists.

Each point is also printed, as a line of JSON.

  python -m tools.experiments.diversity --config=tatoeba --model=runs/sdec \\
      --baseline=runs/rnnsearch --output=diversity.svg
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from absl import app, flags
from matplotlib.figure import Figure

import tf_introvnmt
from tf_introvnmt import Translator
from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.evaluation.diversity import diversity
from tf_introvnmt.evaluation.metrics import References
from tf_introvnmt.inference.translator import Hypothesis

SAMPLES = 10
SPREADS = 0.5, 0.75, 1.0, 1.25
TEMPERATURES = 0.3, 0.5, 0.7, 0.85
N_BEST = 2, 3, 5, 10
MARKERS = "o", "s", "^"  # one for each curve


def settings(
    model: Translator, baseline: Translator, sources: Sequence[str]
) -> Iterator[tuple[str, float, list[list[Hypothesis]]]]:
    """Gives the curve, the setting and the translations of each point."""
    for spread in SPREADS:
        yield "Samples of z, by spread", spread, model.sample(sources, SAMPLES, spread=spread)
    for temperature in TEMPERATURES:
        samples = baseline.sample(sources, SAMPLES, temperature=temperature)
        yield "Baseline: word samples, by temperature", temperature, samples
    beams = baseline.n_best(sources, max(N_BEST))
    for n in N_BEST:
        yield "Baseline: the n best of a beam", n, [beam[:n] for beam in beams]


def points(
    model: Translator,
    baseline: Translator,
    sources: Sequence[str],
    references: References,
    bleu: BleuConfig,
) -> Iterator[dict[str, Any]]:
    for curve, setting, found in settings(model, baseline, sources):
        texts = [[hypothesis.text for hypothesis in group] for group in found]
        point = {"curve": curve, "setting": setting, **diversity(texts, references, bleu)}
        print(json.dumps(point), flush=True)
        yield point


def plot(points: Sequence[dict[str, Any]], path: str) -> None:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    curves = dict.fromkeys(point["curve"] for point in points)
    for curve, marker in zip(curves, MARKERS, strict=True):
        on_curve = [point for point in points if point["curve"] == curve]
        xs = [point["pairwise_bleu"] for point in on_curve]
        ys = [point["multi_reference_bleu"] for point in on_curve]
        axes.plot(xs, ys, marker=marker, label=curve)
        for point, x, y in zip(on_curve, xs, ys, strict=True):
            label = f"{point['setting']:g}"
            axes.annotate(label, (x, y), xytext=(4, 4), textcoords="offset points", fontsize=8)
    axes.invert_xaxis()
    axes.set(xlabel="Pairwise BLEU (more diverse to the right)", ylabel="Multi-reference BLEU")
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # text stays text, and the file small
        figure.savefig(path)


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    config = tf_introvnmt.load_config(options.config)
    corpus = getattr(load_splits(config), options.split)
    sources = corpus.sources[:: options.every]
    references = corpus.references()[:: options.every]
    model = tf_introvnmt.load(options.model)
    baseline = tf_introvnmt.load(options.baseline)
    measured = list(points(model, baseline, sources, references, bleu_settings(config)))
    plot(measured, options.output)


if __name__ == "__main__":
    flags.DEFINE_string("config", None, "The config that names the corpus.", required=True)
    flags.DEFINE_string("model", None, "A model with a z.", required=True)
    flags.DEFINE_string("baseline", None, "A model without a z.", required=True)
    flags.DEFINE_string("output", None, "The plot's file, such as diversity.svg.", required=True)
    flags.DEFINE_enum("split", "test", ["dev", "test"], "The sentences to translate.")
    flags.DEFINE_integer("every", 1, "Takes every n-th sentence, to save time.", lower_bound=1)
    app.run(main)
