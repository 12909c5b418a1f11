"""The story of a run, from a config to an exported model. Read it from top to bottom.

TensorFlow is imported only once the config, the corpus and the folder are known to be sound.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note
from tf_introvnmt.data.back_translations import (
    back_translations_in,
    check_is_target_text,
    check_monolingual,
    monolingual_lines,
    with_back_translations,
)
from tf_introvnmt.data.corpus import Pairs, Splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.run_languages import language_codes, languages
from tf_introvnmt.data.sampling import clean_sample
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.data.synthetic_pairs import SyntheticPairs
from tf_introvnmt.data.text_rules import learn_text_rules
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.runtime import choose_threads, release_memory, using_tensorflow
from tf_introvnmt.storage.folders import BACKWARD, RESULTS, latest_stage
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.teacher import read_teacher
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.text.extension import extended
from tf_introvnmt.text.rules import TextRules
from tf_introvnmt.text.vocabulary import Vocabularies
from tf_introvnmt.training import finishing, resumption, run_folder
from tf_introvnmt.training.back_translation import (
    BackwardRun,
    backward_run,
    check_can_back_translate,
    check_has_time,
    time_for_back_translation,
    translate_back,
)
from tf_introvnmt.training.budget import closing_seconds, plan_continuation
from tf_introvnmt.training.choices import (
    with_chosen_dev_size,
    with_chosen_settings,
    with_recorded_settings,
)
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.directions import check_directions, with_directions
from tf_introvnmt.training.initial_model import copy_initial_model, find_initial_model
from tf_introvnmt.training.resolution import resolve_config

PAIRS_FOR_CHARACTERS = 100_000  # a character that these lack is rare enough to be spelt in bytes


def train_run(config: Config, folder: Path, callbacks: Sequence[Any] = ()) -> dict[str, Any]:
    """Does what `tf_introvnmt.train` promises."""
    # 1. Settle the config, read the corpus, and keep time back for the end.
    config = with_recorded_settings(config, folder)
    given = config.given
    initial = find_initial_model(config, folder)
    config = resolve_config(config, initial)
    initial_manifest = Manifest.load(initial) if initial else None
    check_directions(config, initial_manifest)
    check_can_back_translate(config, initial_manifest)
    clock = Clock(config.max_minutes)
    is_chief = this_task().number == 0
    if given is not None:  # there is no config file: the corpus, the budget and the machine decide
        config = with_chosen_dev_size(config, given)
    splits = load_splits(config)
    monolingual = check_monolingual(config)
    teacher = read_teacher(folder)
    if given is not None:
        lines = monolingual.line_count if monolingual else 0
        config = with_chosen_settings(
            config, given, splits, lines, teacher.minutes if teacher else 0
        )
    if monolingual and not latest_stage(folder):
        check_is_target_text(config, splits.train)
        check_has_time(config, splits)
    choose_threads(config.model.embedding_size)
    clock.reserve(closing_seconds(config, splits))
    if not is_chief:
        _train_beside_the_chief(config, folder, splits, initial, clock)
        return {}

    # 2. Lock the folder. If it holds a run, that must have this config and this corpus.
    with run_folder.claim(folder, config, splits, clock, monolingual):
        if (folder / RESULTS).exists():
            return finishing.finished_results(config, folder, splits)
        initial = copy_initial_model(initial, folder)
        if teacher and not latest_stage(folder):
            clock.add(60 * teacher.minutes)  # which any checkpoint has counted already
        with using_tensorflow():
            # 3. Train, on the real pairs and on any that a backward model makes.
            corpus = splits.train
            if monolingual:
                synthetic = back_translations_in(folder / BACKWARD, monolingual)
                if not latest_stage(folder):  # whose checkpoints have the time that this took
                    backward = backward_run(config, given, splits, folder / BACKWARD)
                    _back_translate(config, backward, synthetic, clock, initial)
                threshold = config.back_translation.threshold
                corpus = with_back_translations(splits, synthetic, threshold)
            states = train_stages(config, folder, splits, clock, callbacks, initial, corpus)
            if not states[config.system].finished:
                note("A callback has stopped the run. Train again to go on with its next stage.")
                return {"stages": finishing.summaries(states)}

            # 4. Fit the judge, export the last stage, score it, and write results and a report.
            return finishing.finish_run(config, folder, splits, states, clock)


def train_stages(
    config: Config,
    folder: Path,
    splits: Splits,
    clock: Clock,
    callbacks: Sequence[Any] = (),
    initial: Path | None = None,
    corpus: Pairs | None = None,
) -> dict[str, StageState]:
    """Trains the stages in turn, from wherever the run last stopped. Every worker runs this.

    A `corpus` is trained on in place of the training set, to which it adds synthetic pairs.
    """
    from tf_introvnmt.training import hardware
    from tf_introvnmt.training.context import RunContext
    from tf_introvnmt.training.preflight import check_can_train
    from tf_introvnmt.training.stage import Stage
    from tf_introvnmt.training.team import join_team

    corpus = corpus or splits.train
    team = join_team()
    with team.reporting_lost_workers():
        # 3a. Find out how far the run has come.
        if team.is_chief:
            resumption.recover_checkpoints(config, folder)
        job = config.model_dump(exclude={"data", "init_from"}), splits.train.fingerprint()
        team.check_same("config and corpus", job, "Give each the same command and files.")
        states = resumption.read_states(config, folder)
        progress = latest_stage(folder), states
        team.check_same("checkpoints", progress, "Give each the same, shared --run_dir.")
        pending = resumption.pending_stages(config, folder, states, clock)
        if not pending:
            return states

        # 3b. Get the vocabulary, and turn the corpus into ids.
        vocabularies, text_rules = _vocabularies_and_rules(config, folder, corpus, initial)
        team.check_same("vocabulary", vocabularies, "Install the same versions on each.")
        check_can_train(config, vocabularies.sizes(), callbacks)
        ids = encode_corpus(corpus, vocabularies, config.text, text_rules.cleaning, splits.train)
        dev = splits.dev
        if most := config.training.validation_sentences:
            dev = dev.referenced().thinned(most)
        run = RunContext(config, folder, vocabularies, text_rules, ids, dev, initial, clock, team)

        # 3c. Train each stage, which starts from the best model of the one before.
        note(f"Training {', '.join(pending)} on {team.devices()} in {hardware.precision(config)}.")
        for name in pending:
            release_memory()  # that of the stage before
            states[name], is_stopped = Stage(run, name, callbacks).train()
            if is_stopped:
                break
        return states


def _back_translate(
    config: Config,
    backward: BackwardRun,
    synthetic: SyntheticPairs,
    clock: Clock,
    initial: Path | None,
) -> None:
    """Trains the backward model and has it translate, from wherever that last stopped."""
    clock.add(synthetic.progress.run_seconds or backward.seconds_spent())
    if not synthetic.progress.finished:
        note("Training a backward model, to translate the monolingual text.")
        own_clock = Clock(backward.config.max_minutes)
        train_stages(backward.config, backward.folder, backward.splits, own_clock, initial=initial)
        lines = monolingual_lines(config)
        translate_back(lines, backward, synthetic, time_for_back_translation(config, clock))


def _vocabularies_and_rules(
    config: Config, folder: Path, corpus: Pairs, initial: Path | None
) -> tuple[Vocabularies, TextRules]:
    """Weights are bound to their vocabulary and their cleaning, so any that exist decide both."""
    own_stage = latest_stage(folder)
    stage = folder / own_stage if own_stage else initial
    if stage is None:
        vocabularies = with_directions(learn_vocabularies(corpus, config.text), config)
        return vocabularies, learn_text_rules(corpus, languages(config.data), TextRules())

    manifest = Manifest.load(stage)
    vocabularies = load_vocabularies(stage, manifest)
    if manifest.is_reverse(language_codes(config.data)):
        manifest, vocabularies = manifest.reversed(), vocabularies.reversed()
    if manifest.origin and not manifest.origin.is_tuned:
        pairs = clean_sample(corpus, PAIRS_FOR_CHARACTERS)
        vocabularies = extended(vocabularies, itertools.chain.from_iterable(pairs))
    is_pretrained = manifest.origin is not None
    rules = learn_text_rules(corpus, languages(config.data), manifest.text, is_pretrained)
    return with_directions(vocabularies, config), rules


def _train_beside_the_chief(
    config: Config, folder: Path, splits: Splits, initial: Path | None, clock: Clock
) -> None:
    """Any other worker only reads the folder, and takes its part in step 3."""
    run_folder.check_same_run(folder, config, splits)
    # In this order: the chief sets the results aside before it records a larger budget.
    if plan_continuation(folder, config, clock) or not (folder / RESULTS).exists():
        with using_tensorflow():
            train_stages(config, folder, splits, clock, initial=initial)
