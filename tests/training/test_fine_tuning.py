import shutil

import pytest

import tf_introvnmt
from tests.helpers import save_tiny_stage, write_lines
from tf_introvnmt import UserError, api, load_config
from tf_introvnmt.cli import main
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.training.resolution import fitted_to_initial_model


@pytest.mark.slow
def test_a_model_learns_a_new_term_with_its_old_vocabulary(run_copy, tmp_path):
    pairs = [(x, y.replace("Hund", "Köter")) for x, y in demo_splits(600, 1).train.pairs()]
    corpus = write_lines(
        tmp_path / "new.tsv", [f"{x}\t{y}" for x, y in pairs if "because" not in x]
    )
    old, run = run_copy / "rnnsearch", tmp_path / "tuned"
    stage = {"steps": 60, "warmup_steps": 5, "keep": "last"}
    settings = {"init_from": str(old), "data.corpus": corpus, "stages.rnnsearch": stage}
    # This preset's own sizes and system are not the model's.
    asked = load_config("multi30k", settings | {"training.learning_rate": 0.01, "model.dropout": 0})
    results = tf_introvnmt.train(asked, run)
    assert list(results["stages"]) == ["rnnsearch"]
    assert (run / "rnnsearch/target.model").read_bytes() == (old / "target.model").read_bytes()
    found = tf_introvnmt.load(run / "export").translate(["The dog sees the cat."])
    assert found == ["Der Köter sieht die Katze."]
    shutil.rmtree(run_copy)
    assert tf_introvnmt.train(asked, run) == results  # resuming does not need the old model


@pytest.mark.parametrize(
    ("model", "system", "message"),
    [
        ("vnmt", "rnnsearch", "--system=vnmt"),
        ("rnnsearch", "sdec", "--system=rnnsearch"),
        ("export", "vnmt", "is an export"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(model, system, message, stored_run, tmp_path):
    config = load_config("demo", {"init_from": str(stored_run / model), "system": system})
    with pytest.raises(UserError, match=message):
        fitted_to_initial_model(config, tmp_path)


def test_a_model_without_z_can_be_given_one_and_a_plugins_class(stored_run, tmp_path):
    asked = {"init_from": str(stored_run / "rnnsearch"), "system": "vrnmt", "model.inferer": "Own"}
    config = fitted_to_initial_model(load_config("demo", asked), tmp_path)
    assert (config.system, config.model.inferer) == ("vrnmt", "Own")


def test_the_initial_models_system_takes_its_own_settings(tmp_path, monkeypatch):
    save_tiny_stage(tmp_path, "bpechar")
    configs = []
    monkeypatch.setattr(api, "train", lambda config, _: configs.append(config))
    assert main.run(["train", "--config=multi30k", f"--init_from={tmp_path}", "--run_dir=new"]) == 0
    assert configs[0].training == load_config("multi30k", {"system": "bpechar"}).training
    assert configs[0].training != load_config("multi30k").training
