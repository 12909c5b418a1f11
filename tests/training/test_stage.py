import dataclasses
import functools
import signal
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import changed, scramble, tiny_config
from tests.training.stand_ins import script_bleu, script_validations, take_steps_eagerly
from tf_introvnmt import UserError
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.inference import graph
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.folders import kept_checkpoints
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.text.rules import TextRules
from tf_introvnmt.training import stage as stage_module
from tf_introvnmt.training import starting
from tf_introvnmt.training.checkpoint import read_state, save_checkpoint
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.stage import MAX_CONSECUTIVE_SKIPS, Stage
from tf_introvnmt.training.team import Team, default_strategy

pytestmark = pytest.mark.slow

SPLITS = demo_splits(train=40, held_out=3)


@functools.cache
def vocabularies_for(text_config):
    return learn_vocabularies(SPLITS.train, text_config)


def make_stage(folder, system="rnnsearch", more=None, clock=None, **settings):
    overrides = {"system": system, "training.batch_size": 8, f"stages.{system}": settings}
    config = tiny_config(overrides | (more or {}))
    vocabularies = vocabularies_for(config.text)
    train = encode_corpus(SPLITS.train, vocabularies, config.text)
    folder.mkdir(exist_ok=True)
    team = Team(default_strategy())
    clock = clock or Clock(None)
    run = RunContext(
        config, folder, vocabularies, TextRules(), train, SPLITS.dev, None, clock, team
    )
    return Stage(run, system)


def before_each_step(stage, action):
    """Has `action(step)` called before the train step with that number."""
    train_step = stage.trainer.train_step

    def watched(source, target, step, rate):
        action(step)
        return train_step(source, target, step, rate)

    watched.get_concrete_function = train_step.get_concrete_function
    stage.trainer.train_step = watched


def test_a_stage_goes_on_after_a_first_step_that_took_all_its_time(tmp_path, monkeypatch):
    script_validations(monkeypatch)
    take_steps_eagerly(monkeypatch)
    seconds = []
    stage = make_stage(tmp_path, clock=Clock(10, lambda: sum(seconds)), steps=100)
    before_each_step(stage, lambda step: seconds.append(2 if step else 600))
    assert stage.train().state.step == 3  # the first, and two that fill 0.5% of the budget


def test_four_steps_and_four_more_are_eight(tmp_path, monkeypatch):
    # The best score and a stale validation lie before the break, and the epoch ends after it.
    script_validations(monkeypatch, [5, 4, 3, 2] * 2)
    # So does an update's first gradient, and not the other two.
    more = {"training.accumulate": 3, "training.keep_checkpoints": 2}
    settings = {"steps": 8, "validate_every": 2, "more": more}
    whole = make_stage(tmp_path / "whole", **settings).train().state

    first_half = make_stage(tmp_path / "halves", **settings)
    before_each_step(first_half, lambda step: step == 3 and signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt):
        first_half.train()
    assert read_state(first_half.folder).step == 4
    halves = make_stage(tmp_path / "halves", **settings).train().state

    assert (halves.step, halves.best_step, halves.stale_validations) == (8, 2, 3)
    assert (
        dataclasses.replace(halves, run_seconds=whole.run_seconds, metrics=whole.metrics) == whole
    )
    assert [path.name for path in kept_checkpoints(first_half.folder)] == ["6.npz", "8.npz"]
    for name in "best.npz", "last.npz", "checkpoints/8.npz":
        arrays = [load_arrays(tmp_path / run / "rnnsearch" / name) for run in ("whole", "halves")]
        assert changed(*arrays) <= {"state"}


@pytest.mark.long
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_system_resumes_to_the_weights_of_an_unbroken_run(system, tmp_path, monkeypatch):
    script_validations(monkeypatch)
    monkeypatch.setattr(starting, "stages_of", lambda c: {system: stages_of(c)[system]})
    make_stage(tmp_path / "whole", system, steps=4).train()
    first_half = make_stage(tmp_path / "halves", system, steps=4)
    before_each_step(first_half, lambda step: step == 1 and signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt):
        first_half.train()
    make_stage(tmp_path / "halves", system, steps=4).train()
    arrays = [load_arrays(tmp_path / run / system / "last.npz") for run in ("whole", "halves")]
    assert changed(*arrays) <= {"state"}


