"""One run from a pretrained model: its stages, its guard, its copy of the base, and its export."""

import json
import shutil
import signal

import keras
import numpy as np
import pytest

import tf_introvnmt
from tests.helpers import changed, check_export, scramble, write_lines
from tests.training.stand_ins import script_validations, skip_the_export, take_steps_eagerly
from tf_introvnmt import UserError, load_config
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.pretrained.locating import locate_model
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.training.initial_model import copy_initial_model, find_initial_model
from tf_introvnmt.training.resolution import resolve_config
from tf_introvnmt.training.team import default_strategy, mirrored_over
from tf_introvnmt.training.trainer import build_trainer

PAIRS = {"a small house": "Österreich", "the dog": "{Bär}", "2 m": "2 m² 😀", "the cat sees": "Äh"}
STAGES = "transformer", "vnmt_transformer", "introvnmt_transformer"
TABLE = "model/decoder/embedding/table"
KERNEL = "model/decoder/feedforward_0/hidden/kernel"


@pytest.fixture
def config_for(tmp_path):
    corpus = write_lines(tmp_path / "pairs.tsv", ["en\tde", *map("\t".join, PAIRS.items())])

    def config_for(model, settings):
        files = {"data.corpus": corpus, "data.dev_corpus": corpus, "data.langs": "en,de"}
        return load_config(overrides={"init_from": model, **files, **settings})

    return config_for


@pytest.fixture
def quickly(monkeypatch):
    """Has a run take its steps untraced, find these scores in turn, and export nothing."""

    def quickly(*scores):
        script_validations(monkeypatch, scores)
        take_steps_eagerly(monkeypatch)
        skip_the_export(monkeypatch)

    return quickly


def best(run, stage):
    return load_arrays(run / stage / "best.npz")


def steps(count):
    return {f"stages.{stage}": {"steps": count, "validate_every": count} for stage in STAGES}


@pytest.mark.slow
@pytest.mark.long
def test_a_tuned_model_writes_what_its_base_could_not_and_stands_alone(
    config_for, copy_of, tmp_path
):
    base, run = copy_of("flan"), tmp_path / "run"
    settings = {
        "system": "transformer",
        "model.dropout": 0,
        "training.learning_rate": 0.03,
        "stages.transformer": {"steps": 150, "validate_every": 150, "mix_with_start": 0},
    }
    results = tf_introvnmt.train(config_for(base, settings), run)
    assert {each["source"]: each["translation"] for each in results["samples"]} == PAIRS

    summary = results["stages"]["transformer"]
    curve = read_curves(run / "transformer")["dev/bleu"]
    assert curve == pytest.approx({0: summary["initial_greedy_dev_bleu"], 150: 100})
    assert "<tr><th>base</th>" in (run / "report.html").read_text()

    export = (run / "export/1").rename(tmp_path / "export")
    for folder in base, run:
        shutil.rmtree(folder)
    assert check_export(export, "".join(f"{line}\n" for line in PAIRS)).splitlines() == [
        *PAIRS.values()
    ]
    card = json.loads((export / "assets.extra/card.json").read_text())
    assert card["base_model"] == {
        "name": "flan",
        "revision": None,
        "licence": "mit",
        "is_tuned": True,
    }
    assert card["languages"] == {"source": "en", "target": "de"}


