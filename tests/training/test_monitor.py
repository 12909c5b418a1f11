import resource

import pytest

from tf_introvnmt import UserError, load_config
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.monitor import Monitor

STEP = {"gradient_norm": 1, "tokens": 10, "sentences": 2, "loss/cross_entropy": 5}


def test_a_log_gets_a_line_a_minute(capsys):
    state = StageState()
    monitor = Monitor("rnnsearch", load_config("demo"), None, state, now=lambda: 10 * state.step)
    for state.step in range(1, 21):
        state.progress = state.step / 100
        monitor.record_step(STEP)
        if state.step == 8:  # which has a line of its own
            monitor.record_validation({"bleu": 1})
    assert capsys.readouterr().err.splitlines() == [
        "rnnsearch   6%: step 6, 1 tokens/s, CE 1.00",
        "rnnsearch   8%: step 8, 1 tokens/s, CE 1.00, greedy dev BLEU 1.00",
        "rnnsearch  14%: step 14, 1 tokens/s, CE 1.00",
        "rnnsearch  20%: step 20, 1 tokens/s, CE 1.00",
    ]


def test_curves_that_cannot_be_written_are_one_message(tmp_path):
    monitor = Monitor("rnnsearch", load_config("demo"), tmp_path, StageState())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(UserError, match="Cannot write the curves"):
            monitor.record_validation({"bleu": 1})
        monitor.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
