"""Measures what exports keep of numbers, tags and terms, and what that costs on ordinary text.

Each corpus is a TSV file with a header, and is measured only if it is given. A third column of
--terms lists a row's terms as `shocked = schockiert | bright = hell`. Several exports translate
each batch in turn, so that their times can be compared.

Example:
  python -m tools.experiments.protections --export=runs/chat/export --ordinary=chat/dev.tsv \
      --numbers=chat/dev.tsv --markup=markup/dev.tsv --terms=terms/wiktionary.tsv
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sacrebleu
from absl import app, flags
from lxml import etree

import tf_introvnmt
from tf_introvnmt import Translator

BATCH_SIZE = 64
DIGITS = re.compile("[0-9]+")
TAG = re.compile("<[^<>]+>")
ELEMENT = re.compile(r"<(\w+)>([^<>]*)</\1>")
HOUR_AFTER_NOON = re.compile(r"(?i)(?<![0-9:.])[0-9]{1,2}(?=(?:[:.][0-9]{2})? ?p\.?m\b)")

Figures = dict[str, Any]


class Row(NamedTuple):
    source: str
    reference: str
    terms: str = ""


def read_rows(path: str, every: int) -> list[Row]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()[1:]
    return [Row(*line.split("\t")) for line in lines[::every]]


def translated(translator: Translator, rows: Sequence[Row], name: str) -> list[str]:
    """With --print, each translation is shown for reading."""
    outputs = translator.translate([row.source for row in rows])
    if flags.FLAGS.print:
        for row, output in zip(rows, outputs, strict=True):
            print(name, row.source, output, row.terms, sep="\t")
    return outputs


def bleu(outputs: Sequence[str], rows: Sequence[Row]) -> float:
    references = [row.reference for row in rows]
    return round(float(sacrebleu.corpus_bleu(outputs, [references]).score), 2)


def has_digits_of(source: str, text: str) -> bool:
    return not Counter(DIGITS.findall(source)) - Counter(DIGITS.findall(text))


def on_24_hour_clock(source: str) -> str:
    return HOUR_AFTER_NOON.sub(lambda hour: str(int(hour[0]) % 12 + 12), source)


def number_figures(translator: Translator, rows: Sequence[Row]) -> Figures:
    """Over the rows with digits whose reference keeps them."""
    rows = [row for row in rows if DIGITS.search(row.source)]
    rows = [row for row in rows if has_digits_of(row.source, row.reference)]
    outputs = translated(translator, rows, "numbers")
    pairs = [(row.source, output) for row, output in zip(rows, outputs, strict=True)]
    changed = [(source, output) for source, output in pairs if not has_digits_of(source, output)]
    converted = sum(has_digits_of(on_24_hour_clock(source), output) for source, output in changed)
    kept = len(rows) - len(changed)
    return {"rows": len(rows), "kept": kept, "24_hour": converted, "bleu": bleu(outputs, rows)}


def is_well_formed(text: str) -> bool:
    try:
        etree.fromstring(f"<row>{text}</row>")
    except etree.XMLSyntaxError:
        return False
    return True


def markup_figures(translator: Translator, rows: Sequence[Row]) -> Figures:
    """Over the rows with tags. `element_chrf` says whether the tags are around the right words."""
    rows = [row for row in rows if TAG.search(row.source)]
    outputs = translated(translator, rows, "markup")
    kept = sum(
        Counter(TAG.findall(row.source)) == Counter(TAG.findall(output)) and is_well_formed(output)
        for row, output in zip(rows, outputs, strict=True)
    )

    def words_in_tags(text: str) -> str:
        return " ".join(words for _, words in ELEMENT.findall(text))

    wanted = [words_in_tags(row.reference) for row in rows]
    chrf = sacrebleu.corpus_chrf(list(map(words_in_tags, outputs)), [wanted]).score
    figures = {"rows": len(rows), "kept": kept, "bleu": bleu(outputs, rows)}
    return figures | {"element_chrf": round(chrf, 1)}


def terms_of(row: Row) -> Iterator[tuple[str, str]]:
    for entry in row.terms.split("|"):
        term, translation = entry.split("=")
        yield term.strip().lower(), translation.strip()


def term_figures(export: str, translator: Translator, rows: Sequence[Row]) -> Figures:
    """One glossary serves all rows. Of a term with several translations it has the commonest."""
    counts = Counter(entry for row in rows for entry in terms_of(row))
    glossary = dict(entry for entry, _ in reversed(counts.most_common()))
    wanted = [[text for term, text in terms_of(row) if glossary[term] == text] for row in rows]
    figures: Figures = {"glossary": len(glossary), "terms": sum(map(len, wanted))}
    with_glossary = tf_introvnmt.load(export, glossary=glossary)
    for name, each in {"without": translator, "with": with_glossary}.items():
        outputs = translated(each, rows, name)
        used = sum(
            text.lower() in output.lower()
            for texts, output in zip(wanted, outputs, strict=True)
            for text in texts
        )
        figures[name] = {"used": used, "bleu": bleu(outputs, rows)}
    return figures


def ordinary_figures(translators: Sequence[Translator], rows: Sequence[Row]) -> list[Figures]:
    rows = sorted(rows, key=lambda row: len(row.source))
    outputs: list[list[str]] = [[] for _ in translators]
    seconds = [0.0] * len(translators)
    for translator in translators:
        translator.translate(["Warm up with 1 <b>line</b>."])
    for first in range(0, len(rows), BATCH_SIZE):
        for number, translator in enumerate(translators):
            start = time.perf_counter()
            outputs[number] += translated(translator, rows[first : first + BATCH_SIZE], "ordinary")
            seconds[number] += time.perf_counter() - start
    return [
        {"rows": len(rows), "bleu": bleu(own, rows), "seconds": round(own_seconds, 1)}
        for own, own_seconds in zip(outputs, seconds, strict=True)
    ]


def report(export: str, measure: str, figures: Figures) -> None:
    print(json.dumps({"export": export, measure: figures}), flush=True)


def main(_: list[str]) -> None:
    options = flags.FLAGS
    translators = {export: tf_introvnmt.load(export) for export in options.export}
    for export, translator in translators.items():
        if options.numbers:
            report(export, "numbers", number_figures(translator, read_rows(options.numbers, 1)))
        if options.markup:
            report(export, "markup", markup_figures(translator, read_rows(options.markup, 1)))
        if options.terms:
            rows = read_rows(options.terms, options.every)
            report(export, "terms", term_figures(export, translator, rows))
    if options.ordinary:
        rows = read_rows(options.ordinary, options.every)
        found = ordinary_figures(list(translators.values()), rows)
        for export, figures in zip(translators, found, strict=True):
            report(export, "ordinary", figures)


if __name__ == "__main__":
    flags.DEFINE_multi_string("export", None, "An export, or one version of it.", required=True)
    flags.DEFINE_string("numbers", None, "Pairs, some of which have digits.")
    flags.DEFINE_string("markup", None, "Pairs, some of which have XML tags.")
    flags.DEFINE_string("terms", None, "Pairs, each with its terms.")
    flags.DEFINE_string("ordinary", None, "Pairs of ordinary text, which are timed.")
    flags.DEFINE_integer("every", 1, "Use only every n-th row of --terms and --ordinary.")
    flags.DEFINE_boolean("print", False, "Print each translation.")
    app.run(main)
