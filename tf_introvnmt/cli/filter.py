"""Keeps the pairs of a corpus that a model trusts most, in their order.

Pairs are ranked by the quality that 'score' prints. The rows that are kept are written as they
were, with their header and their other columns. The ending of --output chooses the format: the
corpus's own (.tsv, .csv, .jsonl, .json, .parquet), or .tsv or .xlsx for any corpus.

Examples:
  introvnmt filter --model=runs/mine --corpus=crawl.tsv.gz --keep=0.8 --output=clean.tsv
  introvnmt filter --model=runs/mine --corpus=crawl.jsonl --keep=0.8 --output=clean.jsonl
  introvnmt filter --model=runs/mine --source=web.en --target=web.de --threshold=0.5 > clean.tsv
"""

import functools
from collections.abc import Iterator

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.config.schema import DataConfig
from tf_introvnmt.console import note, progress, warn
from tf_introvnmt.data.lines import peeked
from tf_introvnmt.data.mistakes import check_model_stream
from tf_introvnmt.data.readers.pairs import read_records
from tf_introvnmt.data.readers.reading import CorpusFile, Record
from tf_introvnmt.data.readers.writing import output_format, write_records
from tf_introvnmt.data.splits import split_pairs
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import open_output
from tf_introvnmt.inference.checks import check_batch_size
from tf_introvnmt.quality.filtering import Filter
from tf_introvnmt.storage.folders import is_calibrated


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_model(values)
    shared_flags.define_corpus(values)
    flags.DEFINE_float(
        "keep", None, "The share of the pairs to keep, as in 0.8.", flag_values=values
    )
    threshold = "In place of --keep, the lowest quality to keep, from 0 to 1."
    flags.DEFINE_float("threshold", None, threshold, flag_values=values)
    output = "Where to write the kept rows, packed if it ends in .gz, .bz2 or .xz; - is stdout."
    flags.DEFINE_string("output", "-", output, values)
    shared_flags.define_batch_size(values)


def run(values: flags.FlagValues) -> None:
    _check_flags(values)
    model = shared_flags.model_for_corpus(values.model, values)
    if values.threshold and not is_calibrated(model.folder):
        warn("This model has no calibrated quality, so sound pairs may score low. Prefer --keep.")
    corpus, records = _open_corpus(shared_flags.data_config(values))
    output_format(values.output, corpus.layout)  # a wrong name is refused before the model loads
    with open_output(values.output, shared_flags.input_paths(values)) as output:
        translator = api.load(*model)
        checked = check_model_stream(records, translator.score)
        scored = progress(checked, "Scoring")
        try_scoring = functools.partial(translator.try_scoring, batch_size=values.batch_size)
        corpus_filter = Filter(try_scoring)
        if values.keep:
            kept = corpus_filter.best(values.keep, scored)
        else:
            kept = corpus_filter.at_least(values.threshold, scored)
        kept = peeked(kept)  # so that not even a header is written if no row is kept
        if not corpus_filter.selection.kept:
            account = corpus_filter.selection.account("pairs")
            raise UserError(f"{account} Check the languages' order, and any --threshold.")
        write_records(output, values.output, kept, corpus)
    note(corpus_filter.selection.account("pairs"))


def _check_flags(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model")
    check_batch_size(values.batch_size)
    if (values.keep is None) == (values.threshold is None):
        raise UserError("Give either --keep, as in --keep=0.8, or --threshold.")
    if values.keep is not None and not 0 < values.keep <= 1:
        raise UserError(f"--keep is {values.keep:g}. Give a share above 0 and up to 1, as in 0.8.")
    if values.threshold is not None and not 0 <= values.threshold <= 1:
        raise UserError(f"--threshold is {values.threshold:g}. Give a quality from 0 to 1.")


def _open_corpus(data: DataConfig) -> tuple[CorpusFile, Iterator[Record]]:
    """The corpus's layout and its records, of which the first has been read to learn that."""
    if data.corpus:
        corpus = CorpusFile(data.corpus, data.langs, data.columns)
        return corpus, peeked(read_records(data.corpus, corpus, data.encoding))
    pairs = split_pairs(data, "train")
    return CorpusFile(str(data.source)), peeked(Record(source, target) for source, target in pairs)
