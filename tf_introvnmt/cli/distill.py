"""Trains a faster student on a model's translations. Run again, it resumes.

Source text alone will do. Any references are used only as the dev set.

Examples:
  introvnmt distill --model=runs/mine --source=more.en --run_dir=runs/student --max_minutes=90
  introvnmt distill --model=runs/mine --corpus=train.tsv --dev_corpus=dev.tsv --langs=en,de \\
      --run_dir=runs/student --glossary=terms.csv
"""

from absl import flags

from tf_introvnmt.api import terms_for
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.cli.train import print_results
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path
from tf_introvnmt.pretrained.ensembles import locate_members


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_ensemble(values)
    shared_flags.define_run(values, "of which the teacher takes up to half")
    shared_flags.define_glossary(values)
    shared_flags.define_config(values)
    shared_flags.define_splits(values)


def run(values: flags.FlagValues) -> None:
    from tf_introvnmt.training.distillation import distill

    shared_flags.require(values, "model", "run_dir")
    sources = None
    if values.source and not (values.target or values.corpus):
        sources = values.source
        values["source"].unparse()  # a config takes a source only with its target
    config = shared_flags.config(values, "seed", "max_minutes")
    if not (sources or config.data.files("train") or config.data.name):
        raise UserError("The text is missing. Give --source, or --corpus.")

    teacher = locate_members(values.model, language_codes(config.data))
    glossary = terms_for(teacher.first, values.glossary) if values.glossary else {}
    folder = user_path(values.run_dir)
    print_results(distill(teacher, glossary, config, folder, sources), folder)
