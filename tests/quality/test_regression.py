import numpy as np
import pytest

from tf_introvnmt.quality.regression import Regression


def test_it_finds_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    a, b, constant = rng.normal([3, 0, 7], [0.5, 10, 0], size=[20_000, 3]).T
    labels = rng.random(len(a)) < 1 / (1 + np.exp(-(2 * a - 0.1 * b - 5)))
    found = Regression.fit({"a": a, "b": b, "constant": constant}, labels)
    assert found.weights == pytest.approx({"a": 2, "b": -0.1, "constant": 0}, rel=0.05, abs=1e-6)
    assert found.bias == pytest.approx(-5, rel=0.05)


def test_the_weights_stay_finite_when_the_labels_are_separable():
    found = Regression.fit({"x": np.arange(100.0)}, np.arange(100) >= 50)
    assert 0 < found.weights["x"] < 1
    assert found.log_odds({"x": 49.5}) == pytest.approx(0, abs=0.01)


def test_counts_set_the_odds_where_the_features_say_nothing():
    labels = np.arange(100) < 50
    found = Regression.fit({"x": np.zeros(100)}, labels, np.where(labels, 3.0, 1.0))
    assert found.bias == pytest.approx(np.log(3), abs=0.01)
