"""Shows what training would see in a corpus, and can write that as TSV or xlsx.

It gives counts, lengths, duplicates, the pairs that would be dropped, and the overlap with a dev
set. With --config it learns that config's vocabulary, to apply its limits of length as well.

Examples:
  introvnmt data --corpus=memory.tmx --langs=en,de --output=clean.tsv
  introvnmt data --source=train.en --target=train.de --dev_corpus=dev.csv --config=multi30k
"""

import os
import sys
from collections.abc import Iterable, Iterator

from absl import flags

from tf_introvnmt.cli import plugins, shared_flags
from tf_introvnmt.console import printable, progress
from tf_introvnmt.data.corpus import Corpus, check_references
from tf_introvnmt.data.mistakes import check_training_pairs
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Pair, Record
from tf_introvnmt.data.readers.writing import output_format, write_records
from tf_introvnmt.data.selection import Selection
from tf_introvnmt.data.splits import load_splits, read_split, split_pairs
from tf_introvnmt.data.summary import Summary
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import open_output

STDOUT_NAMES = "-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_splits(values)
    shared_flags.define_config(values)
    plugins.define_flag(values)
    output = "Write the pairs that are kept, as source, a tab, target, or as .xlsx. - is stdout."
    flags.DEFINE_string("output", None, output, values)


def run(values: flags.FlagValues) -> None:
    output_format(values.output or "-", Layout())  # a wrong name is refused before any reading
    if values.set and not values.config:
        raise UserError("--set changes a config. Give --config too.")
    output_name = values.output or os.devnull
    with open_output(output_name, shared_flags.input_paths(values)) as output:
        pairs, selection, held_out = _read(values)
        summary = Summary()

        def kept() -> Iterator[Record]:
            for chunk in selection.chunks(progress(pairs, "Reading")):
                summary.add(chunk.pairs)
                yield from (Record(source, target) for source, target in chunk.pairs)

        write_records(output, output_name, kept(), CorpusFile("the corpus"))
        if not selection.kept:
            raise UserError(f"{selection.account('pairs')} Check the columns and the limits.")
    report = "\n".join([selection.account("pairs"), "", *summary.lines(held_out)])
    print(printable(report), file=sys.stderr if values.output in STDOUT_NAMES else sys.stdout)


def _read(values: flags.FlagValues) -> tuple[Iterable[Pair], Selection, dict[str, Corpus]]:
    """The training pairs, what is to select among them, and those of dev and test that exist."""
    if values.config:
        config = shared_flags.config(values)
        splits = load_splits(config)  # which warns of a mistaken corpus
        selection = Selection(config.text, learn_vocabularies(splits.train, config.text))
        return splits.train.pairs(), selection, _given(dev=splits.dev, test=splits.test)
    data = shared_flags.data_config(values)
    held_out = _given(dev=read_split(data, "dev"), test=read_split(data, "test"))
    for split, corpus in held_out.items():
        check_references(corpus, f"the {split} set")
    return check_training_pairs(split_pairs(data, "train"), held_out), Selection(), held_out


def _given(**corpora: Corpus | None) -> dict[str, Corpus]:
    return {split: corpus for split, corpus in corpora.items() if corpus}
