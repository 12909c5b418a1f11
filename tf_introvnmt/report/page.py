"""Puts the report together."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.decoding.translator import Translator
from tf_introvnmt.models.folders import RESULTS, manifest_of
from tf_introvnmt.models.manifest import read_versioned
from tf_introvnmt.report import charts
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.report.findings import examine


def render(run: Path, stages: Mapping[str, Translator], corpus: Corpus, about: str) -> bytes:
    """The page for the `stages` of `run`, measured on `corpus`, which `about` names."""
    manifest = manifest_of(run / list(stages)[-1])
    found, curves = examine(stages, manifest, corpus), {s: read_curves(run / s) for s in stages}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        name=run.resolve().name,
        about=about,
        total=len(corpus),
        manifest=manifest,
        results=read_versioned(run / RESULTS) if (run / RESULTS).exists() else None,
        found=found,
        learning=charts.learning_curves(curves),
        inferer=charts.inferer_curves(curves),
        histograms=charts.histograms(found.verdicts),
    )
    return page.encode(errors="replace")  # a folder's name need not be UTF-8
