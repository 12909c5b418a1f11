"""Stand-ins for what costs most in a run, for tests whose subject is something else."""

import itertools
from unittest import mock

import tensorflow as tf

from tf_introvnmt.training import finishing, stage, validation


def script_bleu(monkeypatch, scores):
    """Has the validations find these scores in turn, whatever the model translates."""
    scores = iter(scores)
    monkeypatch.setattr(validation, "bleu", lambda *_: next(scores))
    monkeypatch.setattr(validation, "diagnostics", lambda *_: {})
    monkeypatch.setattr(validation, "inferer_aucs", lambda *_: {})


def script_validations(monkeypatch, scores=None):
    """Validations still keep the best weights, but run no model. By default all are perfect."""
    script_bleu(monkeypatch, scores or itertools.repeat(100.0))
    monkeypatch.setattr(validation, "translate_held_out", mock.Mock())
    monkeypatch.setattr(stage, "load_translator", mock.Mock())
    monkeypatch.setattr(finishing, "calibrate_stage", mock.Mock())


def take_steps_eagerly(monkeypatch):
    """For a step or two, that is quicker than tracing the train step."""
    build_trainer = stage.build_trainer

    def build_eager_trainer(*arguments):
        trainer = build_trainer(*arguments)
        untraced = trainer.train_step.python_function

        def train_step(source, target, step, rate):
            ids = tf.constant(source), tf.constant(target)
            return untraced(*ids, tf.constant(step, tf.int64), tf.constant(rate, tf.float32))

        train_step.get_concrete_function = lambda: None
        trainer.train_step = train_step
        return trainer

    monkeypatch.setattr(stage, "build_trainer", build_eager_trainer)


def skip_the_export(monkeypatch):
    """Has `train` return after its last stage, with only its minutes and the stages' summaries."""

    def finish_run(_config, _run, _splits, states, clock):
        return {"stages": finishing.summaries(states), "minutes": clock.elapsed() / 60}

    monkeypatch.setattr(finishing, "finish_run", finish_run)
