"""Flags that mean the same in every command."""

from absl import flags

from tf_introvnmt.decoding.translator import DEFAULT_BATCH_SIZE
from tf_introvnmt.errors import UserError

MODEL_HELP = "A run's folder (its last stage), one stage of it, or an export."


def define_model(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, MODEL_HELP, values)


def define_corpus(values: flags.FlagValues, prefix: str = "", role: str = "") -> None:
    source = f"Source text{role}, a sentence a line; plain or .gz."
    flags.DEFINE_string(f"{prefix}source", None, source, values)
    flags.DEFINE_string(f"{prefix}target", None, "Its translation, line for line.", values)


def define_encoding(values: flags.FlagValues) -> None:
    flags.DEFINE_string("encoding", "utf-8", "Encoding of the text that is read.", values)


def define_batch_size(values: flags.FlagValues) -> None:
    text = "Sentences at a time. It changes speed and memory, not results."
    flags.DEFINE_integer("batch_size", DEFAULT_BATCH_SIZE, text, flag_values=values)


def define_beam_size(values: flags.FlagValues) -> None:
    text = "Width of the beam; 1 is greedy. Default: the model's search.beam_size."
    flags.DEFINE_integer("beam_size", None, text, flag_values=values)


def require(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if not values[name].value:
            purpose = values[name].help.split(";\n")[0].rstrip(".")
            raise UserError(f"--{name} is missing. Give it: {purpose}.")
