"""Measures BLEU, chrF and TER. Given several models, it tests each against the first.

Examples:
  introvnmt evaluate --model=runs/mine --source=test.en --target=test.de
  introvnmt evaluate --model=runs/a --model=runs/b --source=test.en --target=test.de --format=json
"""

import json
from typing import get_args

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.config import BleuConfig, BleuTokenizer
from tf_introvnmt.data.corpus import read_corpus
from tf_introvnmt.decoding.translator import check_search_sizes
from tf_introvnmt.evaluation.metrics import Scores, compare
from tf_introvnmt.models.folders import find_model, manifest_of


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("model", [], f"{shared_flags.MODEL_HELP} Repeatable.", values)
    shared_flags.define_corpus(values)
    shared_flags.define_encoding(values)
    shared_flags.define_beam_size(values)
    shared_flags.define_batch_size(values)
    tokenize = "BLEU's tokenizer. Default: the one that the first model was validated with."
    flags.DEFINE_enum("tokenize", None, get_args(BleuTokenizer), tokenize, values)
    lowercase = "Ignore case in BLEU. Default: as the first model was validated."
    flags.DEFINE_boolean("lowercase", None, lowercase, values)
    flags.DEFINE_enum("format", "text", ["text", "json"], "How to print the scores.", values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model", "source", "target")
    check_search_sizes(1, values.beam_size, values.batch_size)
    folders = [find_model(model) for model in values.model]
    corpus = read_corpus(values.source, values.target, values.encoding)
    usual = manifest_of(folders[0]).bleu
    bleu = BleuConfig(
        tokenize=values.tokenize or usual.tokenize,
        lowercase=usual.lowercase if values.lowercase is None else values.lowercase,
    )
    sizes = {"beam_size": values.beam_size, "batch_size": values.batch_size}
    systems = [api.load(folder).translate(corpus.sources, **sizes) for folder in folders]
    results = list(zip(values.model, compare(systems, corpus.targets, bleu), strict=True))
    if values.format == "json":
        print(json.dumps([{"model": model, **scores} for model, scores in results], indent=2))
    else:
        print(*(_as_text(model, scores) for model, scores in results), sep="\n")


def _as_text(model: str, scores: Scores) -> str:
    lines = [model]
    for name, result in scores.items():
        test = f"  p = {result['p_value']:.3f}" if "p_value" in result else ""
        lines.append(f"  {name:<5}{result['score']:6.2f}{test}  {result['signature']}")
    return "\n".join(lines)
