"""Translates text, one line out for each line in, or a document into one of the same form.

Examples:
  echo "The dog sees you." | introvnmt translate --model=runs/demo
  introvnmt translate --model=runs/demo --input=in.en --output=out.jsonl --n_best=5 --format=jsonl
  introvnmt translate --model=hf://google-t5/t5-small --langs=en,fr --input=in.en
  introvnmt translate --model=runs/mine --input=app.po --output=de.po --glossary=terms.csv
  introvnmt translate --model=runs/mine --like=formal.tsv < in.en
  echo "You see the dog." | introvnmt translate --model=runs/demo --samples=10 --seed=7
  introvnmt translate --server=http://localhost:8501/v1/models/introvnmt < in.en
"""

import functools
import math
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, BinaryIO

from absl import flags
from tqdm import tqdm

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags, translate_document
from tf_introvnmt.cli.json_lines import LINE_BREAKS, json_line
from tf_introvnmt.cli.signals import interruptibly
from tf_introvnmt.cli.source_chunks import source_chunks
from tf_introvnmt.console import warn
from tf_introvnmt.endings import check_ending, format_ending
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import UnfinishedOutput, open_output
from tf_introvnmt.inference.checks import check_has_z, check_search_sizes
from tf_introvnmt.inference.translator import Hypothesis, Translator
from tf_introvnmt.pretrained.ensembles import locate_members
from tf_introvnmt.quality.pair_score import PairScore
from tf_introvnmt.serving.client.client import DEFAULT_TIMEOUT, Client

CHUNK_BATCHES = 16  # read and sorted by length together
MBR_SAMPLES = 20

JSON_LINES_ENDINGS = ".jsonl", ".ndjson"
TEXT_ENDINGS = ".txt", ".tsv"
# What an export has fixed, or a server does not give.
MODEL_FLAGS = (
    *("beam_size", "spread", "temperature", "details", "quality"),
    *("langs", "glossary", "like"),
)

_BREAKS_TO_SPACES = {ord(character): " " for character in LINE_BREAKS}


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_ensemble(values)
    shared_flags.define_direction(values)
    shared_flags.define_glossary(values)
    shared_flags.define_like(values)
    server = "In place of --model: http://HOST:8501/v1/models/NAME or grpc://HOST:8500/NAME."
    flags.DEFINE_string("server", None, server, values)
    timeout = "Seconds to wait for the server's answer to a batch."
    flags.DEFINE_float("timeout", DEFAULT_TIMEOUT, timeout, flag_values=values)
    text = "Text, plain or packed, or a .po, .xlf, .json, .html, .srt or .vtt document; - is stdin."
    flags.DEFINE_string("input", "-", text, values)
    output = "Where to write UTF-8, plain or as .gz, .bz2 or .xz; - is stdout."
    flags.DEFINE_string("output", "-", output, values)
    shared_flags.define_encoding(values)
    shared_flags.define_beam_size(values)
    shared_flags.define_batch_size(values)
    n_best = "Translations per line, best first; as text they are separated by tabs."
    flags.DEFINE_integer("n_best", 1, n_best, flag_values=values)
    jsonl = "jsonl adds the source, the scores and the warnings."
    flags.DEFINE_enum("format", "text", ["text", "jsonl"], jsonl, values)
    shared_flags.define_sampling(values, "Give this many samples per line, laid out as the n best.")
    mbr = f"Give only the sample that agrees best with all, by chrF. Of {MBR_SAMPLES}, or --samples"
    flags.DEFINE_boolean("mbr", False, mbr, values)
    details = "Add to jsonl each token's log-probability and attention."
    flags.DEFINE_boolean("details", False, details, values)
    quality = "Add to jsonl each translation's quality, and the risk of each word of the first."
    flags.DEFINE_boolean("quality", False, quality, values)


def run(values: flags.FlagValues) -> None:
    _check_model_or_server(values)
    check_search_sizes(values.n_best, values.beam_size, values.batch_size)
    if translate_document.is_document(values):
        translate_document.check_flags(values)
        with _translator(values) as translator:
            translate_document.run(translator, values)
    else:
        _translate_lines(values)


def _translator(values: flags.FlagValues) -> AbstractContextManager[Translator | Client]:
    if values.server:
        return Client(values.server, timeout=values.timeout)
    translator = api.load(values.model, values.langs, glossary=values.glossary, like=values.like)
    return nullcontext(translator)


def _translate_lines(values: flags.FlagValues) -> None:
    if values.mbr:
        values.set_default("samples", MBR_SAMPLES)
    _check_flags(values)
    chunk_size = _chunk_size(values)
    first_size = math.ceil(chunk_size / CHUNK_BATCHES)  # one batch, so that output begins soon
    with (
        open_output(values.output, shared_flags.input_paths(values)) as output,
        closing(source_chunks(values.input, values.encoding, first_size, chunk_size)) as chunks,
        _translator(values) as translator,
    ):
        _write_translations(translator, chunks, output, values)


def _check_flags(values: flags.FlagValues) -> None:
    shared_flags.sampling(values)
    if values.samples and values.n_best > 1:
        raise UserError("--n_best does not go with --samples or --mbr. Give one or the other.")
    for name in "details", "quality":
        if values[name].value and values.format != "jsonl":
            raise UserError(f"Plain text has no place for --{name}. Give --format=jsonl too.")
    _check_output_ending(values)
    if values.quality:
        check_has_z(locate_members(values.model, values.langs).manifest())


