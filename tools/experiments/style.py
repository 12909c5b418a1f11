"""Measures whether example pairs steer a model to the formal "Sie" or to the informal "du".

It tunes t5-small on Tatoeba and CoCoA-MT's formality set, with no label of style, unless --run_dir
has that model. It resumes. Develop on --split=dev, and score --split=test once.

It does not download that set. Save its 400 English-German training rows as formality/train.tsv in
the data folder: a header, and then the source, the formal and the informal translation.

  python -m tools.experiments.style --run_dir=runs/style --split=dev
"""

import csv
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.data.corpus import Corpus, evenly_spaced
from tf_introvnmt.data.datasets.downloads import data_root
from tf_introvnmt.data.datasets.tatoeba import tatoeba_splits
from tf_introvnmt.evaluation.metrics import bleu
from tools.experiments.tables import table_header, table_row

EXAMPLES = 20
SAMPLES = 10
FORMS = "Sie", "du"
# At the start of a sentence, "Ihr" before a verb is the informal plural. "Sie" may be "she" or
# "they" there, so only sources with "you" are measured.
MARKS = {
    "Sie": r"\b(Sie|Ihnen|Ihre[mnrs]?|(?<=\w )Ihr|Ihr(?= [A-ZÄÖÜ]))\b",
    "du": r"\b[Dd](u|ich|ir|ein(e[mnrs]?)?)\b",
}
PARTS = "train", "dev", "train", "test"  # of the formality set's rows, in turn


class Address(NamedTuple):
    """A source with a translation in each form of address."""

    source: str
    targets: dict[str, str]


def form_of_address(sentence: str) -> str | None:
    """One of the `FORMS`, unless the German `sentence` has both or neither."""
    is_informal = re.search(MARKS["du"], sentence)
    # Beside a "du", a capital that begins a sentence is no sign of the other form.
    text = re.sub(r"(^|[.!?] )\w+", r"\1", sentence) if is_informal else sentence
    is_formal = re.search(MARKS["Sie"], text)
    return None if bool(is_formal) == bool(is_informal) else "Sie" if is_formal else "du"


def formality_rows(part: str) -> list[Address]:
    path = data_root() / "formality/train.tsv"
    if not path.exists():
        raise app.UsageError(f"{path} is missing. --help says what to save there.")
    with path.open(encoding="utf-8", newline="") as file:
        _header, *rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [
        Address(source, dict(zip(FORMS, map(_unmarked, targets), strict=True)))
        for (source, *targets), its_part in zip(rows, itertools.cycle(PARTS))
        if its_part == part
    ]


def _unmarked(target: str) -> str:
    return re.sub(r"\[/?F\]", "", target)


def tatoeba_rows(corpus: Corpus) -> list[Address]:
    rows = zip(corpus.sources, corpus.references(), strict=True)
    by_form = [(x, {form_of_address(y) or "": y for y in references}) for x, references in rows]
    return [Address(source, targets) for source, targets in by_form if set(FORMS) <= set(targets)]


def addressing(rows: Sequence[Address]) -> list[Address]:
    """Those whose source has "you", and whose translations each show their form."""
    return [
        row
        for row in rows
        if re.search(r"\byou", row.source, re.IGNORECASE)
        and all(form_of_address(row.targets[form]) == form for form in FORMS)
    ]


def train(run_dir: Path, minutes: float) -> Path:
    both_forms = [(row.source, y) for row in formality_rows("train") for y in row.targets.values()]
    pairs = [("en", "de"), *tatoeba_splits().train.pairs(), *both_forms]
    corpus = run_dir / "train.tsv"
    run_dir.mkdir(parents=True, exist_ok=True)
    corpus.write_text("".join(f"{x}\t{y}\n" for x, y in pairs), encoding="utf-8")
    settings = {
        "init_from": "hf://google-t5/t5-small",
        "max_minutes": minutes,
        "data.corpus": str(corpus),
        "data.langs": "en,de",
    }
    tf_introvnmt.train(tf_introvnmt.load_config(None, settings), run_dir / "run")
    return run_dir / "run"


def cells(translations: Sequence[str], rows: Sequence[Address]) -> list[str]:
    """The share of each form among all the `translations`, and BLEU against each form."""
    forms = list(map(form_of_address, translations))
    shares = [f"{forms.count(form) / len(forms):.1%}" for form in FORMS]
    references = [[[row.targets[form]] for row in rows] for form in FORMS]
    return shares + [f"{bleu(translations, each, BleuConfig()):.2f}" for each in references]


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    translator = tf_introvnmt.load(options.model or train(Path(options.run_dir), options.minutes))
    examples = evenly_spaced(addressing(formality_rows("train")), EXAMPLES)
    rivals = {"None": translator} | {
        form: translator.like([(row.source, row.targets[form]) for row in examples])
        for form in FORMS
    }
    held_out = {
        "CoCoA-MT": addressing(formality_rows(options.split)),
        "Tatoeba": addressing(tatoeba_rows(getattr(tatoeba_splits(), options.split))),
    }
    print(table_header("Sources", ["Examples", *FORMS, *(f"BLEU, {form}" for form in FORMS)]))
    for name, rows in held_out.items():
        for given, rival in rivals.items():
            translations = rival.translate([row.source for row in rows])
            print(table_row(f"{len(rows)} of {name}", [given, *cells(translations, rows)]))

    groups = translator.sample([row.source for row in held_out["Tatoeba"]], SAMPLES, beam_size=1)
    forms = [{form_of_address(sample.text) for sample in group} for group in groups]
    share = sum(set(FORMS) <= each for each in forms) / len(forms)
    print(f"{SAMPLES} greedy samples of z hold both forms for {share:.1%} of Tatoeba's sources.")


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "It gets the corpus and the run.")
    flags.DEFINE_string("model", None, "A model to measure, in place of --run_dir.")
    flags.DEFINE_float("minutes", 45, "The run's budget.")
    flags.DEFINE_enum("split", "dev", ["dev", "test"], "Develop on dev, and use test once.")
    flags.mark_flags_as_mutual_exclusive(["run_dir", "model"], required=True)
    app.run(main)
