"""Flags that mean the same in every command."""

from typing import Any

from absl import flags

from tf_introvnmt.cli import plugins
from tf_introvnmt.config.loading import config_of, load_config, parse_override, presets
from tf_introvnmt.config.schema import FILE_KEYS, FILE_ROLES, SPLIT_PREFIXES, Config, DataConfig
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.run_languages import languages
from tf_introvnmt.data.splits import split_pairs
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.checks import check_sampling
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE, DEFAULT_SEED
from tf_introvnmt.pretrained.locating import Located, check_corpus_direction, locate_for_corpus

MODEL_HELP = (
    "A run's folder (its last stage), one stage of it, an export, or a pretrained hf://ORG/NAME."
)

# The flags, of any command, that name a file or a model's folder to be read.
INPUT_FLAGS = (
    *("model", "run_dir", "init_from"),
    *("input", "reference", "glossary", "like", "monolingual", *FILE_KEYS),
    *("config", "flagfile", "plugin"),
)


def define_model(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, MODEL_HELP, values)
    plugins.define_flag(values)


class EnsembleFlag(flags.MultiFlag[str]):
    """Its values name one thing together, so those of the command line replace a flagfile's."""

    def __init__(self, name: str, text: str) -> None:
        parser, serializer = flags.ArgumentParser[str](), flags.ArgumentSerializer[str]()
        super().__init__(parser, serializer, name, [], text)  # type: ignore[no-untyped-call]


def define_ensemble(values: flags.FlagValues) -> None:
    """--model, for a command that takes several as one."""
    flags.DEFINE_flag(EnsembleFlag("model", f"{MODEL_HELP} Repeat it for an ensemble."), values)
    plugins.define_flag(values)


def define_direction(values: flags.FlagValues) -> None:
    """--langs, for a command that reads no corpus."""
    direction = "The direction, as in en,de, where the model has several. Default: its first."
    flags.DEFINE_string("langs", None, direction, values)


def define_glossary(values: flags.FlagValues) -> None:
    text = "Terms that translations must use: a table with a column for each language."
    flags.DEFINE_string("glossary", None, text, values)


def define_like(values: flags.FlagValues) -> None:
    text = "About twenty example pairs, in any format of a corpus, whose style is to be followed."
    flags.DEFINE_string("like", None, text, values)


def model_for_corpus(model: str, values: flags.FlagValues) -> Located:
    """Finds `model`. If it has several directions, it takes that of the corpus's flags."""
    data = config_of({"data": _data_flags(values)}).data
    located = locate_for_corpus(model, languages(data))
    if data.langs:  # a file's ending, such as .mt, need not be a language
        check_corpus_direction(model, located, data.langs)
    return located


def define_config(values: flags.FlagValues) -> None:
    flags.DEFINE_string("config", None, f"A YAML file or a preset: {', '.join(presets())}.", values)
    change = "key.path=value, to change the config. Repeatable."
    flags.DEFINE_multi_string("set", [], change, values)


def define_run(values: flags.FlagValues, use_of_time: str) -> None:
    flags.DEFINE_string("run_dir", None, "The folder for all that the run writes.", values)
    budget = f"Time for the whole run, {use_of_time}."
    flags.DEFINE_float("max_minutes", None, budget, flag_values=values)
    flags.DEFINE_integer("seed", None, "Seed of all randomness.", flag_values=values)


def define_corpus(values: flags.FlagValues, role: str = "") -> None:
    formats = "TSV, CSV, xlsx, Parquet, JSON Lines, a JSON array, TMX, XLIFF or gettext PO"
    flags.DEFINE_string("corpus", None, f"Both sides{role}: {formats}.", values)
    source = "In place of --corpus, source text: a sentence per line, or a test set's XML or SGML."
    flags.DEFINE_string("source", None, source, values)
    target = "Its translation. Any file may be .gz, .bz2, .xz, ARCHIVE/MEMBER, or - for stdin."
    flags.DEFINE_string("target", None, target, values)
    langs = "The source's and the target's language or heading, as in en,de."
    flags.DEFINE_string("langs", None, langs, values)
    columns = "Their columns, as in 1,2, where a table has more than two and no header."
    flags.DEFINE_string("columns", None, columns, values)
    define_encoding(values)


def define_splits(values: flags.FlagValues) -> None:
    define_corpus(values, " to train on")
    define_split(values, "dev", "to validate on (default: held out)")
    define_split(values, "test", "for the final scores")


def define_split(values: flags.FlagValues, split: str, use: str) -> None:
    for role in FILE_ROLES:
        flags.DEFINE_string(f"{split}_{role}", None, f"As --{role}, {use}.", values)


def config(values: flags.FlagValues, *top_level: str) -> Config:
    """Loads --config, changed by --set, by the corpus's flags and by the flags `top_level`."""
    overrides = dict(map(parse_override, values.set))
    overrides |= {name: values[name].value for name in top_level if values[name].present}
    data = _data_flags(values)
    for prefix in SPLIT_PREFIXES.values():  # flags replace the config's files of the other kind
        corpus_key, *side_keys = (prefix + role for role in FILE_ROLES)
        if corpus_key in data:
            data = dict.fromkeys(side_keys) | data
        elif data.keys() & side_keys:
            data[corpus_key] = None
    overrides |= {f"data.{key}": value for key, value in data.items()}
    return load_config(values.config, overrides)


def data_config(values: flags.FlagValues) -> DataConfig:
    """The corpus's flags, checked, for a command that has no config."""
    if not (values.corpus or values.source or values.target):
        raise UserError("The text is missing. Give --corpus, or --source and --target.")
    if not values.corpus:
        require(values, "source", "target")
    return config_of({"data": _data_flags(values)}).data


def corpus(values: flags.FlagValues) -> Corpus:
    """The text that the corpus's flags name, in memory."""
    return Corpus.from_pairs(split_pairs(data_config(values), "train"))


def names_files(values: flags.FlagValues, *more: str) -> bool:
    """Whether the text is to come from the corpus's flags or those in `more`, and not --split."""
    is_named = any(values[name].value for name in (*FILE_ROLES, *more))
    if is_named and values["split"].present:
        raise UserError("--split takes the place of files. Give one or the other.")
    return is_named


def flag_paths(values: flags.FlagValues) -> list[str]:
    """The values of the flags that name something to read."""
    paths: list[str] = []
    for name in INPUT_FLAGS:
        if name in values and (value := values[name].value):
            paths += value if isinstance(value, list) else [value]
    return paths


def input_paths(values: flags.FlagValues) -> list[str]:
    """All that the flags give a command to read, as the `inputs` of `files.open_output`.

    The files that a config names for its corpus are among them.
    """
    paths = flag_paths(values)
    if "config" in values and values.config:
        if values.config in presets():
            paths.append(str(presets()[values.config]))
        data = config(values).data
        paths += [name for split in SPLIT_PREFIXES for name in data.files(split)]
    return paths


def _data_flags(values: flags.FlagValues) -> dict[str, Any]:
    names = *FILE_KEYS, "monolingual", "langs", "columns", "encoding"
    return {name: values[name].value for name in names if name in values and values[name].present}


def define_encoding(values: flags.FlagValues) -> None:
    flags.DEFINE_string("encoding", "utf-8", "Encoding of the text that is read.", values)


def define_batch_size(values: flags.FlagValues) -> None:
    text = "Sentences per batch, one for each core. It changes speed and memory, not results."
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
        value = values[name].value
        if not value or (isinstance(value, list) and "" in value):
            purpose = values[name].help.split(";\n")[0].rstrip(".")
            raise UserError(f"--{name} is missing. Give it: {purpose}.")
