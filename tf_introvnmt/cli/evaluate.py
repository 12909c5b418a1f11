"""Measures BLEU, chrF and TER, and what z carries. It tests further models against the first.

Examples:
  introvnmt evaluate --model=runs/mine --source=test.en --target=test.de
  introvnmt evaluate --model=runs/a --model=runs/b --source=test.en --target=test.de --format=json
  introvnmt evaluate --model=runs/a --model=runs/b --ensemble --split=test
  introvnmt evaluate --model=runs/mine --source=test.en --target=a.de --reference=b.de --samples=10
  introvnmt evaluate --model=runs/mine --split=dev --diagnostics
"""

import json
from typing import Any, NamedTuple, get_args

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import plugins, shared_flags
from tf_introvnmt.config.schema import BleuConfig, BleuTokenizer
from tf_introvnmt.console import printable
from tf_introvnmt.data.corpus import Corpus, check_references, read_references, with_references
from tf_introvnmt.data.mistakes import warn_if_copied, warn_if_swapped
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.diversity import MAX_COMPARED, diversity
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.evaluation.introspection import inferer_aucs
from tf_introvnmt.evaluation.latents import diagnostics, some_pairs
from tf_introvnmt.evaluation.leakage import warn_if_training_set
from tf_introvnmt.evaluation.metrics import Scores, compare, settled
from tf_introvnmt.evaluation.translating import translate_held_out
from tf_introvnmt.inference import checks
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.pretrained.ensembles import Models, locate_members
from tf_introvnmt.pretrained.locating import Langs, Located, locate_model
from tf_introvnmt.storage.manifest import Manifest

MAX_DIAGNOSED_PAIRS = 3000

Measures = dict[str, dict[str, float]]  # by heading, "diagnostics" or "samples", and then by name


class Rival(NamedTuple):
    """What gets one set of scores: a model, or an ensemble."""

    name: str
    models: Models
    langs: Langs


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("model", [], f"{shared_flags.MODEL_HELP} Repeatable.", values)
    ensemble = "Score the models together, as one ensemble, and not each by itself."
    flags.DEFINE_boolean("ensemble", False, ensemble, values)
    plugins.define_flag(values)
    shared_flags.define_corpus(values)
    reference = "A further translation, line for line; a blank line means none. Repeatable."
    flags.DEFINE_multi_string("reference", [], reference, values)
    group = "Take lines with the same source as one sentence with several references."
    flags.DEFINE_boolean("group", False, group, values)
    split = "In place of files, this set of the run that the first model is from."
    flags.DEFINE_enum("split", None, ["dev", "test"], split, values)
    shared_flags.define_beam_size(values)
    shared_flags.define_batch_size(values)
    tokenize = "BLEU's tokenizer. Default: the first model's, or else one that suits the text."
    flags.DEFINE_enum("tokenize", None, get_args(BleuTokenizer), tokenize, values)
    lowercase = "Ignore case in BLEU. Default: as the first model was validated."
    flags.DEFINE_boolean("lowercase", None, lowercase, values)
    shared_flags.define_sampling(values, "Also measure this many samples per sentence.")
    measures = "Also measure perplexity, what z carries, and what the inferer can tell apart."
    flags.DEFINE_boolean("diagnostics", False, measures, values)
    draws = "Draws of z per pair, for --diagnostics."
    flags.DEFINE_integer("draws", 10, draws, flag_values=values)
    flags.DEFINE_enum("format", "text", ["text", "json"], "How to print the scores.", values)


def run(values: flags.FlagValues) -> None:
    _check_flags(values)
    located = [shared_flags.model_for_corpus(model, values) for model in values.model]
    for model, place in zip(values.model, located, strict=True):  # before the first one's minutes
        _check_model(model, place.manifest(), values)
    if values.split:  # which has no columns for --langs to name
        for model in values.model:
            locate_model(model, values.langs)
    rivals = _rivals(located, values)
    name = f"the {values.split} set" if values.split else "the corpus"
    corpus = _scored_corpus(located, name, values)
    references = corpus.references()
    bleu = settled(_bleu_config(located[0].manifest(), values), references)

    translations = []
    measures = []
    for rival in rivals:
        translator = api.load(rival.models, rival.langs)
        given = f"{name} given to {rival.name}" if len(rivals) > 1 else name
        warn_if_swapped(list(corpus.pairs()), translator.score, given)
        translations.append(translate_held_out(translator, corpus.sources, **_search_sizes(values)))
        measures.append(_further_measures(translator, corpus, bleu, values))

    names = [rival.name for rival in rivals]
    results = zip(names, compare(translations, references, bleu), measures, strict=True)
    if values.format == "json":
        objects = [{"model": model, **scores, **further} for model, scores, further in results]
        print(json.dumps(objects, indent=2))
    else:
        print(*(_as_text(*result) for result in results), sep="\n")


