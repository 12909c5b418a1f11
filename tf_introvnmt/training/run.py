"""Trains a run's stages in turn, from wherever it last stopped."""

from pathlib import Path

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.systems import System
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.sentence_rules import learn_text_rules
from tf_introvnmt.data.splits import languages
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import find_stage, latest_stage
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import load_vocabularies
from tf_introvnmt.text.rules import TextRules
from tf_introvnmt.training.budget import seconds_spent
from tf_introvnmt.training.checkpoint import StageState, read_state, recover
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.hardware import precision
from tf_introvnmt.training.interruption import immediate_interruption
from tf_introvnmt.training.memory import check_memory
from tf_introvnmt.training.schedule import Clock
from tf_introvnmt.training.stage import Run, Stage
from tf_introvnmt.training.team import Team, default_strategy


def train_stages(
    config: Config, folder: Path, splits: Splits, clock: Clock
) -> dict[System, StageState]:
    """With several workers, the chief must have claimed `folder`, and the others only read it."""
    if (task := this_task()).total > 1:
        note(f"Worker {task.number} of {task.total} is waiting for the others.")
        with immediate_interruption():
            strategy = default_strategy()
    else:
        strategy = default_strategy()
    team = Team(strategy)
    with team.watching_for_losses():
        return _train_stages(config, folder, splits, clock, team)


def _train_stages(
    config: Config, folder: Path, splits: Splits, clock: Clock, team: Team
) -> dict[System, StageState]:
    systems = list(stages_of(config))
    for system in systems if team.is_chief else ():
        recover(folder / system)
    job = config.model_dump(exclude={"data", "init_from"}), splits.train.fingerprint()
    team.check_same("config and corpus", job, "Give each the same command and files.")
    latest = latest_stage(folder)
    states = {system: read_state(folder / system) for system in systems}
    team.check_same("checkpoints", (latest, states), "Give each the same, shared --run_dir.")
    spent = seconds_spent(states)
    clock.add(spent)
    # Stages before the latest are over, even if they have since been deleted to save space.
    pending = [s for s in systems[systems.index(latest or systems[0]) :] if not states[s].finished]
    if not pending:
        return states
    if latest and not clock.covers(spent):
        raise UserError(
            f"The run in {folder} has already taken {spent / 60:.1f} minutes, which "
            f"leaves none of max_minutes={config.max_minutes:g} to train in. The budget is for "
            "the whole run: give a larger --max_minutes."
        )

    if latest or config.init_from is not None:
        known = folder / latest if latest else find_stage(config.init_from or "")
        vocabularies = load_vocabularies(known)
        inherited_rules = Manifest.load(known).text
    else:
        vocabularies = learn_vocabularies(splits.train, config.text)
        inherited_rules = TextRules()
    text_rules = learn_text_rules(splits.train, languages(config.data), inherited_rules)
    team.check_same("vocabulary", vocabularies, "Install the same versions on each.")
    check_memory(config, vocabularies.sizes())
    train = encode_corpus(splits.train, vocabularies, config.text, text_rules.cleaning)
    run = Run(config, folder, vocabularies, text_rules, train, splits.dev, clock, team)
    names = team.strategy.extended.worker_devices
    devices = ", ".join(name.rpartition("device:")[2] for name in names)
    note(f"Training {', '.join(pending)} on {devices} in {precision(config)}.")
    for system in pending:
        states[system] = Stage(run, system).train()
    return states
