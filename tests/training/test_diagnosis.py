import pytest

from tf_introvnmt import load_config
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.monitor import LOG_EVERY, Monitor

STEP = {"gradient_norm": 1, "tokens": 10, "sentences": 2, "loss/cross_entropy": 5}


def warnings_of(system, preset, kls, steps, folder, capsys):
    state = StageState()
    monitor = Monitor(system, load_config(preset), folder, state)
    for state.step in range(1, steps + 1):
        monitor.record_step(STEP | dict(zip(["kl/E_real", "kl/E_x", "kl/E_xy"], kls, strict=False)))
    monitor.close()
    return capsys.readouterr().err.splitlines()


def test_a_collapsed_posterior_is_reported_once_with_the_remedy(tmp_path, capsys):
    (warning,) = warnings_of("vnmt", "demo", [0.01], 6 * LOG_EVERY, tmp_path, capsys)
    assert "collapsed" in warning
    assert "Raise stages.vnmt.free_nats (now 2)" in warning


def test_kls_together_at_the_margin_are_reported_with_the_remedy(tmp_path, capsys):
    (warning,) = warnings_of("introvnmt", "wmt14", [99.6] * 3, 2 * LOG_EVERY, tmp_path, capsys)
    assert "sit together at the margin (100)" in warning
    assert "keep 2 * beta (now 2) at or below alpha (now 1)" in warning


@pytest.mark.parametrize(
    ("system", "kls", "steps"),
    [
        ("rnnsearch", [], 200),
        ("vnmt", [0.01], 100),  # still warming up
        ("vnmt", [3], 200),
        ("introvnmt", [1, 4.8, 4.9], 200),
    ],
)
def test_healthy_training_gets_no_warning(system, kls, steps, tmp_path, capsys):
    assert warnings_of(system, "demo", kls, steps, tmp_path, capsys) == []
