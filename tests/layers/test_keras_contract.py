"""What a Keras user expects of every layer. A new one must be given a case here."""

import inspect
import json

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, tiny_model
from tf_introvnmt.layers.attention import AdditiveAttention
from tf_introvnmt.layers.embedding import Embedding, PretrainedEmbedding
from tf_introvnmt.layers.encoder import Encoded, GRUEncoder, LSTMEncoder
from tf_introvnmt.layers.latent import (
    GaussianNetwork,
    SoftplusGaussianNetwork,
    SoftplusPosteriorNetwork,
)
from tf_introvnmt.layers.linear import Linear, normal
from tf_introvnmt.layers.positions import RelativeBias
from tf_introvnmt.layers.recurrent import GRU, LSTM
from tf_introvnmt.layers.transformer import (
    CrossAttention,
    FeedForward,
    MultiHeadAttention,
    SelfAttention,
    Sublayer,
    TransformerEncoder,
)
from tf_introvnmt.models.adversary import Adversary
from tf_introvnmt.models.aevnmt import LanguageModel
from tf_introvnmt.models.convencoder import ConvEncoder, DotAttention
from tf_introvnmt.models.part import ModelPart
from tf_introvnmt.objectives.bag_of_words import BagOfWords

X = tf.constant(np.random.default_rng(0).normal(size=(3, 5, 4)), tf.float32)
IS_TEXT = tf.sequence_mask([5, 2, 3])
ENCODED = Encoded(X, IS_TEXT, X[:, 0])

# Each class's arguments, and a function from the layer to the arguments of its call.
CASES = {
    Linear: ((4, 3, False, normal(0.5)), lambda _: [X]),
    Embedding: ((13, 4), lambda _: [batch()[0]]),
    PretrainedEmbedding: ((13, 4, 9), lambda _: [batch()[0]]),
    RelativeBias: ((2, 8, 16, True), lambda _: [tf.range(3), tf.range(5)]),
    GRU: ((4, 3), lambda _: [X]),
    LSTM: ((4, 3), lambda _: [X]),
    GRUEncoder: ((4, 3), lambda _: [X, IS_TEXT]),
    LSTMEncoder: ((4, 3), lambda _: [X, IS_TEXT]),
    ConvEncoder: ((4, 2), lambda _: [X, IS_TEXT]),
    TransformerEncoder: ((4, 2, 2, 6, 0.5, "post"), lambda _: [X, IS_TEXT]),
    FeedForward: ((4, 6, 0.5, "pre", {"gated": True, "rms_norm": True}), lambda _: [X]),
    SelfAttention: ((4, 2, 0.5), lambda _: [X]),
    CrossAttention: ((4, 2, 0.5), lambda layer: [X, layer.keys_and_values(X)]),
    AdditiveAttention: ((4, 4, 3), lambda layer: [X[:, 1], layer.prepare(ENCODED)]),
    DotAttention: ((4, 2), lambda layer: [X[:, 1], X[:, 2, :2], layer.prepare(ENCODED)]),
    GaussianNetwork: ((4, 3), lambda _: [X]),
    SoftplusGaussianNetwork: ((4, 3), lambda _: [X]),
    SoftplusPosteriorNetwork: ((4, 3), lambda _: [X]),
    LanguageModel: ((4, 3, 4, 13), lambda _: [X, X[:, 0]]),
    BagOfWords: ((8, 3, 13), lambda _: [X[:, 0], X[:, 1]]),
    Adversary: ((13, 11), lambda _: batch()),
}
WITH_DROPOUT = TransformerEncoder, FeedForward, SelfAttention, CrossAttention
every_layer = pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.__name__)


def output_of(layer, **options):
    return tf.nest.flatten(layer(*CASES[type(layer)][1](layer), **options))[0].numpy()


def copy_through_json(layer):
    serialized = json.dumps(keras.saving.serialize_keras_object(layer))
    copy = keras.saving.deserialize_keras_object(json.loads(serialized))
    copy.set_weights(layer.get_weights())
    return copy


def test_every_layer_of_the_package_has_a_case():
    registered = keras.saving.get_custom_objects().items()
    ours = {kind for name, kind in registered if name.startswith("tf_introvnmt>")}
    concrete = {kind for kind in ours if not inspect.isabstract(kind)}
    parts_of_models = {kind for kind in concrete if issubclass(kind, ModelPart)}  # tested below
    assert concrete - parts_of_models - {Sublayer, MultiHeadAttention} == set(CASES)


@every_layer
def test_its_config_makes_the_same_layer(kind):
    layer = kind(*CASES[kind][0], name="mine", dtype=keras.DTypePolicy("float32"))
    copy = copy_through_json(layer)
    assert copy.get_config() == layer.get_config()
    np.testing.assert_array_equal(output_of(copy), output_of(layer))


@every_layer
def test_training_turns_on_its_dropout_and_nothing_else(kind):
    layer = kind(*CASES[kind][0])
    np.testing.assert_array_equal(output_of(layer, training=False), output_of(layer))
    is_random = (output_of(layer, training=True) != output_of(layer, training=True)).any()
    assert is_random == (kind in WITH_DROPOUT)


@every_layer
def test_it_is_built_at_once_and_can_be_frozen(kind):
    assert kind(*CASES[kind][0]).trainable_weights
    frozen = kind(*CASES[kind][0], trainable=False)
    assert frozen.built
    assert frozen.weights
    assert not any(weight.trainable for weight in frozen.weights)


@pytest.mark.parametrize("system", ["vnmt", "sdec", "convencoder", "vnmt_transformer"])
def test_the_inferer_and_the_decoder_are_such_layers_too(system):
    model, (source, target) = tiny_model(system), batch()
    inferer, decoder = copy_through_json(model.inferer), copy_through_json(model.decoder)
    encoded = model.inferer(source)
    np.testing.assert_array_equal(inferer(source).memory, encoded.memory)
    assert (inferer(source, training=True).memory != encoded.memory).numpy().any()
    if model.parts.word_z:  # its decoder cannot run without the inferer
        assert decoder.get_config() == model.decoder.get_config()
        return

    def logits(decoder, **options):
        return decoder.logits(decoder(encoded, None, target, **options)).numpy()

    np.testing.assert_array_equal(logits(decoder), logits(model.decoder))
    assert (logits(decoder, training=True) != logits(decoder)).any()
