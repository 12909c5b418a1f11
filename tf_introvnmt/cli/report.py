"""Writes one self-contained HTML page about a run, finished or not.

It has each stage's curves, scores and translations, what the inferer can tell apart, attention
maps, and the translations that the model trusts least. 'train' writes it too.

Examples:
  introvnmt report --run_dir=runs/mine
  introvnmt report --run_dir=runs/mine --source=news.en --target=news.de --output=news.html
"""

from pathlib import Path

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import plugins, shared_flags
from tf_introvnmt.config.schema import FILE_KEYS
from tf_introvnmt.endings import check_ending
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.files import is_written_in_place, open_output, user_path
from tf_introvnmt.pretrained.locating import locate_model
from tf_introvnmt.storage.folders import REPORT, RUN, trained_stages
from tf_introvnmt.storage.records import read_record

HTML_ENDINGS = ".html", ".htm"


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("run_dir", None, "The folder of the run.", values)
    output = f"Where to write the page; - is stdout. Default: {REPORT} in the run."
    flags.DEFINE_string("output", None, output, values)
    flags.DEFINE_enum("split", "dev", ["dev", "test"], "The run's set to translate.", values)
    shared_flags.define_corpus(values, ", in place of --split")
    plugins.define_flag(values)


def run(values: flags.FlagValues) -> None:
    from tf_introvnmt.report.findings import Scope
    from tf_introvnmt.report.page import check_corpus, render  # its libraries take a second to load

    shared_flags.require(values, "run_dir")
    check_ending(values.output or REPORT, "an HTML page", HTML_ENDINGS)
    folder = user_path(values.run_dir)
    if not (systems := trained_stages(folder)):
        raise UserError(
            f"{folder} holds no trained stage. Give the --run_dir of a run that has been "
            "validated at least once."
        )
    inputs = shared_flags.input_paths(values)
    model = shared_flags.model_for_corpus(str(folder / systems[-1]), values)
    if shared_flags.names_files(values):
        corpus = shared_flags.corpus(values)
        about = user_path(values.corpus or values.source).name
    else:
        locate_model(model.folder, values.langs)  # which refuses a direction that it lacks
        corpus = held_out_set(model.folder, values.split, model.langs)
        about = f"the {values.split} set"
        inputs += _corpus_files(folder)
    output = values.output or folder / REPORT
    with open_output(output, inputs) as file:
        last = api.load(*model)
        check_corpus(folder, last, corpus, about)
        file.write(render(folder, last, corpus, about, Scope()))
    if output != "-" and not is_written_in_place(user_path(output)):  # it may be stdout itself
        print(output)


def _corpus_files(run: Path) -> list[str]:
    """The files that `train` was given, from which the run's dev and test sets are read again."""
    data = read_record(run / RUN).config.data
    return [path for key in FILE_KEYS if (path := getattr(data, key))]
