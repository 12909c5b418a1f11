import pytest

from tf_introvnmt.config.stages import StageConfig, VariationalStageConfig
from tools.experiments import remedies


def test_the_plain_elbo_switches_off_every_remedy():
    keys = VariationalStageConfig.model_fields.keys() - StageConfig.model_fields.keys()
    assert remedies.PLAIN_ELBO.keys() == keys


@pytest.mark.slow
@pytest.mark.long
def test_a_trial_trains_its_own_stage_and_leaves_the_run_alone(run_copy, monkeypatch):
    monkeypatch.setattr(remedies, "PAIRS", 20)
    monkeypatch.setattr(remedies.formality, "SAMPLES", 1)
    before = {path: path.read_bytes() for path in run_copy.rglob("*") if path.is_file()}
    config = remedies.remedy_config(run_copy, "vnmt", {"steps": 3, "kl_weight": 0.5})
    assert (config.stages.vnmt.free_nats, config.stages.vnmt.kl_weight) == (0, 0.5)
    figures = remedies.trial(run_copy, config)
    assert figures["steps"] == 3
    assert figures["rate"] > 0
    assert 0 <= figures["recovered"] <= 1
    assert {path: path.read_bytes() for path in run_copy.rglob("*") if path.is_file()} == before
