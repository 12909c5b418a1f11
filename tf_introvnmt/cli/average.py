"""Averages the weights of a stage's last checkpoints, or of several models, into a new model.

Examples:
  introvnmt average --model=runs/mine/rnnsearch --last=5 --output=runs/mine-averaged
  introvnmt average --model=runs/general --model=runs/fine-tuned --output=runs/between
"""

from absl import flags

from tf_introvnmt.cli import shared_flags
from tf_introvnmt.files import user_path
from tf_introvnmt.storage.averaging import average_models


def define_flags(values: flags.FlagValues) -> None:
    model = "A run's folder (its last stage) or one stage. Repeatable."
    flags.DEFINE_multi_string("model", [], model, values)
    last = "Take this many of the checkpoints that training.keep_checkpoints kept, not the best."
    flags.DEFINE_integer("last", None, last, lower_bound=1, flag_values=values)
    flags.DEFINE_string("output", None, "A new folder, which --model then takes.", values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model", "output")
    print(average_models(values.model, values.last, user_path(values.output)))
