import json
import shutil

import numpy as np
import pytest

from tests.conftest import unpack_stored_run
from tests.helpers import tiny_trainer
from tf_introvnmt import UserError
from tf_introvnmt.cli.main import run
from tf_introvnmt.config.schema import TextConfig
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.averaging import MIN_CORRELATION, average_models, weight_correlation
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import load_stage
from tf_introvnmt.text.rules import TextRules


def test_the_mean_of_two_models_is_a_model(stored_run, tmp_path):
    stages = [stored_run / "vnmt", stored_run / "introvnmt"]
    assert run(["average", *(f"--model={s}" for s in stages), f"--output={tmp_path / 'a'}"]) == 0
    first, second = (load_arrays(stage / "best.npz") for stage in stages)
    for name, weight in weights_of(load_stage(tmp_path / "a").model).items():
        np.testing.assert_allclose(weight, (first[name] + second[name]) / 2, atol=1e-6)


def test_the_last_checkpoints_are_those_of_the_latest_steps(run_copy, tmp_path):
    (run_copy / "vnmt/checkpoints").mkdir()
    for step in 8, 9, 10, 20:
        save_arrays(run_copy / f"vnmt/checkpoints/{step}.npz", {"w": np.float32([step])})
    average = average_models([run_copy / "vnmt"], 3, tmp_path / "a")
    assert load_arrays(average / "best.npz") == {"w": [13]}


@pytest.mark.parametrize(
    ("models", "last", "message"),
    [
        (["vnmt"], None, "One model is no average"),
        (["vnmt"], 2, "has kept 0 checkpoints"),
        (["vnmt", "rnnsearch"], None, "different parts"),
        (["vnmt", "export"], None, "is an export"),
        (["vnmt", "other"], None, "different vocabularies"),
    ],
)
def test_what_cannot_be_averaged_is_refused(models, last, message, run_copy, tmp_path):
    other = shutil.copytree(run_copy / "vnmt", run_copy / "other")
    other_vocabulary = learn_vocabularies(demo_splits(1, 300).dev, TextConfig(vocab_size=350))
    (other / "target.model").write_bytes(other_vocabulary.target.model)
    with pytest.raises(UserError, match=message):
        average_models([run_copy / model for model in models], last, tmp_path / "a")
    assert not (tmp_path / "a").exists()


def drift(stage, correlation):
    """Moves a stage's weights, as training would, until they have that correlation with before."""
    rng = np.random.default_rng(0)
    weights = {
        name: correlation * x + (1 - correlation**2) ** 0.5 * rng.normal(0, x.std(), x.shape)
        for name, x in load_arrays(stage / "best.npz").items()
    }
    save_arrays(stage / "best.npz", weights)


@pytest.mark.parametrize(
    ("origin", "correlation", "is_averaged"),
    [
        ("unknown", 0.0, False),
        ("unknown", 0.5, True),
        ("fine-tuned", 0.0, False),  # from some other model
        ("fine-tuned", 0.5, True),
        ("a run of its own", 0.7, False),  # with the same seed
        ("a run of its own", 0.99, True),  # a copy of the run, which went on
    ],
)
def test_only_related_models_are_averaged(origin, correlation, is_averaged, stored_run, tmp_path):
    other = unpack_stored_run(tmp_path)
    drift(other / "introvnmt", correlation)
    if origin == "unknown":
        (other / "run.json").unlink()
    elif origin == "fine-tuned":
        record = json.loads((other / "run.json").read_bytes())
        record["config"]["init_from"] = "somewhere"
        (other / "run.json").write_text(json.dumps(record))
    if is_averaged:
        average_models([stored_run, other], None, tmp_path / "a")
    else:
        with pytest.raises(UserError, match=r"are unrelated.*checkpoints of one stage"):
            average_models([stored_run, other], None, tmp_path / "a")
    assert (tmp_path / "a").exists() == is_averaged


@pytest.mark.slow
@pytest.mark.long
def test_the_weights_of_two_seeds_are_not_correlated():
    first, second = (weights_of(tiny_trainer("vnmt", {"seed": seed}).model) for seed in (1, 2))
    assert abs(weight_correlation(first, second)) < MIN_CORRELATION / 2
    assert weight_correlation(first, first) == pytest.approx(1)


def test_models_that_clean_text_differently_are_refused(run_copy, tmp_path):
    manifest = Manifest.load(run_copy / "vnmt")
    manifest.model_copy(update={"text": TextRules(cleaning="plain")}).save(run_copy / "vnmt")
    with pytest.raises(UserError, match="different ways of cleaning"):
        average_models([run_copy / "vnmt", run_copy / "introvnmt"], None, tmp_path / "a")


def test_the_output_is_a_new_folder_at_any_depth(run_copy, tmp_path):
    stages = [run_copy / "vnmt", run_copy / "introvnmt"]
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for taken in run_copy / "vnmt", run_copy / "vnmt/best.npz", tmp_path / "link":
        with pytest.raises(UserError, match="already exists"):
            average_models(stages, None, taken)
    with pytest.raises(UserError, match=r"there is no folder .*best\.npz"):
        average_models(stages, None, run_copy / "vnmt/best.npz/a")
    assert (average_models(stages, None, tmp_path / "new/deeper/a") / "best.npz").exists()
