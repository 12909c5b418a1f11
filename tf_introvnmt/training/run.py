"""Trains a run's stages in turn, from wherever it last stopped."""

from pathlib import Path

from tf_introvnmt.config import Config, System, stages_of
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.preparation import clean_corpus, encode_corpus
from tf_introvnmt.data.vocabulary import learn_vocabularies
from tf_introvnmt.models.storage import load_vocabularies
from tf_introvnmt.training.checkpoint import StageState, read_state
from tf_introvnmt.training.schedule import Clock
from tf_introvnmt.training.stage import Run, Stage
from tf_introvnmt.training.systems import default_strategy, precision


def train_stages(
    config: Config, folder: Path, splits: Splits, clock: Clock
) -> dict[System, StageState]:
    states = {system: read_state(folder / system) for system in stages_of(config)}
    clock.add(max(state.run_seconds for state in states.values()))
    pending = [system for system, state in states.items() if not state.finished]
    if not pending:
        return states

    corpus, first = clean_corpus(splits.train), next(iter(states))
    if states[first].step > 0:
        vocabularies = load_vocabularies(folder / first)
    else:
        vocabularies = learn_vocabularies(corpus, config.text)
    train = encode_corpus(corpus, vocabularies, config.text)
    run = Run(config, folder, vocabularies, train, splits.dev, clock, default_strategy())
    devices = ", ".join(
        name.rpartition("device:")[2] for name in run.strategy.extended.worker_devices
    )
    note(f"Training {', '.join(pending)} on {devices} in {precision(config)}.")
    for system in pending:
        states[system] = Stage(run, system).train()
    return states
