"""The whole job, as `make demo` runs it, must learn what the synthetic corpus has to teach.

The README, the tutorial and the page on Keras build on that run, so their examples run here too.
"""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests import examples
from tests.conftest import STORED
from tests.helpers import long, write_lines
from tf_introvnmt import export, load, load_config, load_model
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.run import train_stages
from tools.experiments.corruption import unsound_pairs
from tools.experiments.formality import form_of_address, measure
from tools.experiments.several_sentences import differences

pytestmark = pytest.mark.slow

README, TUTORIAL, KERAS = "README.md", "docs/tutorial.md", "docs/keras.md"
ACTIVATE = ". .venv/bin/activate"
ONE_SHORT_STAGE = "--system=transformer --set=stages.transformer.steps=2"


@pytest.fixture(scope="module", autouse=True)
def _in_a_users_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("clone"))
        yield


def make_demo():
    return examples.shell(examples.recipe("demo"))


@pytest.fixture(scope="module")
def demo():
    report = make_demo()
    folder = Path("runs/demo").resolve()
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


@pytest.mark.parametrize("system", [long("vnmt"), "introvnmt", long("sdec")])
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


@pytest.mark.long
def test_an_export_keeps_the_style_of_its_examples(demo, tmp_path):
    splits = demo_splits()
    sources = [x for x, y in splits.test.pairs() if form_of_address(y) != "neither"]
    for form in "du", "Sie":
        examples = [pair for pair in splits.dev.pairs() if form_of_address(pair[1]) == form][:20]
        translations = load(demo[0], like=examples).translate(sources)
        assert list(map(form_of_address, translations)).count(form) >= 0.9 * len(sources)

    exported = load(export(demo[0], tmp_path, like=examples))
    served = exported._graph.signatures["serving_default"](text=sources)["translation"]
    assert [text.decode() for text in served.numpy()] == exported.translate(sources) == translations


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
    assert make_demo() == report
    assert "already finished" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.long
def test_the_readme_s_path_for_your_own_data():
    first_steps, own_data = map(examples.commands, examples.blocks(README, "sh"))
    assert first_steps == ["make demo", "make test"]
    activate, check, train, translate, evaluate = own_data
    assert activate == ACTIVATE
    splits = demo_splits(train=200, held_out=10)
    for name, corpus in ("train", splits.train), ("test", splits.test):
        sources, targets = zip(*corpus.pairs(), strict=True)
        write_lines(Path(f"{name}.en"), sources)
        write_lines(Path(f"{name}.de"), targets)
    write_lines(Path("new.en"), splits.dev.sources)
    shutil.unpack_archive(STORED / "pretrained.zip", "tiny")
    assert "hf://google-t5/t5-small" in train
    shortened = f"{train.replace('hf://google-t5/t5-small', 'tiny/t5')} {ONE_SHORT_STAGE}"

    assert "200" in examples.shell(check)
    assert "SavedModel: runs/mine/export/1" in examples.shell(shortened)
    examples.shell(translate)
    translations = Path("new.de").read_text(encoding="utf-8").splitlines()
    assert len(translations) == 10
    assert all(translations)
    assert re.search(r"BLEU.*\d.*chrF.*TER", examples.shell(evaluate), re.DOTALL)


@pytest.mark.usefixtures("demo")
def test_the_readme_s_python_prints_what_it_says():
    (block,) = examples.blocks(README, "python")
    _, printed = examples.python(README)
    assert printed == block.rpartition("# ")[2]


@pytest.mark.usefixtures("demo")
def test_the_tutorial_s_commands_print_what_it_shows():
    setup = [examples.commands(block) for block in examples.blocks(TUTORIAL, "sh")]
    assert setup == [["make demo"], [ACTIVATE]]
    (pairs,) = examples.blocks(TUTORIAL, "csv")
    Path("pairs.csv").write_text(pairs, encoding="utf-8")
    commands, shown = zip(*examples.transcript(TUTORIAL), strict=True)
    translation, samples, scores, kept = map(examples.shell, commands)

    assert (translation, kept) == (shown[0], shown[3])
    # Which form each sample takes, and the scores' digits, depend on the machine's rounding.
    assert samples.count("\t") == shown[1].count("\t")
    assert set(samples.strip().split("\t")) <= set(shown[1].strip().split("\t"))
    assert scores.splitlines()[0] == shown[2].splitlines()[0]
    for table in scores, shown[2]:
        rows = csv.DictReader(table.splitlines(), delimiter="\t")
        assert [float(row["quality"]) > 0.5 for row in rows] == [True, True, False, False]


@pytest.mark.usefixtures("demo")
@pytest.mark.long
def test_the_tutorial_s_python_prints_what_it_shows():
    _, printed = examples.python(TUTORIAL)
    assert printed == examples.blocks(TUTORIAL, "text")[-1]


@pytest.mark.usefixtures("demo")
@pytest.mark.long
def test_the_page_on_keras(capsys):
    names, printed = examples.python(KERAS)
    said = capsys.readouterr().err
    assert re.search(r"rnnsearch: up to 60 steps of the likelihood objective, .* are frozen", said)
    assert "Total params" in printed
    assert "['Der Hund sieht die Katze.']" in printed
    assert np.isfinite(names["history"].history["loss"]).all()
    assert "val_bleu" in Path("tuning.csv").read_text(encoding="utf-8")
    assert names["results"]["scores"]["dev"]["BLEU"]["score"] > 70

    before = weights_of(load_model("runs/demo/rnnsearch"))
    after = weights_of(load_model("runs/frozen"))
    changed = {name.split("/")[1] for name in before if (before[name] != after[name]).any()}
    assert changed == {"decoder"}
