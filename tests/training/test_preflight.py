"""What would stop a run at a later stage is refused before the first."""

import pytest

from tests.helpers import VOCAB_SIZES, tiny_config
from tf_introvnmt import UserError
from tf_introvnmt.training.preflight import check_can_train


def check(overrides, callbacks=()):
    check_can_train(tiny_config(overrides), VOCAB_SIZES, callbacks)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"training.freeze": "encodr"}, "names 'encodr', .* Did you mean 'encoder'"),
        ({"training.freeze": "prior", "system": "rnnsearch"}, "names 'prior', which is no part"),
        ({"training.freeze": "inferer,decoder"}, "leaves nothing of rnnsearch to train"),
    ],
)
def test_parts_that_cannot_be_frozen_are_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        check(overrides)


@pytest.mark.parametrize("init_from", [None, "a trained model"])
def test_freezing_random_weights_is_warned_of(init_from, capsys):
    check({"training.freeze": "prior", "init_from": init_from})  # which only later stages have
    assert ("random first weights" in capsys.readouterr().err) == (init_from is None)


def test_a_callback_must_be_one_of_keras():
    with pytest.raises(UserError, match="print> is no Keras callback"):
        check({}, callbacks=[print])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"momentun": 0.9}, "'training.optimizer_options.momentun'. .* sgd are: momentum, nest"),
        ({"momentum": 2}, "Correct training.optimizer_options. Keras says: `momentum`"),
    ],
)
def test_options_that_the_optimizer_does_not_take_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        check({"training": {"optimizer": "sgd", "optimizer_options": options}})
