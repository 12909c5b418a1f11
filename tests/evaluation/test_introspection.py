import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.evaluation.introspection import inferer_aucs, verdicts
from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.quality.auc import auc
from tf_introvnmt.quality.pair_score import PairScore

DEV = demo_splits().dev
SCORES = st.lists(st.integers(-3, 3), min_size=1, max_size=12)


@given(SCORES, SCORES)
def test_auc_is_the_share_of_pairs_in_the_right_order(good, bad):
    wins = [1 if g > b else 0.5 if g == b else 0 for g in good for b in bad]
    assert auc(np.array(good), np.array(bad)) == pytest.approx(np.mean(wins))


@pytest.mark.slow
def test_a_rival_is_judged_beside_its_reference_unless_it_is_one(translator):
    x = list(dict.fromkeys(DEV.sources))[:40]
    beam = translator.translate(x)
    y = [*beam[:30], *(f"{line} Nein." for line in beam[30:])]
    found = verdicts(translator, list(zip(x, y, strict=True)), 1, 16)
    assert list(found) == ["beam", "sample", "misaligned"]
    real, rival = (np.array([s.kl for s in translator.score(x[30:], t[30:])]) for t in (y, beam))
    np.testing.assert_allclose(found["beam"], [real, rival], atol=1e-4)
    assert found["beam"].auc() == pytest.approx(np.mean(rival[:, None] > real))
    assert len(found["misaligned"].rival) > 30


def test_a_model_that_reads_no_target_has_no_verdict(translator_without_z):
    assert inferer_aucs(translator_without_z, [("a", "b")], 1, 8) == {}


class Diverged:
    def __init__(self, manifest):
        self.manifest = manifest

    def sample(self, sources, n, **options):
        return [[Hypothesis("b", 0)] for _ in sources]

    def translate(self, sources, **options):
        return ["nan" for _ in sources]

    def score(self, sources, targets, **options):
        return [PairScore(-1, 1, np.nan if y == "nan" else len(y)) for y in targets]


def test_a_rival_whose_kl_is_not_finite_gets_no_auc(translator):
    assert inferer_aucs(Diverged(translator.manifest), [("x", "long")], 1, 8) == {"auc_sample": 0}
