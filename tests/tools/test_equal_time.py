import pytest

from tf_introvnmt.config.loading import differences
from tools.experiments.equal_time import timed_config


@pytest.mark.parametrize("preset", ["multi30k", "tatoeba"])
def test_introvnmt_and_its_control_differ_only_in_the_time_of_their_vnmt_stage(preset):
    control, rival = (
        timed_config(preset, {"system": system}, [8, 1, 3]) for system in ("vnmt", "introvnmt")
    )
    keys = {key for key in differences(control, rival) if not key.startswith("stages.introvnmt")}
    assert keys == {"system", "stages.vnmt.share"}
