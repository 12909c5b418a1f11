"""A path means its newest model, and never an older one in its place."""

import shutil

import pytest

from tests.stored_results import change_state, write_results
from tf_introvnmt import UserError, load_config
from tf_introvnmt.cli import main
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.storage.folders import find_model, latest_stage, trained_stages
from tf_introvnmt.training.run_folder import check_same_run


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("lost", ["introvnmt/best.npz", "introvnmt"])
def test_a_finished_run_without_its_last_model_names_what_is_left(lost, run_copy):
    write_results(run_copy)
    remove(run_copy / lost)
    with pytest.raises(UserError, match=r"introvnmt/best\.npz is missing.*export/1 or .*/vnmt$"):
        find_model(run_copy)
    assert find_model(run_copy / "vnmt") == run_copy / "vnmt"
    assert find_model(run_copy / "export") == run_copy / "export/1"


@pytest.mark.parametrize(
    "command",
    [
        "translate --model={run} --input={text}",
        "evaluate --model={run} --split=dev",
        "score --model={run} --source={text} --target={text}",
        "filter --model={run} --source={text} --target={text} --keep=0.5 --output={new}.tsv",
        "serve --model={run} --port=0",
        "report --run_dir={run}",
        "export --model={run} --export_dir={new}",
        "average --model={run} --model={run}/vnmt --output={new}",
        "train --config=demo --init_from={run} --run_dir={new}",
        "train --config={run}/config.yaml --run_dir={run}",
    ],
)
def test_every_command_refuses_such_a_run(command, run_copy, tmp_path, capsys):
    write_results(run_copy)
    remove(run_copy / "introvnmt/best.npz")
    (tmp_path / "text").write_text("A dog.\n")
    paths = {"run": run_copy, "text": tmp_path / "text", "new": tmp_path / "new"}
    assert main.run([word.format(**paths) for word in command.split()]) == 1
    out, err = capsys.readouterr()
    assert "has lost its newest model" in err
    assert out == ""


@pytest.mark.parametrize("checkpoint", ["last.npz", "previous.npz", "damaged"])
def test_an_unfinished_run_that_has_lost_a_validated_model_is_refused(checkpoint, run_copy):
    stage = run_copy / "introvnmt"
    remove(stage / "best.npz")
    if checkpoint == "damaged":
        (stage / "last.npz").write_bytes(b"cut")
    else:
        (stage / "last.npz").rename(stage / checkpoint)
    with pytest.raises(UserError, match="has lost its newest model"):
        find_model(run_copy)


@pytest.mark.parametrize("was_interrupted", [False, True])
def test_a_stage_that_is_not_yet_validated_leaves_the_one_before(was_interrupted, run_copy, capsys):
    remove(run_copy / "introvnmt/best.npz")
    if was_interrupted:
        change_state(run_copy / "introvnmt", best_bleu=None)
    else:
        remove(run_copy / "introvnmt/last.npz")
    assert find_model(run_copy) == run_copy / "vnmt"
    assert "is not finished: using its vnmt stage" in capsys.readouterr().err
    with pytest.raises(UserError, match="wait for its first validation"):
        find_model(run_copy / "introvnmt")
    remove(run_copy / "vnmt")  # from which introvnmt began, so it had a model
    with pytest.raises(UserError, match=r"/vnmt/best\.npz is missing"):
        find_model(run_copy)


def test_earlier_stages_may_be_deleted(run_copy, capsys):
    write_results(run_copy)
    remove(run_copy / "rnnsearch")
    remove(run_copy / "vnmt/best.npz")
    assert find_model(run_copy) == run_copy / "introvnmt"
    assert trained_stages(run_copy) == ["introvnmt"]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "lost",
    [
        "saved_model.pb",
        "variables",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001",
        "assets.extra/model.json",
        "*",
    ],
)
def test_an_incomplete_newest_version_is_not_passed_over(lost, run_copy):
    newest = shutil.copytree(run_copy / "export/1", run_copy / "export/2")
    for path in list(newest.glob(lost)):
        remove(path)
    with pytest.raises(UserError, match=r"export/2 is damaged: it lacks .*export/1$"):
        find_model(run_copy / "export")
    with pytest.raises(UserError, match="holds no trained" if lost == "*" else "is damaged"):
        find_model(newest)


@pytest.fixture(params=["as it is", "reversed", "by name"])
def _table_in_any_order(request):
    rows = list(SYSTEMS.items())
    orders = {"as it is": rows, "reversed": rows[::-1], "by name": sorted(rows)}
    SYSTEMS.clear()
    SYSTEMS.update(orders[request.param])
    yield
    SYSTEMS.clear()
    SYSTEMS.update(rows)


@pytest.mark.usefixtures("_table_in_any_order")
def test_the_order_of_the_table_of_systems_decides_nothing(run_copy):
    stages = ["rnnsearch", "vnmt", "introvnmt"]
    config = load_config(run_copy / "config.yaml", {"stages.introvnmt.beta": 0.25})
    assert list(stages_of(config)) == trained_stages(run_copy) == stages
    assert find_model(run_copy).name == latest_stage(run_copy) == "introvnmt"
    with pytest.raises(UserError, match="beta was"):
        check_same_run(run_copy, config, demo_splits())

    remove(run_copy / "introvnmt")
    assert find_model(run_copy).name == latest_stage(run_copy) == "vnmt"
    check_same_run(run_copy, config, demo_splits())  # a stage that has not begun may change

    shutil.copytree(run_copy / "vnmt", run_copy / "sent")  # as when models are gathered by hand
    assert find_model(run_copy).name == latest_stage(run_copy) == "vnmt"
