import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    VOCAB_SIZES,
    batch,
    changed,
    eager_step,
    tiny_config,
    tiny_model,
    tiny_trainer,
)
from tf_introvnmt import UserError
from tf_introvnmt.models.weights import variables_of, weights_of
from tf_introvnmt.training.freezing import freeze, freeze_for_stage, warn_of_frozen_new_parts
from tf_introvnmt.training.preflight import check_can_train


def frozen_by(names, system="vnmt", overrides=None, vocab_sizes=VOCAB_SIZES):
    model = tiny_model(system, overrides, vocab_sizes)
    freeze(model, names)
    frozen = [name for name, variable in variables_of(model).items() if not variable.trainable]
    return {"/".join(name.split("/")[1:3]) for name in frozen}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "part", "prefix"),
    [("vnmt", "encoder", "model/inferer/encoder/"), ("introvnmt", "inferer", "model/inferer/")],
)
def test_a_frozen_part_keeps_its_weights_and_has_no_state(system, part, prefix):
    settings = {"training": {"freeze": [part], "weight_decay": 0.1}, "stages.vnmt.free_nats": 0}
    trainer = tiny_trainer(system, settings, tf.distribute.get_strategy())
    before = weights_of(trainer.model)
    frozen = {name for name in before if name.startswith(prefix)}
    assert np.isfinite(eager_step(trainer, *batch())["gradient_norm"])

    assert frozen
    assert changed(before, trainer.averaged_weights()) == before.keys() - frozen
    about_frozen = {name for name in trainer.state() if prefix in name.replace(".", "/")}
    assert about_frozen == frozen  # the weights themselves, and no moment or average


@pytest.mark.parametrize(
    "name", ["encoder", "inferer/encoder", "inferer.encoder", "model/inferer/encoder"]
)
def test_a_part_is_named_by_its_path_or_the_end_of_it(name):
    assert frozen_by([name], "sent") == {"inferer/encoder"}  # and not target_encoder


def test_a_shared_table_is_frozen_under_either_of_its_names():
    for name in "source_embedding", "decoder/embedding":
        shared = {"model.shared_embedding": True}
        assert frozen_by([name], "rnnsearch", shared, (11, 11)) == {"decoder/embedding"}


def test_a_part_of_a_later_stage_may_be_named(capsys):
    check_can_train(tiny_config({"training.freeze": ["prior"]}), VOCAB_SIZES, [])
    assert "random first weights" in capsys.readouterr().err
    assert frozen_by(["prior"], "rnnsearch") == set()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["encoders"], "'encoders', which is no part of this model. Did you mean 'encoder'"),
        ([""], "no part of this model.* inferer/encoder"),
        (["inferer", "decoder"], "leaves nothing of rnnsearch to train"),
        (["encoder", "source_embedding", "decoder"], "leaves nothing of rnnsearch to train"),
    ],
)
def test_a_wrong_name_or_nothing_left_to_train_is_refused_before_the_first_stage(names, message):
    with pytest.raises(UserError, match=message):
        check_can_train(tiny_config({"training.freeze": names}), VOCAB_SIZES, [])


@pytest.mark.parametrize("system", ["vnmt", "introvnmt", "introvnmt_transformer"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_z_names_the_weights_that_the_plain_translator_lacks(system, is_shared):
    settings = {"system": system, "model.shared_embedding": is_shared}
    model = tiny_model(system, settings, (11, 11))
    freeze_for_stage(model, tiny_config(settings | {f"stages.{system}.train_only": "z"}), system)
    trained = [name for name, variable in variables_of(model).items() if variable.trainable]
    parts = {"/".join(name.split("/")[1:3]) for name in trained}
    assert parts == {"inferer/prior", "inferer/posterior", "decoder/latent"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init_from": "old", "stages.introvnmt.train_only": "z"}, "would learn nothing"),
        ({"warm_start": False, "stages.vnmt.train_only": "z"}, "would learn nothing"),
        ({"system": "adversarial", "stages.adversarial.train_only": "z"}, "no part of this model"),
    ],
)
def test_z_alone_is_not_trained_where_that_could_not_be_meant(settings, message):
    with pytest.raises(UserError, match=message):
        check_can_train(tiny_config(settings), VOCAB_SIZES, [])


@pytest.mark.parametrize(("part", "is_new"), [("inferer", True), ("target_embedding", False)])
def test_freezing_what_the_initial_model_lacks_gets_a_warning(part, is_new, capsys):
    model = tiny_model("vnmt")
    freeze(model, [part])
    warn_of_frozen_new_parts(model, weights_of(tiny_model("rnnsearch")))
    assert ("has no inferer/posterior, inferer/prior," in capsys.readouterr().err) == is_new
