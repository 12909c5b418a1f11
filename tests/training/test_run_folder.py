import shutil

import pytest
import yaml

from tests.conftest import unpack_stored_run
from tests.helpers import write_lines
from tf_introvnmt import UserError, load_config
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.splits import NAMED
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.files import replacing
from tf_introvnmt.training.run_folder import claim

SPLITS = demo_splits()


def enter(folder, config, splits=SPLITS):
    with claim(folder, config, splits):
        return load_config(folder / "config.yaml")


def test_a_changed_config_is_refused_by_its_keys(run_copy):
    stored = (run_copy / "config.yaml").read_bytes()
    config = load_config(run_copy / "config.yaml", {"model.decoder_size": 99, "seed": 7})
    with pytest.raises(UserError, match=r"seed was 1 and is now 7; model.decoder_size was \d+ and"):
        enter(run_copy, config)
    assert (run_copy / "config.yaml").read_bytes() == stored


def test_a_changed_corpus_is_refused(run_copy):
    splits = SPLITS._replace(dev=Corpus(["a"], ["b"]))
    with pytest.raises(UserError, match="its dev set has changed"):
        enter(run_copy, load_config(run_copy / "config.yaml"), splits)


def test_an_edit_to_the_runs_own_config_is_noticed(run_copy):
    path = run_copy / "config.yaml"
    path.write_text(path.read_text().replace("seed: 1", "seed: 2"))
    with pytest.raises(UserError, match="seed was 1 and is now 2"):
        enter(run_copy, load_config(path))


def test_best_weights_bind_a_run_without_its_checkpoints(run_copy):
    for path in run_copy.glob("*/last.npz"):
        path.unlink()
    with pytest.raises(UserError, match="seed was 1"):
        enter(run_copy, load_config(run_copy / "config.yaml", {"seed": 9}))


def test_a_stage_may_change_until_it_begins(run_copy):
    config = load_config(run_copy / "config.yaml", {"stages.introvnmt.beta": 0.25})
    with pytest.raises(UserError, match=r"beta was 0\.5"):
        enter(run_copy, config)
    shutil.rmtree(run_copy / "introvnmt")
    assert enter(run_copy, config) == config


@pytest.mark.parametrize(
    ("key", "value"),
    [("stages.vnmt.bag_of_words", 1), ("stages.introvnmt.objective", "contrastive")],
)
def test_a_key_that_is_newer_than_a_stage_binds_it_to_its_earlier_value(key, value, tmp_path):
    run = unpack_stored_run(tmp_path, 1)
    own = load_config(run / "config.yaml")
    changed = load_config(run / "config.yaml", {key: value})
    for _ in range(2):  # resuming writes the record anew, in the present format
        with pytest.raises(UserError, match=rf"Cannot resume.*{key} was .* are in .*config\.yaml"):
            enter(run, changed)
        assert enter(run, load_config(run / "config.yaml")) == own


def test_a_contrastive_run_that_recorded_too_few_free_nats_goes_on_with_those_it_had(tmp_path):
    run = unpack_stored_run(tmp_path, "3_contrastive")

    def written_free_nats():
        return yaml.safe_load((run / "config.yaml").read_text())["stages"]["introvnmt"]["free_nats"]

    assert written_free_nats() == 1
    enter(run, load_config(run / "config.yaml"))
    assert written_free_nats() == 4


def test_the_test_set_may_change_until_it_is_scored(run_copy):
    config = load_config(run_copy / "config.yaml")
    enter(run_copy, config, SPLITS._replace(test=Corpus(["a"], ["b"])))
    (run_copy / "results.json").touch()
    with pytest.raises(UserError, match=r"its test set has changed.*introvnmt evaluate"):
        enter(run_copy, config)


def test_the_time_budget_may_change(run_copy):
    config = load_config(run_copy / "config.yaml", {"max_minutes": 7, "training.cudnn": False})
    assert enter(run_copy, config).max_minutes == 7


