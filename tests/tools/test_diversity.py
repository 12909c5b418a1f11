from unittest import mock

import pytest

import tf_introvnmt
from tests.conftest import stored_results, unpack_stored_run
from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.inference.translator import Hypothesis
from tools.experiments import diversity


def hypotheses(count, distinct):
    return [Hypothesis(f"this is sentence number {n % distinct}", 0.0) for n in range(count)]


def test_every_point_is_measured_at_its_own_setting_and_plotted(tmp_path):
    model = mock.create_autospec(tf_introvnmt.Translator, instance=True)
    baseline = mock.create_autospec(tf_introvnmt.Translator, instance=True)
    model.sample.side_effect = lambda _, n, spread: [hypotheses(n, round(4 * spread))]
    baseline.sample.side_effect = lambda _, n, temperature: [hypotheses(n, int(10 * temperature))]
    baseline.n_best.side_effect = lambda _, n: [hypotheses(n, n)]
    references = [["this is sentence number 0"]]
    points = list(diversity.points(model, baseline, ["a source"], references, BleuConfig()))
    assert [point["distinct"] for point in points] == [2, 3, 4, 5, 3, 5, 7, 8, *diversity.N_BEST]
    diversity.plot(points, tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert all(point["curve"] in drawn for point in points)


@pytest.mark.slow
@pytest.mark.long
def test_real_samples_grow_more_diverse_along_each_curve(tmp_path):
    # Unlike the newest stored run, this one has a z that changes the words.
    run = unpack_stored_run(tmp_path, version=1)
    stored = stored_results(version=1)
    model = tf_introvnmt.load(run / "vnmt")
    baseline = tf_introvnmt.load(run / "rnnsearch")
    references = [[line] for line in stored["references"]]
    points = list(diversity.points(model, baseline, stored["sources"], references, BleuConfig()))
    z, words, beam = (points[i : i + 4] for i in (0, 4, 8))
    assert [point["distinct"] for point in beam] == pytest.approx(diversity.N_BEST, abs=0.5)
    for curve in z, words:
        assert curve[0]["pairwise_bleu"] > curve[-1]["pairwise_bleu"]
