import pytest

import tf_introvnmt
from tests.helpers import write_lines
from tests.training.stand_ins import script_validations, skip_the_export
from tf_introvnmt import UserError, load_config
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.training.initial_model import find_initial_model
from tf_introvnmt.training.resolution import resolve_config


@pytest.mark.slow
@pytest.mark.long
def test_a_model_learns_a_new_term_with_its_old_vocabulary(stored_run, tmp_path, monkeypatch):
    script_validations(monkeypatch)
    skip_the_export(monkeypatch)
    pairs = [(x, y.replace("Hund", "Köter")) for x, y in demo_splits(600, 1).train.pairs()]
    corpus = write_lines(
        tmp_path / "new.tsv", [f"{x}\t{y}" for x, y in pairs if "because" not in x]
    )
    old = stored_run / "rnnsearch"
    run = tmp_path / "tuned"
    stage = {"steps": 100, "warmup_steps": 5, "keep": "last"}
    settings = {"init_from": str(old), "data.corpus": corpus, "stages.rnnsearch": stage}
    # This preset's own sizes and system are not the model's.
    asked = load_config("multi30k", settings | {"training.learning_rate": 0.02, "model.dropout": 0})
    assert list(tf_introvnmt.train(asked, run)["stages"]) == ["rnnsearch"]
    assert (run / "rnnsearch/target.model").read_bytes() == (old / "target.model").read_bytes()
    found = tf_introvnmt.load(run).translate(["The dog sees the cat."])
    assert found == ["Der Köter sieht die Katze."]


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
        resolve_config(config, find_initial_model(config, tmp_path))


def test_a_model_without_z_can_be_given_one_and_a_plugins_class(stored_run):
    asked = {"init_from": str(stored_run / "rnnsearch"), "system": "vrnmt", "model.inferer": "Own"}
    config = resolve_config(load_config("demo", asked), stored_run / "rnnsearch")
    assert (config.system, config.model.inferer) == ("vrnmt", "Own")


@pytest.mark.parametrize(("stage", "z_enters"), [("rnnsearch", "readout"), ("vnmt", "gates")])
def test_only_a_new_z_enters_where_the_config_says(stage, z_enters, stored_run):
    asked = {"init_from": str(stored_run / stage), "system": "vnmt", "model.z_enters": "readout"}
    assert resolve_config(load_config("demo", asked), stored_run / stage).model.z_enters == z_enters
