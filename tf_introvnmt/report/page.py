"""Puts the report together."""

from pathlib import Path

import jinja2

from tf_introvnmt.data.corpus import Corpus, check_references, count_unreferenced
from tf_introvnmt.data.mistakes import check_model_pairs
from tf_introvnmt.evaluation.leakage import warn_if_training_set
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.report import charts
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.report.findings import Scope, examine
from tf_introvnmt.serving.preview.languages import describe_languages
from tf_introvnmt.storage.folders import BASE, RESULTS, reported_models
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_results


def check_corpus(run: Path, last: Translator, corpus: Corpus, about: str) -> None:
    """Says what is amiss with the arguments of `render`. Training has said it of its dev set."""
    check_references(corpus, about)
    check_model_pairs(list(corpus.pairs()), last.score, about)
    warn_if_training_set(run / last.manifest.system, corpus, about)


def render(run: Path, last: Translator, corpus: Corpus, about: str, scope: Scope) -> bytes:
    """The page for `run`, whose `last` stage is loaded already.

    Its models are measured on `corpus`, which `about` names.
    """
    stages = reported_models(run)
    del stages[stages.index(last.manifest.system) + 1 :]  # which a live run has trained meanwhile
    is_reverse = Manifest.load(run / stages[-1]).is_reverse(last.manifest.languages)
    if is_reverse and BASE in stages and not Manifest.load(run / BASE).has_both_directions:
        stages.remove(BASE)
    scored = corpus.referenced()
    found = examine([run / stage for stage in stages], last, scored, scope)
    curves = {stage: read_curves(run / stage) for stage in stages}
    manifest = last.manifest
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
        total=len(scored),
        unreferenced=count_unreferenced(corpus),
        manifest=manifest,
        languages=describe_languages(manifest.languages),
        results=read_results(run / RESULTS) if (run / RESULTS).exists() else None,
        found=found,
        has_base=BASE in stages,
        is_reverse=is_reverse,
        learning=charts.learning_curves(curves),
        inferer=charts.inferer_curves(curves),
        histograms=charts.histograms(found.verdicts),
    )
    return page.encode(errors="replace")  # a folder's name need not be UTF-8
