"""Translates text, one line out for each line in.

Examples:
  echo "The dog sees you." | introvnmt translate --model=runs/demo
  introvnmt translate --model=runs/demo --input=in.en --output=out.jsonl --n_best=5 --format=jsonl
"""

import itertools
import json
import sys

from absl import flags
from tqdm import tqdm

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.data.lines import read_lines
from tf_introvnmt.decoding.translator import Hypothesis, check_search_sizes
from tf_introvnmt.files import open_output

CHUNK_BATCHES = 16  # read and sorted by length together


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_model(values)
    flags.DEFINE_string("input", "-", "The text to translate, plain or .gz; - is stdin.", values)
    flags.DEFINE_string("output", "-", "Where to write UTF-8, plain or .gz; - is stdout.", values)
    shared_flags.define_encoding(values)
    shared_flags.define_beam_size(values)
    shared_flags.define_batch_size(values)
    n_best = "Translations a line, best first; as text they are separated by tabs."
    flags.DEFINE_integer("n_best", 1, n_best, flag_values=values)
    flags.DEFINE_enum("format", "text", ["text", "jsonl"], "jsonl adds source and scores.", values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model")
    check_search_sizes(values.n_best, values.beam_size, values.batch_size)
    lines = read_lines(values.input, values.encoding)
    if values.input != "-":  # a file that cannot be read is reported before the model is loaded
        lines = itertools.chain(list(itertools.islice(lines, 1)), lines)
    is_typed = values.input == "-" and sys.stdin.isatty()
    chunk_size = 1 if is_typed else CHUNK_BATCHES * values.batch_size
    no_bar = values.output == "-" or None  # None: a bar only on a terminal
    with (
        open_output(values.output) as file,
        tqdm(unit=" lines", leave=False, disable=no_bar) as bar,
    ):
        translator = api.load(values.model)
        while chunk := list(itertools.islice(lines, chunk_size)):
            found = translator.n_best(
                chunk, values.n_best, beam_size=values.beam_size, batch_size=values.batch_size
            )
            for source, hypotheses in zip(chunk, found, strict=True):
                file.write(f"{_format(source, hypotheses, values.format)}\n".encode())
            file.flush()
            bar.update(len(chunk))


def _format(source: str, hypotheses: list[Hypothesis], style: str) -> str:
    texts, scores = zip(*hypotheses, strict=True)
    if style == "text":
        return "\t".join(texts) if any(texts) else ""
    row = json.dumps(
        {"source": source, "translations": texts, "scores": scores}, ensure_ascii=False
    )
    # JSON allows these bare, but many readers take them for the end of a line.
    return row.translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)})
