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
    "loss/cross_entropy": "Training cross-entropy, nats a sentence",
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
BINS = 30
MAX_MARKED_POINTS = 30

Line = Mapping[int, float]


class Chart(NamedTuple):
    title: str
    url: str


def learning_curves(stages: Mapping[str, Curves]) -> list[Chart]:
    joined = _end_to_end(stages)
    lines = {
        title: {stage: curves[name] for stage, curves in joined.items() if name in curves}
        for name, title in LEARNING.items()
    }
    return [_lines(title, each) for title, each in lines.items() if each]


def inferer_curves(stages: Mapping[str, Curves]) -> list[Chart]:
    """The paper's Fig. 3, and the AUCs on dev, over all the stages that have them."""
    joined, charts = _end_to_end(stages).values(), []
    for title, names in ("KL in training, nats a sentence", FIGURE_3), ("AUC on dev", AUCS):
        lines = {
            label: {step: y for curves in joined for step, y in curves.get(name, {}).items()}
            for name, label in names.items()
        }
        if any(lines.values()):
            charts.append(_lines(title, {label: line for label, line in lines.items() if line}))
    return charts


def histograms(verdicts: Mapping[str, Verdicts]) -> list[Chart]:
    charts = []
    for kind, kls in verdicts.items():
        axes, both = _axes(), np.concatenate(kls)
        edges = np.histogram_bin_edges(both, BINS, (both.min(), np.quantile(both, 0.99)))
        for label, values in zip(("References", RIVALS[kind]), kls, strict=True):
            axes.hist(np.minimum(values, edges[-1]), edges.tolist(), alpha=0.6, label=label)
        axes.set(xlabel="KL, nats", ylabel="Pairs")
        charts.append(
            _chart(f"{RIVALS[kind]}: AUC {kls.auc():.2f} on {len(kls.real):,} pairs", axes)
        )
    return charts


def _end_to_end(stages: Mapping[str, Curves]) -> dict[str, Curves]:
    """Each stage's steps, counted on from the stage before it."""
    joined, start = {}, 0
    for stage, curves in stages.items():
        joined[stage] = {k: {start + step: y for step, y in v.items()} for k, v in curves.items()}
        start += max(map(max, curves.values()), default=0)
    return joined


def _lines(title: str, lines: Mapping[str, Line]) -> Chart:
    axes = _axes()
    for label, line in lines.items():
        marker = "." if len(line) <= MAX_MARKED_POINTS else ""
        axes.plot(list(line), list(line.values()), marker=marker, label=label)
    axes.set_xlabel("Step of the run")
    return _chart(title, axes)


def _axes() -> Axes:
    axes = Figure(figsize=(4.2, 3.4), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    return axes


def _chart(title: str, axes: Axes) -> Chart:
    axes.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return Chart(title, f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}")
