import pytest

import tf_introvnmt
from tf_introvnmt.config.schema import BleuConfig
from tools.experiments import diversity


@pytest.mark.slow
def test_every_point_is_measured_and_plotted(stored_run, expected, tmp_path):
    model, baseline = (tf_introvnmt.load(stored_run / name) for name in ("vnmt", "rnnsearch"))
    references = [[line] for line in expected["references"]]
    points = list(diversity.points(model, baseline, expected["sources"], references, BleuConfig()))
    z, words, beam = (points[i : i + 4] for i in (0, 4, 8))
    assert [point["distinct"] for point in beam] == pytest.approx(diversity.N_BEST, abs=0.5)
    for curve in z, words:
        assert curve[0]["pairwise_bleu"] > curve[-1]["pairwise_bleu"]
    diversity.plot(points, tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert all(point["curve"] in drawn for point in points)
