"""Shows what training would see in a corpus, and can write that as TSV.

It gives counts, lengths, duplicates, the pairs that would be dropped, and the overlap with a dev
set. With --config it learns that config's vocabulary, to apply its limits of length as well.

Examples:
  introvnmt data --corpus=memory.tmx --langs=en,de --output=clean.tsv
  introvnmt data --source=train.en --target=train.de --dev_corpus=dev.csv --config=multi30k
"""

import os
import sys
from collections.abc import Iterator

from absl import flags

from tf_introvnmt.cli import shared_flags
from tf_introvnmt.console import progress
from tf_introvnmt.data.formats.reading import Pair
from tf_introvnmt.data.formats.writing import check_tsv_name, write_tsv
from tf_introvnmt.data.selection import Selection
from tf_introvnmt.data.splits import load_splits, read_split, split_pairs
from tf_introvnmt.data.summary import Summary
from tf_introvnmt.data.vocabulary import learn_vocabularies
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import open_output


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_splits(values)
    shared_flags.define_config(values)
    output = "Write the pairs that are kept: source, a tab, target. - is stdout."
    flags.DEFINE_string("output", None, output, values)


def run(values: flags.FlagValues) -> None:
    check_tsv_name(values.output or "-")
    if values.config:
        config = shared_flags.config(values)
        train, dev, test = load_splits(config)
        pairs, selection = (
            train.pairs(),
            Selection(config.text, learn_vocabularies(train, config.text)),
        )
    elif values.set:
        raise UserError("--set changes a config. Give --config too.")
    else:
        data = shared_flags.data_config(values)
        pairs, selection = split_pairs(data, "train"), Selection()
        dev, test = read_split(data, "dev"), read_split(data, "test")  # type: ignore[assignment]

    summary = Summary()

    def kept() -> Iterator[Pair]:
        for chunk in selection.chunks(progress(pairs, "Reading")):
            summary.add(chunk.pairs)
            yield from chunk.pairs

    with open_output(values.output or os.devnull) as file:
        write_tsv(file, kept())
        if not selection.kept:
            raise UserError(f"{selection.account('pairs')} Check the columns and the limits.")
    held_out = {name: corpus for name, corpus in (("dev", dev), ("test", test)) if corpus}
    report = [selection.account("pairs"), "", *summary.lines(held_out)]
    print(*report, sep="\n", file=sys.stderr if values.output == "-" else sys.stdout)