def _check_model_or_server(values: flags.FlagValues) -> None:
    if not values.server:
        shared_flags.require(values, "model")
        if values["timeout"].present:
            raise UserError("--timeout applies to a server alone. Give --server, or leave it out.")
    elif values.model:
        raise UserError("--server takes the place of --model. Give one or the other.")
    else:
        for name in MODEL_FLAGS:
            if values[name].present:
                raise UserError(
                    f"--{name} cannot be sent to a server. Leave it out, or give --model."
                )


def _check_output_ending(values: flags.FlagValues) -> None:
    ending = format_ending(values.output)
    if values.format == "jsonl":
        check_ending(values.output, "JSON Lines", JSON_LINES_ENDINGS)
    elif ending in JSON_LINES_ENDINGS:
        raise UserError(
            f"The output is plain text, and no {ending} file. Give --format=jsonl, or another name."
        )
    else:
        check_ending(values.output, "plain text", TEXT_ENDINGS)


def _chunk_size(values: flags.FlagValues) -> int:
    """The lines that are translated together: fewer, where each takes several rows of a batch."""
    # Details hold a matrix for each hypothesis, so with them the n best count as rows too.
    rows_per_line: int = values.samples or (values.n_best if values.details else 1)
    rows: int = CHUNK_BATCHES * values.batch_size
    return math.ceil(rows / rows_per_line)


def _write_translations(
    translator: Translator | Client,
    chunks: Iterable[list[str]],
    output: BinaryIO,
    values: flags.FlagValues,
) -> None:
    """If the input or the server fails midway, the lines that are done are kept."""
    done = 0
    hide_bar = values.output == "-" or None  # None: a bar only on a terminal
    with tqdm(unit=" lines", leave=False, disable=hide_bar) as bar:
        try:
            for chunk in chunks:
                work = functools.partial(_output_lines, translator, chunk, done + 1, values)
                lines = interruptibly(work)
                output.write("".join(f"{line}\n" for line in lines).encode())
                output.flush()
                done += len(chunk)
                bar.update(len(chunk))
        except UserError as error:
            if done == 0:
                raise
            raise UnfinishedOutput(f"{error} The translations up to line {done:,} are in") from None


def _output_lines(
    translator: Translator | Client, chunk: list[str], first_line: int, values: flags.FlagValues
) -> list[str]:
    """One line of output for each line of `chunk`. Plain text has its warnings on stderr."""
    rows = _hypotheses(translator, chunk, values)
    if values.format == "text":
        for number, hypotheses in enumerate(rows, first_line):
            for warning in _warnings(hypotheses):
                warn(f"Line {number:,}: {warning}")
        has_columns = values.n_best > 1 or (values.samples is not None and not values.mbr)
        return [_text_line(hypotheses, has_columns) for hypotheses in rows]
    scores: Iterable[list[PairScore | None] | None] = [None] * len(chunk)
    if values.quality and isinstance(translator, Translator):
        scores = translator.judge(chunk, rows, batch_size=values.batch_size)
    return [_json_line(*row) for row in zip(chunk, rows, scores, strict=True)]


def _hypotheses(
    translator: Translator | Client, chunk: list[str], values: flags.FlagValues
) -> list[list[Hypothesis]]:
    search: dict[str, Any] = {"batch_size": values.batch_size}
    sampling: dict[str, Any] = {"seed": values.seed, "mbr": values.mbr}
    if not values.server:  # a server's are fixed in its export
        search |= {"beam_size": values.beam_size, "details": values.details}
        sampling |= {"spread": values.spread, "temperature": values.temperature}
    if values.samples:
        return translator.sample(chunk, values.samples, **sampling, **search)
    return translator.n_best(chunk, values.n_best, **search)


def _warnings(hypotheses: list[Hypothesis]) -> list[str]:
    """Those of any of a row's translations, each once."""
    return list(dict.fromkeys(warning for each in hypotheses for warning in each.warnings))


def _text_line(hypotheses: list[Hypothesis], has_columns: bool) -> str:
    """With `has_columns`, tabs separate the hypotheses and so may not stand inside one."""
    texts = [hypothesis.text.translate(_BREAKS_TO_SPACES) for hypothesis in hypotheses]
    if has_columns:
        texts = [text.replace("\t", " ") for text in texts]
    is_blank = not any(text.strip() for text in texts)
    return texts[0] if is_blank else "\t".join(texts)


def _json_line(
    source: str, hypotheses: list[Hypothesis], scores: list[PairScore | None] | None
) -> str:
    row: dict[str, Any] = {
        "source": source,
        "translations": [hypothesis.text for hypothesis in hypotheses],
        "scores": [hypothesis.score for hypothesis in hypotheses],
        "warnings": _warnings(hypotheses),
    }
    if scores is not None:
        row["qualities"] = [score.quality if score else None for score in scores]
        first = scores[0].as_json() if scores[0] else {}
        row["words"] = first.get("words", [])
        row["source_words"] = first.get("source_words", [])
        row["warnings"] = list(dict.fromkeys(row["warnings"] + first.get("warnings", [])))
    if details := [each.details._asdict() for each in hypotheses if each.details]:
        row["details"] = details
    return json_line(row)
