"""The classes of E and D for each backbone, and those that a plugin adds."""

from typing import Any, TypeVar

import keras

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Backbone
from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.autoencoding import AutoEncodingDecoder
from tf_introvnmt.layers.conv_encoder import ConvEncoder
from tf_introvnmt.layers.transformer import TransformerEncoder
from tf_introvnmt.models.aevnmt import AutoEncodingInferer
from tf_introvnmt.models.bpechar import StackedDecoder
from tf_introvnmt.models.convencoder import ConvDecoder
from tf_introvnmt.models.decoder import Decoder
from tf_introvnmt.models.inferer import Inferer
from tf_introvnmt.models.recatten import RecAttenDecoder
from tf_introvnmt.models.recurrent_inferers import GRUInferer, LSTMInferer
from tf_introvnmt.models.rnnsearch import GRUDecoder
from tf_introvnmt.models.sdec import LSTMDecoder
from tf_introvnmt.models.transformer import TransformerDecoder

Part = TypeVar("Part", bound=Inferer | Decoder)


class ConvInferer(Inferer):
    def make_encoder(self) -> keras.layers.Layer:
        return ConvEncoder(self.config, name="encoder", dtype=self.dtype_policy)


class TransformerInferer(Inferer):
    """Its z is VNMT's: source and target share the encoder, and each is pooled by its mean."""

    def make_encoder(self) -> keras.layers.Layer:
        return TransformerEncoder(self.config, name="encoder", dtype=self.dtype_policy)


BACKBONES: dict[Backbone, tuple[type[Inferer], type[Decoder]]] = {
    "gru": (GRUInferer, GRUDecoder),
    "lstm": (LSTMInferer, LSTMDecoder),
    "stacked": (GRUInferer, StackedDecoder),
    "recatten": (GRUInferer, RecAttenDecoder),
    "conv": (ConvInferer, ConvDecoder),
    "autoencoding": (AutoEncodingInferer, AutoEncodingDecoder),
    "transformer": (TransformerInferer, TransformerDecoder),
}

_registered: dict[str, type[Any]] = {}


def register(part: type[Part]) -> type[Part]:
    """A decorator that lets `model.inferer` or `model.decoder` name this class."""
    _registered[part.__name__] = part
    return part


def classes_of(backbone: Backbone, config: ModelConfig) -> tuple[type[Inferer], type[Decoder]]:
    """A name is only ever looked up, so no config or stored model can cause an import."""
    inferer, decoder = BACKBONES[backbone]
    return (
        inferer if config.inferer is None else _named("inferer", config.inferer, inferer),
        decoder if config.decoder is None else _named("decoder", config.decoder, decoder),
    )


def _named(key: str, name: str, replaced: type[Any]) -> type[Any]:
    if name not in _registered:
        others = f" Those registered are {', '.join(_registered)}." if _registered else ""
        raise UserError(
            f"model.{key} is {name!r}, which no plugin has registered.{others} "
            "If you trust the file that defines it, give --plugin=FILE.py or, in Python, import "
            "it first. A model's export needs no plugin."
        )
    if not issubclass(_registered[name], replaced):
        raise UserError(
            f"model.{key} is {name!r}, but this system needs a subclass of {replaced.__name__}. "
            "Give another class, or another system."
        )
    return _registered[name]
