"""Several models that translate as one."""

import json

import numpy as np
import pytest
import tensorflow as tf

import tf_introvnmt
from tests.helpers import batch, check_export, log_softmax, save_tiny_stage, tiny_model, write_lines
from tf_introvnmt import UserError
from tf_introvnmt.cli.main import run
from tf_introvnmt.layers.embedding import previous_ids
from tf_introvnmt.models.ensemble import Ensemble
from tf_introvnmt.storage.manifest import Manifest

ENGLISH = "The dog sees the cat."
GERMAN = "Der Hund sieht die Katze."


@pytest.fixture
def members(stored_run):
    return [stored_run / "introvnmt", stored_run / "rnnsearch"]


def test_each_step_has_the_mean_of_the_models_probabilities():
    models = [tiny_model("vnmt"), tiny_model("transformer", {"model.latent_size": 5})]
    source, target = batch(target_lengths=(3, 3, 3))
    of_each = [np.exp(log_softmax(model((source, target)))) for model in models]
    wanted = np.log(np.mean(of_each, 0))

    ensemble = Ensemble(models)
    epsilon = models[0].epsilon(target, None)
    conditions, states = ensemble.start(source, epsilon)
    for position, previous in enumerate(tf.unstack(previous_ids(target), axis=1)):
        logits, states = ensemble.step(previous, states, conditions)
        np.testing.assert_allclose(logits, wanted[:, position], atol=1e-4)
    log_probs, _ = ensemble.explain(source, target, epsilon)
    np.testing.assert_allclose(log_probs, tf.gather(wanted, target, batch_dims=2), atol=1e-4)


@pytest.mark.slow
def test_an_ensemble_searches_with_all_its_models(members, translator, translator_without_z):
    ((found,),) = tf_introvnmt.load(members).n_best([ENGLISH], 1, details=True)
    alone = [each.n_best([ENGLISH], 1, details=True) for each in (translator, translator_without_z)]
    of_each = [np.exp(best.details.log_probs) for ((best,),) in alone]
    assert found.text == GERMAN
    assert found.score == pytest.approx(np.log(np.mean(of_each, 0)).mean(), abs=1e-5)
    assert found.score == pytest.approx(np.mean(found.details.log_probs), abs=1e-5)


def test_models_that_would_misread_each_others_ids_are_refused(members, judged_run, tmp_path):
    save_tiny_stage(tmp_path, "rnnsearch")
    with pytest.raises(UserError, match=r"their vocabularies differ.*Give those a dev set"):
        tf_introvnmt.load([*members, tmp_path])
    with pytest.raises(UserError, match="only one has both directions"):
        tf_introvnmt.load([*members, judged_run])
    with pytest.raises(UserError, match="is an export"):
        tf_introvnmt.export([*members, members[0].parent / "export"], tmp_path / "export")
    with pytest.raises(UserError, match="Got 0 models"):
        tf_introvnmt.load([])
    with pytest.raises(UserError, match="cannot follow one style"):
        tf_introvnmt.load(members, like=[(ENGLISH, GERMAN)])


def test_opposite_directions_are_refused_though_they_have_one_vocabulary(run_copy):
    for stage, languages in ("vnmt", ("en", "de")), ("rnnsearch", ("de", "en")):
        manifest = Manifest.load(run_copy / stage)
        manifest.model_copy(update={"languages": languages}).save(run_copy / stage)
    with pytest.raises(UserError, match="they translate en,de and de,en"):
        tf_introvnmt.load([run_copy / "vnmt", run_copy / "rnnsearch"])


@pytest.mark.long
def test_the_commands_take_an_ensemble_and_its_export_needs_no_runs(members, tmp_path, capsys):
    models = [f"--model={member}" for member in members]
    source = write_lines(tmp_path / "in.en", [ENGLISH])
    target = write_lines(tmp_path / "in.de", [GERMAN])
    assert run(["translate", *models, f"--input={source}", "--format=jsonl", "--quality"]) == 0
    translated = json.loads(capsys.readouterr().out)
    assert translated["translations"] == [GERMAN]

    corpus = f"--source={source}", f"--target={target}"
    assert run(["evaluate", *models, "--ensemble", *corpus, "--format=json"]) == 0
    (scores,) = json.loads(capsys.readouterr().out)
    assert scores["BLEU"]["score"] == pytest.approx(100)

    assert run(["export", *models, f"--export_dir={tmp_path / 'export'}"]) == 0
    export = tmp_path / "export/1"
    card = json.loads((export / "assets.extra/card.json").read_bytes())
    assert ([each["system"] for each in card["partners"]], card["scores"]) == (["rnnsearch"], {})
    ((exported,),) = tf_introvnmt.load(export).n_best([ENGLISH], 1)
    assert exported.score == pytest.approx(translated["scores"][0], abs=1e-5)
    assert GERMAN in check_export(export, ENGLISH)
