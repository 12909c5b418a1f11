import functools
import itertools
import json

import pytest
from absl import app

from tests.helpers import TINY
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.training.checkpoint import read_state
from tf_introvnmt.training.clock import Clock
from tools.experiments import systems


def test_it_covers_all_but_the_two_stages_in_between():
    assert set(SYSTEMS) - set(systems.ORDER.split(",")) == {"lstm", "vnmt_transformer"}


@pytest.mark.parametrize("system", ["vnmt", "introvnmt", "sdec", "introvnmt_transformer"])
def test_every_warm_start_gets_the_same_share(system):
    shares = [
        s.share for s in stages_of(systems.system_config("multi30k", system, 15, {})).values()
    ]
    assert (shares[0], sum(shares)) == pytest.approx((systems.WARM_SHARE, 1))


def test_a_table_cannot_go_on_under_another_budget(tmp_path):
    for _ in range(2):
        systems.hold_to_one_budget(tmp_path, {"minutes": 15.0, "set": []})
    with pytest.raises(app.UsageError, match="'minutes': 15"):
        systems.hold_to_one_budget(tmp_path, {"minutes": 30.0, "set": []})


@pytest.mark.slow
@pytest.mark.long
def test_a_shared_warm_start_is_charged_to_each_system(tmp_path, monkeypatch):
    # Each look at this clock takes a second, whatever the machine's speed.
    clock = functools.partial(Clock, now=itertools.count().__next__, counts_only_steps=True)
    monkeypatch.setattr(systems, "Clock", clock)
    monkeypatch.setattr(systems, "load_splits", lambda _: demo_splits(train=40, held_out=3))
    sizes = {key: value for key, value in TINY.items() if key != "stages"}

    def row(system):
        return systems.train_and_measure(
            tmp_path / system, systems.system_config("demo", system, 2, sizes)
        )

    vnmt, rnnsearch = row("vnmt"), row("rnnsearch")
    warm, more = map(int, vnmt["Steps"].split(" + "))
    assert warm < int(rnnsearch["Steps"]) == pytest.approx(warm + more, abs=8)
    for system in "vnmt", "rnnsearch":
        assert read_state(tmp_path / system / system).run_seconds == pytest.approx(120, abs=8)
    assert vnmt["Parameters"] > rnnsearch["Parameters"]
    monkeypatch.delattr(systems, "train_stages")
    assert row("vnmt") == vnmt == json.loads((tmp_path / "vnmt" / systems.ROW_FILE).read_bytes())
