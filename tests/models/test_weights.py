import keras
import numpy as np
import pytest

from tests.helpers import VOCAB_SIZES, changed, tiny_config, tiny_model
from tf_introvnmt import UserError
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.names import named_variables
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import WeightMismatchError, assign_weights, weights_of

BIAS = "model/decoder/output_bias"


def test_the_names_do_not_depend_on_kerass_paths():
    config = tiny_config()
    with keras.name_scope("outer"):
        other = TranslationModel(config.parts("vnmt"), config.model, VOCAB_SIZES, name="teacher")
    assert all(weight.path.startswith("outer/teacher/") for weight in other.weights)
    assert weights_of(other).keys() == weights_of(tiny_model("vnmt")).keys()
    assert "model/inferer/encoder/forward/input/kernel" in weights_of(other)


def test_layers_are_found_in_lists_and_dicts_and_two_may_not_have_one_name():
    holder = keras.layers.Layer(name="holder")
    holder.nested = {"some": [Linear(1, 1, use_bias=False, name="a")]}
    assert list(named_variables(holder)) == ["holder/a/kernel"]
    holder.twin = Linear(1, 1, name="a")
    with pytest.raises(UserError, match="Two layers are called holder/a"):
        named_variables(holder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda weights: weights.pop(BIAS), f"it lacks {BIAS}"),
        (lambda weights: weights.update({"model/extra": np.zeros(1)}), "no place for model/extra"),
        (lambda weights: weights.update({BIAS: np.zeros(1)}), rf"{BIAS} has the shape \(1,\)"),
    ],
)
def test_loading_is_strict_and_all_or_nothing(spoil, message):
    model = tiny_model("rnnsearch")
    before = weights_of(model)
    weights = {name: array + 1 for name, array in before.items()}
    spoil(weights)
    with pytest.raises(WeightMismatchError, match=message):
        assign_weights(model, weights)
    assert not changed(before, weights_of(model))
