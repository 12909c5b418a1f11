"""The classes of E and D for each backbone and kind of z, and those that plugins put in."""

import functools
from typing import Any, ClassVar

from tf_introvnmt.config import plugins
from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import LATENTS_OF_EVERY_BACKBONE, Parts
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.aevnmt import AEVNMTDecoder, AEVNMTInferer
from tf_introvnmt.models.bpechar import StackedDecoder
from tf_introvnmt.models.convencoder import ConvDecoder, ConvInferer
from tf_introvnmt.models.decoder import Decoder
from tf_introvnmt.models.inferer import Inferer
from tf_introvnmt.models.recatten import RecAttenDecoder
from tf_introvnmt.models.rnnsearch import GRUDecoder, GRUInferer
from tf_introvnmt.models.sdec import LSTMDecoder, LSTMInferer, SDECDecoder, SDECInferer
from tf_introvnmt.models.transformer import TransformerDecoder, TransformerInferer
from tf_introvnmt.models.vrnmt import VRNMTDecoder, VRNMTInferer

Classes = tuple[type[Inferer], type[Decoder]]

# Each pair serves a model without z, and one with a z per sentence.
BACKBONES: dict[str, Classes] = {
    "gru": (GRUInferer, GRUDecoder),
    "lstm": (LSTMInferer, LSTMDecoder),
    "stacked": (GRUInferer, StackedDecoder),
    "recatten": (GRUInferer, RecAttenDecoder),
    "conv": (ConvInferer, ConvDecoder),
    "transformer": (TransformerInferer, TransformerDecoder),
}
# The kinds of z that change a backbone's recurrence or encoder.
VARIANTS: dict[Parts, Classes] = {
    Parts("gru", "word"): (VRNMTInferer, VRNMTDecoder),
    Parts("gru", "autoencoding"): (AEVNMTInferer, AEVNMTDecoder),
    Parts("lstm", "chain"): (SDECInferer, SDECDecoder),
}


class Backbone:
    """A plugin's encoder and decoder. Register a subclass, and name it in `model.backbone`.

    Attributes:
        inferer: A subclass of `Inferer`. One of `VNMTInferer` needs only `make_encoder`.
        decoder: A subclass of `Decoder`, such as `GRUDecoder`.
        Options: Its keys under `model.options`. Both classes read them from `self.options`.
    """

    ROLE = "backbone"
    inferer: ClassVar[type[Inferer]]
    decoder: ClassVar[type[Decoder]]
    Options = plugins.Options


def classes_of(parts: Parts, config: ModelConfig) -> Classes:
    """The inferer's and the decoder's class, with any that `config` takes from a plugin."""
    base_inferer, base_decoder = inferer, decoder = _backbone_named(parts.backbone)
    if parts.latent not in LATENTS_OF_EVERY_BACKBONE:
        inferer, decoder = VARIANTS[parts]
    # A model with a z per word is warm-started from the plain one, so one plugin must serve both.
    if config.inferer is not None:
        inferer = _replaced(inferer, config.inferer, base_inferer if parts.word_z else inferer)
    if config.decoder is not None:
        decoder = _replaced(decoder, config.decoder, base_decoder if parts.word_z else decoder)
    return inferer, decoder


def _backbone_named(name: str) -> Classes:
    if name in BACKBONES:
        return BACKBONES[name]
    backbone = plugins.registered("backbone", name, "model.backbone")
    for base in Inferer, Decoder:
        if not issubclass(getattr(backbone, base.ROLE, object), base):
            raise UserError(
                f"The backbone {name} has no {base.ROLE}. Set its attribute `{base.ROLE}` to a "
                f"subclass of {base.__name__}."
            )
    return backbone.inferer, backbone.decoder


def _replaced(own: Any, name: str, required_base: type) -> Any:
    """The plugin's class `name`, to stand in for the class `own`."""
    key = f"model.{own.ROLE}"
    plugin = plugins.registered(own.ROLE, name, key)
    if not issubclass(plugin, required_base):
        raise UserError(
            f"{key} is {name!r}, but this system needs a subclass of {required_base.__name__}. "
            "Give another class, or another system."
        )
    return plugin if issubclass(plugin, own) else _on_top_of(plugin, own)


@functools.cache
def _on_top_of(plugin: type, variant: type) -> type:
    return type(plugin.__name__, (plugin, variant), {"__module__": plugin.__module__})
