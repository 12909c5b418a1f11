"""The report's charts, each an SVG image. No text of the corpus goes into one."""

import base64
import io
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tf_introvnmt.evaluation.introspection import Verdicts
from tf_introvnmt.report.curves import Curves

LEARNING = {
    "dev/bleu": "Greedy dev BLEU",
    "dev/perplexity": "Dev perplexity",
    "loss/cross_entropy": "Training cross-entropy, nats per sentence",
}
FIGURE_3 = {
    "kl/E_real": "Real",
    "kl/E_x": "Prior's z, E's update",
    "kl/E_xy": "Posterior's z, E's update",
    "kl/D_x": "Prior's z, D's update",
    "kl/D_xy": "Posterior's z, D's update",
    "kl/E_greedy": "Greedy output",
    "kl/E_corrupted": "Corrupted",
    "kl/E_misaligned": "Misaligned",
    "kl/D_argmax": "Likeliest words, D's term",
}
RIVALS = {"beam": "Beam output", "sample": "Samples", "misaligned": "Misaligned"}
AUCS = {f"dev/auc_{kind}": name for kind, name in RIVALS.items()}
INFERER_CHARTS = {"KL in training, nats per sentence": FIGURE_3, "AUC on dev": AUCS}
BINS = 30
MAX_MARKED_POINTS = 30

Line = Mapping[int, float]


class Chart(NamedTuple):
    title: str
    url: str


def learning_curves(stages: Mapping[str, Curves]) -> list[Chart]:
    """Draws a chart for each measure of `LEARNING`, with a line per stage."""
    joined = _end_to_end(stages)
    charts = []
    for name, title in LEARNING.items():
        lines = {stage: curves[name] for stage, curves in joined.items() if name in curves}
        if lines:
            charts.append(_lines(title, lines))
    return charts


def inferer_curves(stages: Mapping[str, Curves]) -> list[Chart]:
    """Draws the paper's Fig. 3, and the AUCs on dev, over all the stages that have them."""
    whole_run: Curves = {}
    for curves in _end_to_end(stages).values():
        for name, points in curves.items():
            whole_run.setdefault(name, {}).update(points)
    charts = []
    for title, labels in INFERER_CHARTS.items():
        lines = {label: whole_run[name] for name, label in labels.items() if name in whole_run}
        if lines:
            charts.append(_lines(title, lines))
    return charts


def histograms(verdicts: Mapping[str, Verdicts]) -> list[Chart]:
    """Draws the KLs of the references beside those of each kind of rival."""
    charts = []
    for kind, kls in verdicts.items():
        # The last bin also takes the highest 1%, which would squeeze all others into a few bins.
        all_kls = np.concatenate(kls)
        edges = np.histogram_bin_edges(all_kls, BINS, (all_kls.min(), np.quantile(all_kls, 0.99)))
        axes = _axes()
        for label, values in ("References", kls.real), (RIVALS[kind], kls.rival):
            axes.hist(np.minimum(values, edges[-1]), edges.tolist(), alpha=0.6, label=label)
        axes.set(xlabel="KL, nats", ylabel="Pairs")
        axes.locator_params(axis="y", integer=True)
        title = f"{RIVALS[kind]}: AUC {kls.auc():.2f} on {len(kls.real):,} pairs"
        charts.append(_chart(title, axes))
    return charts


def _end_to_end(stages: Mapping[str, Curves]) -> dict[str, Curves]:
    """Counts each stage's steps on from the last step of the stage before it."""
    joined = {}
    steps_before = 0
    for stage, curves in stages.items():
        joined[stage] = {
            name: {steps_before + step: value for step, value in points.items()}
            for name, points in curves.items()
        }
        steps_before += max((max(points) for points in curves.values()), default=0)
    return joined


def _lines(title: str, lines: Mapping[str, Line]) -> Chart:
    axes = _axes()
    for label, line in lines.items():
        marker = "." if len(line) <= MAX_MARKED_POINTS else ""
        axes.plot(list(line), list(line.values()), marker=marker, label=label)
    axes.set_xlabel("Step of the run")
    axes.locator_params(axis="x", integer=True)
    return _chart(title, axes)


def _axes() -> Axes:
    axes = Figure(figsize=(4.2, 3.4), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    return axes


def _chart(title: str, axes: Axes) -> Chart:
    assert isinstance(axes.figure, Figure)
    # The legend takes the figure's whole width. That of the axes would cut long labels off.
    axes.figure.legend(
        frameon=False, fontsize="small", loc="outside upper center", ncols=2, columnspacing=1
    )
    image = io.BytesIO()
    axes.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return Chart(title, f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}")
