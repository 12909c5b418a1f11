import pytest

from tools.experiments.equal_time import timed_config


@pytest.mark.parametrize("preset", ["multi30k", "tatoeba"])
def test_introvnmt_and_its_control_differ_only_in_the_time_of_their_vnmt_stage(preset):
    control, rival = (
        timed_config(preset, {"system": system}, [8, 1, 3]).stage("vnmt").model_dump()
        for system in ("vnmt", "introvnmt")
    )
    assert {key for key in control if control[key] != rival[key]} == {"share"}
