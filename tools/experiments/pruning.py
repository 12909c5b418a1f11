"""Measures what the search loses by giving up hypotheses, beside a search for the whole beam.

python -m tools.experiments.pruning --model=runs/multi30k --source=val.en --target=val.de
"""

import time
from collections.abc import Sequence

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.corpus import read_corpus
from tf_introvnmt.evaluation.metrics import bleu
from tools.experiments.tables import table_header, table_row


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    corpus = read_corpus(options.source, options.target).thinned(options.sentences)
    translator = tf_introvnmt.load(options.model)
    manifest = translator.manifest
    translator.translate([*corpus.sources[:8], "<b>1</b>"])  # which traces every step

    print(table_header("Translations asked for", ["Sentences/s", "BLEU", "Changed lines"]))
    thorough: list[str] = []
    for count in manifest.search.beam_size, 1:
        start = time.perf_counter()
        texts = [row[0].text for row in translator.n_best(corpus.sources, count)]
        speed = len(corpus) / (time.perf_counter() - start)
        thorough = thorough or texts
        changed = sum(text != other for text, other in zip(texts, thorough, strict=True))
        score = bleu(texts, corpus.references(), manifest.bleu)
        cells = [f"{speed:.1f}", f"{score:.2f}", f"{changed} of {len(corpus):,}"]
        print(table_row(str(count), cells), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A run, a stage or an export.", required=True)
    flags.DEFINE_string("source", None, "The sentences to translate.", required=True)
    flags.DEFINE_string("target", None, "Their references.", required=True)
    flags.DEFINE_integer("sentences", 2000, "The most that are taken, evenly spaced.", 1)
    app.run(main)
