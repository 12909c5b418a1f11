"""Translates text, one line out for each line in.

Examples:
  echo "The dog sees you." | introvnmt translate --model=runs/demo
  introvnmt translate --model=runs/demo --input=in.en --output=out.jsonl --n_best=5 --format=jsonl
  echo "You see the dog." | introvnmt translate --model=runs/demo --samples=10 --seed=7
  introvnmt translate --server=http://localhost:8501/v1/models/introvnmt < in.en
"""

import itertools
import json
import math
import sys
from typing import Any

from absl import flags
from tqdm import tqdm

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.data.formats.sides import read_side
from tf_introvnmt.data.lines import begun, read_lines
from tf_introvnmt.decoding.requests import check_has_z, check_search_sizes
from tf_introvnmt.decoding.translator import Hypothesis, Translator, qualities
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import open_output
from tf_introvnmt.models.folders import find_model, manifest_of
from tf_introvnmt.serving.client.client import DEFAULT_TIMEOUT, Client

CHUNK_BATCHES = 16  # read and sorted by length together
MBR_SAMPLES = 20


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_model(values)
    server = "In place of --model: http://HOST:8501/v1/models/NAME or grpc://HOST:8500/NAME."
    flags.DEFINE_string("server", None, server, values)
    timeout = "Seconds to wait for the server's answer to a batch."
    flags.DEFINE_float("timeout", DEFAULT_TIMEOUT, timeout, flag_values=values)
    flags.DEFINE_string("input", "-", "The text to translate, plain or packed; - is stdin.", values)
    flags.DEFINE_string("output", "-", "Where to write UTF-8, plain or .gz; - is stdout.", values)
    shared_flags.define_encoding(values)
    shared_flags.define_beam_size(values)
    shared_flags.define_batch_size(values)
    n_best = "Translations a line, best first; as text they are separated by tabs."
    flags.DEFINE_integer("n_best", 1, n_best, flag_values=values)
    flags.DEFINE_enum("format", "text", ["text", "jsonl"], "jsonl adds source and scores.", values)
    shared_flags.define_sampling(values, "Give this many samples a line, laid out as the n best.")
    mbr = f"Give only the sample that agrees best with all, by chrF. Of {MBR_SAMPLES}, or --samples"
    flags.DEFINE_boolean("mbr", False, mbr, values)
    details = "Add to jsonl each token's log-probability and attention."
    flags.DEFINE_boolean("details", False, details, values)
    quality = "Add to jsonl each translation's quality, from 0 to 1, as 'score' gives it."
    flags.DEFINE_boolean("quality", False, quality, values)


def run(values: flags.FlagValues) -> None:
    _check_model_or_server(values)
    check_search_sizes(values.n_best, values.beam_size, values.batch_size)
    if values.mbr:
        values.set_default("samples", MBR_SAMPLES)
    sampling = shared_flags.sampling(values)
    if values.samples and values.n_best > 1:
        raise UserError("--n_best does not go with --samples or --mbr. Give one or the other.")
    for name in "details", "quality":
        if values[name].value and values.format != "jsonl":
            raise UserError(f"Plain text has no place for --{name}. Give --format=jsonl too.")
    if values.quality:
        check_has_z(manifest_of(find_model(values.model)))
    options = {name: getattr(values, name) for name in ("beam_size", "batch_size", "details")}
    if values.server:
        options, sampling = {"batch_size": values.batch_size}, {"seed": values.seed}
    lines = read_lines(values.input, values.encoding)  # a pipe is line for line, whatever it holds
    if values.input != "-":
        lines = begun(sentence.text for sentence in read_side(values.input, values.encoding))
    is_typed = values.input == "-" and sys.stdin.isatty()
    # Details hold a matrix for each hypothesis, so fewer lines are kept in memory at once.
    a_line = values.samples or (values.n_best if values.details else 1)
    chunk_size = 1 if is_typed else math.ceil(CHUNK_BATCHES * values.batch_size / a_line)
    no_bar = values.output == "-" or None  # None: a bar only on a terminal
    with (
        open_output(values.output, shared_flags.input_paths(values)) as file,
        tqdm(unit=" lines", leave=False, disable=no_bar) as bar,
    ):
        translator = (
            Client(values.server, timeout=values.timeout)
            if values.server
            else api.load(values.model)
        )
        size = math.ceil(chunk_size / CHUNK_BATCHES)  # at first one batch, so output begins soon
        while chunk := list(itertools.islice(lines, size)):
            size = chunk_size
            if values.samples:
                found = translator.sample(
                    chunk, values.samples, mbr=values.mbr, **sampling, **options
                )
            else:
                found = translator.n_best(chunk, values.n_best, **options)
            extras: list[dict[str, Any]] = [{}] * len(chunk)
            if values.quality and isinstance(translator, Translator):
                judged = qualities(translator, chunk, found, values.batch_size)
                extras = [{"qualities": row} for row in judged]
            for row in zip(chunk, found, extras, strict=True):
                file.write(f"{_format(*row, values.format)}\n".encode())
            file.flush()
            bar.update(len(chunk))


def _check_model_or_server(values: flags.FlagValues) -> None:
    if not values.server:
        shared_flags.require(values, "model")
        if values["timeout"].present:
            raise UserError("--timeout applies to a server alone. Give --server, or leave it out.")
    elif values.model:
        raise UserError("--server takes the place of --model. Give one or the other.")
    else:
        for name in "beam_size", "spread", "temperature", "details", "quality":
            if values[name].present:
                raise UserError(f"A server cannot change --{name}. Leave it out, or give --model.")


def _format(source: str, hypotheses: list[Hypothesis], extra: dict[str, Any], style: str) -> str:
    texts, scores = zip(*hypotheses, strict=True)
    if style == "text":
        return "\t".join(texts) if any(texts) else ""
    row: dict[str, Any] = {"source": source, "translations": texts, "scores": scores} | extra
    if details := [h.details._asdict() for h in hypotheses if h.details]:
        row["details"] = details
    line = json.dumps(row, ensure_ascii=False)
    # JSON allows these bare, but many readers take them for the end of a line.
    return line.translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)})