def test_a_run_that_has_learned_nothing_binds_nothing(tmp_path):
    enter(tmp_path, load_config("demo"))
    assert enter(tmp_path, load_config("demo", {"seed": 2})).seed == 2


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(UserError, match="not a run's"):
        enter(tmp_path, load_config("demo"))
    assert (tmp_path / "config.yaml").read_text() == "mine"


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


OWN_DRAFTS = [
    ".results.json.7.partial",
    "vnmt/.last.npz.7.partial",
    "vnmt/checkpoints/.500.npz.7.partial",
    "export/.introvnmt-train-abcd/model/saved_model.pb",
]
OTHERS_DRAFTS = [
    ".notes.partial",
    ".out.de.7.partial",
    ".report.html.7.partial",
    ".download.partial/first",
    "vnmt/.last.npz.mine.partial",
    "copy/vnmt/.last.npz.7.partial",
    "export/.partial-abcd/model/saved_model.pb",
]


def test_only_what_training_left_half_written_is_removed(run_copy):
    plant(run_copy, OWN_DRAFTS + OTHERS_DRAFTS)
    enter(run_copy, load_config(run_copy / "config.yaml"))
    assert [n for n in OWN_DRAFTS + OTHERS_DRAFTS if (run_copy / n).exists()] == OTHERS_DRAFTS


def test_a_draft_is_known_by_the_name_that_it_is_really_given(run_copy):
    with replacing(run_copy / "vnmt/last.npz"):
        (draft,) = run_copy.glob("vnmt/.*")
    draft.touch()
    enter(run_copy, load_config(run_copy / "config.yaml"))
    assert not draft.exists()


def test_nothing_is_removed_from_a_folder_that_is_not_yet_a_run(tmp_path):
    names = [".results.json.7.partial", ".hidden/.notes.partial"]
    plant(tmp_path, names)
    enter(tmp_path, load_config("demo"))
    assert all((tmp_path / name).exists() for name in names)


def test_two_cannot_train_in_one_folder(tmp_path):
    config = load_config("demo")
    with claim(tmp_path, config, SPLITS), pytest.raises(UserError, match="Another process"):
        enter(tmp_path, config)


def test_a_stage_that_the_run_does_not_have_may_change(run_copy):
    config = load_config(run_copy / "config.yaml", {"stages.sdec.steps": 7})
    assert enter(run_copy, config) == config
    with pytest.raises(UserError, match="base_system was vnmt"):
        enter(run_copy, load_config(run_copy / "config.yaml", {"base_system": "sdec"}))


def test_a_model_finds_its_runs_held_out_sets_unless_they_have_changed(run_copy, monkeypatch):
    assert held_out_set(run_copy / "vnmt", "dev") == SPLITS.dev
    assert held_out_set(run_copy / "export/1", "test") == SPLITS.test
    with pytest.raises(UserError, match="not inside a run"):
        held_out_set(shutil.copytree(run_copy / "vnmt", run_copy.parent / "vnmt"), "dev")
    monkeypatch.setitem(NAMED, "demo", lambda: demo_splits(1000))
    with pytest.raises(UserError, match=r"dev set .* has changed"):
        held_out_set(run_copy / "vnmt", "dev")


def test_a_dev_set_of_its_own_needs_no_training_files(tmp_path):
    files = {
        "data.dev_source": str(write_lines(tmp_path / "dev.en", SPLITS.dev.sources)),
        "data.dev_target": str(write_lines(tmp_path / "dev.de", SPLITS.dev.targets)),
    }
    gone = {"data.source": "gone.en", "data.target": "gone.de"}
    enter(tmp_path / "run", load_config("demo", files | gone))
    assert held_out_set(tmp_path / "run/vnmt", "dev") == SPLITS.dev
    (tmp_path / "dev.de").unlink()
    with pytest.raises(UserError, match=r"cannot be read again.*dev\.de.*--source and --target"):
        held_out_set(tmp_path / "run/vnmt", "dev")


def test_a_set_that_came_from_stdin_is_not_waited_for(tmp_path):
    enter(tmp_path, load_config("demo", {"data.source": "-", "data.target": "train.de"}))
    with pytest.raises(UserError, match="from stdin"):
        held_out_set(tmp_path / "vnmt", "dev")
