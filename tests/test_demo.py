"""The whole job, as `make demo` runs it, must learn what the synthetic corpus has to teach."""

import contextlib
import io
import json

import numpy as np
import pytest

from tf_introvnmt import load, load_config
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.quality.corruption import unsound_pairs
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.run import train_stages
from tools.experiments.formality import measure
from tools.experiments.several_sentences import differences

pytestmark = pytest.mark.slow


def train(folder):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert run(["train", "--config=demo", f"--run_dir={folder}"]) == 0
    return out.getvalue()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    report = train(folder)
    return folder, report, json.loads((folder / "results.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def exported(demo):
    return load(demo[0] / "export")


@pytest.fixture(scope="module")
def sdec(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("sdec"), load_config("demo", {"system": "sdec"})
    train_stages(config, folder, demo_splits(), Clock(None))
    return folder


def test_it_learns_the_grammar_and_reports_it(demo):
    folder, report, results = demo
    bleu = results["scores"]["test"]["BLEU"]["score"]
    assert bleu > 75  # du or Sie must be guessed, so 100 is out of reach
    assert f"introvnmt on test, beam 5: BLEU {bleu:.2f}" in report
    assert results["samples"][0]["translation"] in report
    assert (folder / results["export"] / "saved_model.pb").is_file()
    card = json.loads((folder / results["export"] / "assets.extra/card.json").read_bytes())
    assert card["scores"] == results["scores"]
    assert f"On test: BLEU {bleu:.2f}" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "system", ["vnmt", "introvnmt", pytest.param("sdec", marks=pytest.mark.long)]
)
def test_z_carries_the_choice_that_the_source_hides(system, request):
    folder = (
        request.getfixturevalue("sdec") if system == "sdec" else request.getfixturevalue("demo")[0]
    )
    found = measure(load(folder / system), demo_splits().test)
    assert found["guessed"] < 0.7
    assert found["recovered"] >= 0.95
    assert found["sources_given_both"] > 0.8
    assert min(found["du"], found["Sie"]) > 0.2
    assert found["mixed"] < 0.05


def test_the_export_s_quality_is_calibrated_on_unseen_pairs(exported):
    sound = list(demo_splits().test.pairs())
    faulty = unsound_pairs(sound, 7)
    scores = exported.score(*zip(*sound, *faulty, strict=True))
    quality = np.array([score.quality for score in scores])
    is_sound = np.arange(len(scores)) < len(sound)
    assert np.mean((quality > 0.5) == is_sound) > 0.93
    assert quality.mean() == pytest.approx(is_sound.mean(), abs=0.03)


def test_the_export_translates_a_row_as_it_translates_its_sentences(exported):
    serve = exported._graph.signatures["serving_default"]
    assert differences(serve, demo_splits().test.sources, seed=1) == []


def test_one_faulty_sentence_among_sound_ones_is_seen_in_the_rows_quality(exported):
    pairs = list(demo_splits().test.pairs())[:200]
    rows = [pairs[start : start + 4] for start in range(0, len(pairs), 4)]
    sources = [" ".join(source for source, _ in row) for row in rows]

    def share_trusted(change):
        targets = [" ".join(change([target for _, target in row])) for row in rows]
        return np.mean([score.quality > 0.5 for score in exported.score(sources, targets)])

    assert share_trusted(lambda targets: targets) > 0.8
    assert share_trusted(lambda targets: [*targets[:2], targets[0], targets[3]]) < 0.1
    assert share_trusted(lambda targets: targets[:3]) < 0.1
    assert share_trusted(lambda targets: targets[:1]) < 0.1


def test_invisible_marks_do_not_change_a_translation(exported):
    marked = "The teach\u00ader vis\u200bits the\u200e sis\u2060ter."
    assert exported.translate([marked]) == ["Der Lehrer besucht die Schwester."]


def test_tensorboard_has_the_five_kls_of_figure_3(demo):
    last = {name: curve[max(curve)] for name, curve in read_curves(demo[0] / "introvnmt").items()}
    assert {"dev/auc_beam", "dev/auc_misaligned"} < set(last)
    assert last["dev/auc_sample"] > 0.55  # samples are what E was trained against
    assert {"dev/bleu", "tokens_per_second", "learning_rate"} < set(last)
    assert 0.3 < last["dev/mutual_information"] < last["dev/rate"] + 0.3
    assert last["dev/active_units"] >= 1
    assert 1 < last["dev/perplexity"] < 2
    for curve in "kl/E_x", "kl/E_xy", "kl/D_x", "kl/D_xy":
        assert last[curve] > last["kl/E_real"]


def test_a_finished_run_says_so_and_changes_nothing(demo, capsys):
    folder, report, _ = demo
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert train(folder) == report
    assert "already finished" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