@pytest.mark.slow
def test_the_later_stages_train_only_what_z_adds_and_a_run_resumes_without_its_base(
    config_for, copy_of, quickly, tmp_path
):
    class Interrupt(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            signal.raise_signal(signal.SIGTERM)

    base = copy_of("marian-separate")
    config = config_for(base, steps(2))
    quickly(10, 20, 20, 20, 10, 20, 20, 20)
    whole, halves = tmp_path / "whole", tmp_path / "halves"
    assert tuple(tf_introvnmt.train(config, whole)["stages"]) == STAGES
    with pytest.raises(KeyboardInterrupt):
        tf_introvnmt.train(config, halves, [Interrupt()])
    shutil.rmtree(whole / "base")
    assert find_initial_model(config, whole) == locate_model(base)  # a lost copy is made again
    copy_initial_model(locate_model(base), whole)
    shutil.rmtree(base)
    tf_introvnmt.train(load_config(), halves)  # all its settings are in the run
    assert not changed(best(whole, STAGES[-1]), best(halves, STAGES[-1]))

    initial, tuned, with_z, judge = (best(whole, stage) for stage in ("base", *STAGES))
    np.testing.assert_array_equal(judge[TABLE], initial[TABLE])
    assert (tuned[KERNEL] != initial[KERNEL]).any()
    assert not changed(tuned, judge)
    assert {name.split("/")[2] for name in changed(with_z, judge)} == {
        "prior",
        "posterior",
        "latent",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tuned_bleu", "first_bleu", "is_kept", "warning"),
    [
        (30, 30, True, None),
        (29, 30, False, "keeps the weights that it began with"),
        (29, 28, True, "its first weights are too"),
    ],
)
def test_a_model_is_kept_only_if_it_is_as_good_as_the_initial_one(
    tuned_bleu, first_bleu, is_kept, warning, config_for, checkpoints, quickly, tmp_path, capsys
):
    quickly(30, tuned_bleu, first_bleu)
    run = tmp_path / "run"
    results = tf_introvnmt.train(
        config_for(checkpoints / "t5", steps(1) | {"system": "transformer"}), run
    )
    summary = results["stages"]["transformer"]
    assert (summary["greedy_dev_bleu"], summary["best_step"]) == (
        max(tuned_bleu, first_bleu),
        int(is_kept),
    )
    printed = capsys.readouterr().err
    assert warning in printed if warning else "below the initial" not in printed

    initial = best(run, "base")[KERNEL]
    trained = load_arrays(run / "transformer/last.npz")[f"average/{KERNEL}"]
    wanted = 0.75 * trained + 0.25 * initial if is_kept else initial
    np.testing.assert_allclose(best(run, "transformer")[KERNEL], wanted, atol=1e-7)


def variational_stage_alone(train_only):
    stage = STAGES[1]
    return {"system": stage, "first_stage": stage, f"stages.{stage}.train_only": train_only}


@pytest.mark.slow
def test_a_z_that_harms_the_translations_is_taken_out_and_its_judge_is_kept(
    config_for, checkpoints, quickly, tmp_path, capsys
):
    quickly(30, 29, 30)
    settings = variational_stage_alone(train_only="posterior,latent")
    run = tmp_path / "run"
    tf_introvnmt.train(config_for(checkpoints / "marian-separate", steps(1) | settings), run)
    assert "keeps its judge" in capsys.readouterr().err
    kept, trained = best(run, STAGES[1]), load_arrays(run / STAGES[1] / "last.npz")
    assert changed(kept, trained) == {"model/decoder/latent/kernel"}
    assert not kept["model/decoder/latent/kernel"].any()


@pytest.mark.slow
def test_a_z_that_was_taken_out_stays_out_in_the_next_stage(
    config_for, checkpoints, quickly, tmp_path
):
    quickly(30, 29, 30, 30)
    settings = {f"stages.{stage}.train_only": "posterior,latent" for stage in STAGES[1:]}
    settings |= {"first_stage": STAGES[1], f"stages.{STAGES[2]}.objective": "paper"}
    run = tmp_path / "run"
    tf_introvnmt.train(config_for(checkpoints / "marian-separate", steps(1) | settings), run)
    assert load_arrays(run / STAGES[2] / "last.npz")["model/decoder/latent/kernel"].any()
    assert not best(run, STAGES[2])["model/decoder/latent/kernel"].any()


@pytest.mark.slow
def test_z_is_not_blamed_for_a_stage_that_also_trained_the_translator(
    config_for, checkpoints, quickly, tmp_path, capsys
):
    quickly(30, 29, 30)
    settings = variational_stage_alone(train_only="posterior,decoder")
    config = config_for(checkpoints / "marian-separate", steps(1) | settings)
    tf_introvnmt.train(config, tmp_path / "run")
    assert "keeps the weights that it began with" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.long
def test_two_devices_tune_as_one_does(checkpoints):
    settings = {"init_from": "base", "training.precision": "float32", "training.optimizer": "sgd"}
    config = resolve_config(load_config(overrides=settings), locate_model(checkpoints / "flan"))
    sizes = tuple(size + 3 for size in config.model.pretrained_pieces)
    ids = np.array([[5, sizes[0] - 1, 3], [7, 3, 0], [sizes[0] - 2, 9, 3]], np.int32)
    states = []
    for strategy in default_strategy(), mirrored_over("/cpu:0", "/cpu:1"):
        trainer = build_trainer("transformer", config, sizes, strategy)
        scramble(trainer.model)
        before = weights_of(trainer.model)
        trainer.train_step(ids, ids, 0, 0.1)
        states.append(weights_of(trainer.model))
    assert before.keys() - changed(before, states[0]) == {TABLE, TABLE.replace("emb", "output_emb")}
    for name, weight in states[0].items():
        np.testing.assert_allclose(states[1][name], weight, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("settings", "stages"),
    [
        ({}, STAGES),
        ({"system": "transformer"}, STAGES[:1]),
        ({"first_stage": "vnmt_transformer"}, STAGES[1:]),
    ],
)
def test_a_pretrained_model_goes_through_every_stage(settings, stages, checkpoints):
    config = load_config("multi30k", {"init_from": "base", **settings})
    assert tuple(stages_of(resolve_config(config, locate_model(checkpoints / "t5")))) == stages


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ({}, 0.01),
        ({"system": STAGES[2]}, 0.01),
        ({"system": STAGES[2], "first_stage": STAGES[0]}, 0.01),
        ({f"stages.{STAGES[1]}.share": 0.3}, 0.3),
        ({"first_stage": STAGES[1]}, 0.2),
    ],
)
def test_a_files_values_for_a_fitted_z_apply_once_the_stages_are_known(
    settings, share, checkpoints, tmp_path
):
    path = tmp_path / "mine.yaml"
    path.write_text("with_fitted_z: {stages: {vnmt_transformer: {share: 0.01}}}")
    config = load_config(path, {"init_from": "base", **settings})
    assert resolve_config(config, locate_model(checkpoints / "t5")).stage(STAGES[1]).share == share


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"system": "introvnmt"}, "--system=introvnmt_transformer"),
        ({"first_stage": "vnmt"}, "Give one of: transformer, vnmt_transformer"),
    ],
)
def test_a_stage_of_another_backbone_is_refused(settings, message, checkpoints):
    with pytest.raises(UserError, match=message):
        resolve_config(
            load_config(overrides={"init_from": "base", **settings}),
            locate_model(checkpoints / "t5"),
        )
