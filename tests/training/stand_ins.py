"""Stand-ins for what costs most in a run, for tests whose subject is something else."""

import itertools
from unittest import mock

from tf_introvnmt.training import finishing, validation


def script_bleu(monkeypatch, scores):
    """Has the validations find these scores in turn, whatever the model translates."""
    scores = iter(scores)
    monkeypatch.setattr(validation, "bleu", lambda *_: next(scores))
    monkeypatch.setattr(validation, "diagnostics", lambda *_: {})
    monkeypatch.setattr(validation, "inferer_aucs", lambda *_: {})


def script_validations(monkeypatch, scores=None):
    """Validations still keep the best weights, but run no model. By default all are perfect."""
    script_bleu(monkeypatch, scores or itertools.repeat(100.0))
    monkeypatch.setattr(validation, "Translator", mock.Mock())
    monkeypatch.setattr(validation.Validator, "_calibrate", lambda _: None)


def skip_the_export(monkeypatch):
    """Has `train` return after its last stage, with only the summaries of the stages."""

    def finish_run(_config, _run, _splits, states, _clock):
        return {"stages": finishing.summaries(states)}

    monkeypatch.setattr(finishing, "finish_run", finish_run)
