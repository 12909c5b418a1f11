"""Flags that mean the same in every command."""

from typing import Any

from absl import flags

from tf_introvnmt.decoding.requests import check_sampling
from tf_introvnmt.decoding.translator import DEFAULT_BATCH_SIZE, DEFAULT_SEED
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
    text = "Sentences a batch; two batches run at once. It changes speed and memory, not results."
    flags.DEFINE_integer("batch_size", DEFAULT_BATCH_SIZE, text, flag_values=values)


def define_beam_size(values: flags.FlagValues) -> None:
    text = "Width of the beam; 1 is greedy. Default: the model's search.beam_size."
    flags.DEFINE_integer("beam_size", None, text, flag_values=values)


def define_sampling(values: flags.FlagValues, samples: str) -> None:
    flags.DEFINE_integer("samples", None, samples, flag_values=values)
    flags.DEFINE_integer("seed", DEFAULT_SEED, "Seed of every draw.", flag_values=values)
    spread = "A sample's z comes from the prior, with its standard deviation times this."
    flags.DEFINE_float("spread", 1.0, spread, flag_values=values)
    temperature = (
        "Above 0, a sample's words are drawn and not searched for. "
        "Default: 0 for a model with a z, and 1 for a model without."
    )
    flags.DEFINE_float("temperature", None, temperature, flag_values=values)


def sampling(values: flags.FlagValues) -> dict[str, Any]:
    """The checked arguments of `Translator.sample`."""
    options = {name: getattr(values, name) for name in ("seed", "spread", "temperature")}
    check_sampling(1 if values.samples is None else values.samples, **options)
    for name in "spread", "temperature":
        if values[name].present and values.samples is None:
            raise UserError(f"--{name} applies to samples alone. Give --samples too.")
    return options


def require(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if not values[name].value:
            purpose = values[name].help.split(";\n")[0].rstrip(".")
            raise UserError(f"--{name} is missing. Give it: {purpose}.")
