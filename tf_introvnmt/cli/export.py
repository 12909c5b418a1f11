"""Writes a model as the next numbered SavedModel in a folder that TF Serving can watch.

Examples:
  introvnmt export --model=runs/mine --export_dir=models/en-de
  introvnmt export --model=runs/seed-1 --model=runs/seed-2 --export_dir=models/en-de
"""

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_ensemble(values)
    shared_flags.define_direction(values)
    shared_flags.define_glossary(values)
    shared_flags.define_like(values)
    flags.DEFINE_string("export_dir", None, "The folder that holds the numbered versions.", values)
    limit = f"The signatures refuse a row of more UTF-8 bytes than this. Default: {MAX_ROW_BYTES}."
    flags.DEFINE_integer("max_row_bytes", None, limit, flag_values=values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model", "export_dir")
    options = {name: values[name].value for name in ("max_row_bytes", "langs", "glossary", "like")}
    print(api.export(values.model, values.export_dir, **options))
