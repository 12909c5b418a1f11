"""Trains a run's stages in turn, from wherever it last stopped."""

from pathlib import Path

from tf_introvnmt.config import Config, System, stages_of
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.preparation import clean_corpus, encode_corpus
from tf_introvnmt.data.vocabulary import learn_vocabularies
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.folders import latest_stage
from tf_introvnmt.models.storage import load_vocabularies
from tf_introvnmt.training.checkpoint import StageState, read_state
from tf_introvnmt.training.schedule import Clock
from tf_introvnmt.training.stage import Run, Stage
from tf_introvnmt.training.systems import default_strategy, precision


def train_stages(
    config: Config, folder: Path, splits: Splits, clock: Clock
) -> dict[System, StageState]:
    systems, latest = list(stages_of(config)), latest_stage(folder)
    states = {system: read_state(folder / system) for system in systems}
    clock.add(max(state.run_seconds for state in states.values()))
    # Stages before the latest are over, even if they have since been deleted to save space.
    pending = [s for s in systems[systems.index(latest or systems[0]) :] if not states[s].finished]
    if not pending:
        return states
    if latest and clock.left() <= 0:
        raise UserError(
            f"The run in {folder} has already taken {clock.elapsed() / 60:.1f} minutes, which "
            f"leaves none of max_minutes={config.max_minutes:g} to train in. The budget is for "
            "the whole run: give a larger --max_minutes."
        )

    corpus = clean_corpus(splits.train)
    if latest:
        vocabularies = load_vocabularies(folder / latest)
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