def _rivals(located: list[Located], values: flags.FlagValues) -> list[Rival]:
    if not values.ensemble:
        return [Rival(name, *place) for name, place in zip(values.model, located, strict=True)]
    langs = located[0].manifest().languages
    locate_members(values.model, langs)  # which refuses models that do not fit together
    return [Rival(" + ".join(values.model), values.model, langs)]


def _check_flags(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model")
    checks.check_search_sizes(1, values.beam_size, values.batch_size)
    if values.samples is not None:
        checks.check_range("samples", values.samples, 2, MAX_COMPARED)
    checks.check_range("draws", values.draws, 1, checks.MAX_SAMPLES)
    if values.ensemble and values.diagnostics:
        raise UserError("--diagnostics measures the z of one model. Leave it or --ensemble out.")
    if values["draws"].present and not values.diagnostics:
        raise UserError("--draws applies to the diagnostics alone. Give --diagnostics too.")
    shared_flags.sampling(values)
    if shared_flags.names_files(values, "reference", "group") or not values.split:
        shared_flags.data_config(values)
        if values.corpus and values.reference:
            raise UserError(
                "--reference goes with --source. In a --corpus, repeat the source and give --group."
            )


def _check_model(model: str, manifest: Manifest, values: flags.FlagValues) -> None:
    try:
        if values.diagnostics and manifest.parts.has_z:
            checks.check_offers(manifest, "reconstruct")
        if values.samples:
            checks.check_offers(manifest, "decode")
            checks.check_can_vary(manifest, values.spread, values.temperature)
    except UserError as error:
        raise UserError(f"{model}: {error}") from None


def _scored_corpus(located: list[Located], name: str, values: flags.FlagValues) -> Corpus:
    """Reads the sentences that have a reference, and warns of whatever is amiss with the text."""
    if values.split:
        corpus = held_out_set(located[0].folder, values.split, located[0].langs)
        corpora = [corpus]
    else:
        if values.corpus:
            corpora = [shared_flags.corpus(values)]
        else:
            targets = [values.target, *values.reference]
            corpora = read_references(values.source, targets, values.encoding)
        corpus = with_references(corpora, values.group)
    check_references(corpus, name)
    names = [name, *(f"{name} with --reference={path}" for path in values.reference)]
    for each, its_name in zip(corpora, names, strict=True):
        warn_if_copied(list(each.pairs()), its_name)
    for folder in dict.fromkeys(place.folder for place in located):
        warn_if_training_set(folder, corpora[0], name)
    return corpus.referenced()


def _bleu_config(manifest: Manifest, values: flags.FlagValues) -> BleuConfig:
    """BLEU as that model was validated with it, unless the flags say otherwise."""
    usual = manifest.bleu
    return BleuConfig(
        tokenize=values.tokenize or usual.tokenize,
        lowercase=usual.lowercase if values.lowercase is None else values.lowercase,
    )


def _search_sizes(values: flags.FlagValues) -> dict[str, Any]:
    return {"beam_size": values.beam_size, "batch_size": values.batch_size}


def _further_measures(
    translator: Translator, corpus: Corpus, bleu: BleuConfig, values: flags.FlagValues
) -> Measures:
    """Measures what --diagnostics and --samples ask for."""
    measures = {}
    if values.diagnostics:
        pairs = some_pairs(corpus.all_pairs(), MAX_DIAGNOSED_PAIRS, translator.manifest)
        measures["diagnostics"] = {
            **diagnostics(translator, pairs, values.draws, values.seed, values.batch_size),
            **inferer_aucs(translator, pairs, values.seed, values.batch_size),
            "pairs": len(pairs),
        }
    if values.samples:
        options = shared_flags.sampling(values) | _search_sizes(values)
        samples = translator.sample(corpus.sources, values.samples, **options)
        texts = [[sample.text for sample in group] for group in samples]
        measures["samples"] = diversity(texts, corpus.references(), bleu)
    return measures


def _as_text(model: str, scores: Scores, measures: Measures) -> str:
    lines = [printable(model)]
    for name, result in scores.items():
        test = f"  p = {result['p_value']:.3f}" if "p_value" in result else ""
        lines.append(f"  {name:<5}{result['score']:6.2f}{test}  {result['signature']}")
    for heading, figures in measures.items():
        lines.append(f"  {heading}")
        lines += [f"    {name:<21}{round(value, 2):g}" for name, value in figures.items()]
    return "\n".join(lines)