def test_a_checkpoint_that_cannot_be_written_is_one_message(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(stage_module, "save_checkpoint", fail)
    with pytest.raises(UserError, match=r"No space left on device.*before it is whole"):
        make_stage(tmp_path)._validate_and_save(None, should_validate=False)


def test_a_stage_starts_from_the_best_of_the_one_before(tmp_path):
    first = make_stage(tmp_path)
    best = weights_of(scramble(first.trainer.model))
    save_arrays(first.folder / "best.npz", best)
    save_checkpoint(first.folder, {}, StageState(step=7))
    second = make_stage(tmp_path, "vnmt")
    assert not changed(best, weights_of(second.trainer.model))
    assert second.state.steps_before == 7


def test_it_stops_when_patience_runs_out_and_keeps_the_best(tmp_path, monkeypatch, capsys):
    script_bleu(monkeypatch, [1, 0, 9, *[8] * 17])
    stage = make_stage(tmp_path, steps=99, validate_every=1, patience=17)
    weights = {}
    before_each_step(stage, lambda step: weights.update({step: stage.trainer.averaged_weights()}))
    traces = mock.Mock(wraps=graph.beam_search)
    monkeypatch.setattr(graph, "beam_search", traces)
    state = stage.train().state
    assert (state.step, state.best_step, state.best_bleu, state.finished) == (20, 3, 9, True)
    assert not changed(load_arrays(stage.folder / "best.npz"), weights[3])
    assert "stopped early" in capsys.readouterr().err
    assert traces.call_count == 1


def test_a_best_model_that_was_lost_is_replaced_by_the_next(tmp_path, monkeypatch):
    script_validations(monkeypatch, [5])
    stage = make_stage(tmp_path)
    stage.state.best_bleu = 9
    stage.validator.validate(stage.trainer.averaged_weights(), stage.state)
    assert (stage.folder / "best.npz").exists()
    assert stage.state.best_bleu == 5


def test_keeping_the_last_model_ignores_bleu_and_patience(tmp_path, monkeypatch):
    script_validations(monkeypatch, [9, 5, 1])
    stage = make_stage(tmp_path, steps=3, validate_every=1, patience=1, keep="last")
    state = stage.train().state
    assert (state.step, state.best_step, state.best_bleu) == (3, 3, 1)
    last = stage.trainer.averaged_weights()
    assert not changed(load_arrays(stage.folder / "best.npz"), last)


def test_bad_gradients_are_skipped_and_a_run_of_them_stops_training(tmp_path, monkeypatch):
    script_validations(monkeypatch)
    stage = make_stage(tmp_path, steps=99, validate_every=4)
    scale = tf.Variable(1.0)
    seen = {}
    objective = stage.trainer.objective
    losses = objective.losses
    objective.losses = lambda batch: {k: scale * loss for k, loss in losses(batch).items()}

    def spoil(step):  # step 1 alone, and then every step from 4 on
        seen[step] = weights_of(stage.trainer.model), stage.trainer.averaged_weights()
        scale.assign(np.inf if step == 1 or step >= 4 else 1)

    before_each_step(stage, spoil)
    with pytest.raises(UserError, match=r"diverged.*learning_rate"):
        stage.train()
    assert stage.state.skipped_updates == 1 + MAX_CONSECUTIVE_SKIPS
    saved = read_state(stage.folder)
    assert (saved.step, saved.skipped_updates) == (4, 1)
    assert [bool(changed(seen[i][0], seen[i + 1][0])) for i in range(5)] == [1, 0, 1, 1, 0]
    for weights, name in zip(seen[4], ("last.npz", "best.npz"), strict=True):
        assert not changed(weights, load_arrays(stage.folder / name))


def test_a_checkpoint_is_written_when_the_next_validation_is_far_off(tmp_path, monkeypatch):
    script_validations(monkeypatch)
    take_steps_eagerly(monkeypatch)
    monkeypatch.setattr("tf_introvnmt.training.stage.MAX_UNSAVED_SECONDS", 0)
    stage = make_stage(tmp_path, steps=3, validate_every=100)
    saved = []
    before_each_step(stage, lambda _: saved.append(read_state(stage.folder).step))
    stage.train()
    assert saved == [0, 1, 2]
