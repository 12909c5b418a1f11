"""Keeps the pairs of a corpus that a model trusts most, in their order.

It writes source, a tab, target. Pairs are ranked by the quality that 'score' prints.

Examples:
  introvnmt filter --model=runs/mine --corpus=crawl.tsv.gz --keep=0.8 --output=clean.tsv
  introvnmt filter --model=runs/mine --source=web.en --target=web.de --threshold=0.5 > clean.tsv
"""

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.console import note, progress, warn
from tf_introvnmt.data.formats.writing import check_tsv_name, write_tsv
from tf_introvnmt.data.lines import begun
from tf_introvnmt.data.splits import split_pairs
from tf_introvnmt.decoding.requests import check_search_sizes
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.filtering import Filter
from tf_introvnmt.files import open_output
from tf_introvnmt.models.folders import find_model, manifest_of


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_model(values)
    shared_flags.define_corpus(values)
    flags.DEFINE_float(
        "keep", None, "The share of the pairs to keep, as in 0.8.", flag_values=values
    )
    threshold = "In place of --keep, the lowest quality to keep, from 0 to 1."
    flags.DEFINE_float("threshold", None, threshold, flag_values=values)
    flags.DEFINE_string("output", "-", "Where to write UTF-8, plain or .gz; - is stdout.", values)
    shared_flags.define_batch_size(values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model")
    check_search_sizes(1, None, values.batch_size)
    if (values.keep is None) == (values.threshold is None):
        raise UserError("Give either --keep, as in --keep=0.8, or --threshold.")
    if values.keep is not None and not 0 < values.keep <= 1:
        raise UserError(f"--keep is {values.keep:g}. Give a share above 0 and up to 1, as in 0.8.")
    if values.threshold is not None and not 0 <= values.threshold <= 1:
        raise UserError(f"--threshold is {values.threshold:g}. Give a quality from 0 to 1.")
    check_tsv_name(values.output)
    folder = find_model(values.model)
    manifest = manifest_of(folder)
    if values.threshold and manifest.calibration is None:
        warn("This model has no calibrated quality, so sound pairs may score low. Prefer --keep.")
    read = progress(begun(split_pairs(shared_flags.data_config(values), "train")), "Scoring")
    with open_output(values.output) as file:
        sieve = Filter(api.load(folder), manifest, values.batch_size)
        kept = (
            sieve.best(values.keep, read) if values.keep else sieve.at_least(values.threshold, read)
        )
        write_tsv(file, kept)
        account = sieve.selection.account("pairs")
        if not sieve.selection.kept:
            raise UserError(f"{account} Check the languages' order, and any --threshold.")
    note(account)
