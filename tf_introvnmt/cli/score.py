"""Judges given translations, and prints a row for each pair.

The columns are log_prob and tokens and, if the model has a latent variable, kl and quality
(0 to 1, higher is better). JSON Lines also has the risk of each word, and warnings.

Examples:
  introvnmt score --model=runs/mine --source=test.en --target=candidates.de
  introvnmt score --model=runs/mine --corpus=pairs.tsv --format=jsonl --glossary=terms.csv
"""

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.cli.json_lines import json_line
from tf_introvnmt.cli.signals import interruptibly
from tf_introvnmt.data.mistakes import check_model_pairs
from tf_introvnmt.inference.checks import check_batch_size
from tf_introvnmt.quality.pair_score import PairScore


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_model(values)
    shared_flags.define_corpus(values)
    shared_flags.define_glossary(values)
    shared_flags.define_batch_size(values)
    jsonl = "jsonl adds the words, the source's words and the warnings."
    flags.DEFINE_enum("format", "tsv", ["tsv", "jsonl"], jsonl, values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model")
    check_batch_size(values.batch_size)
    corpus = shared_flags.corpus(values)
    model = shared_flags.model_for_corpus(values.model, values)
    translator = api.load(*model, glossary=values.glossary)
    check_model_pairs(list(corpus.pairs()), translator.score)
    rows = interruptibly(
        lambda: translator.score(corpus.sources, corpus.targets, batch_size=values.batch_size)
    )
    if values.format == "jsonl":
        for row in rows:
            print(json_line(row.as_json()))
    else:
        _print_table(rows)


def _print_table(rows: list[PairScore]) -> None:
    header = [name for name, value in rows[0]._asdict().items() if value is not None]
    print(*header, sep="\t")
    for row in rows:
        print(*(f"{value:.6g}" for value in row if value is not None), sep="\t")
