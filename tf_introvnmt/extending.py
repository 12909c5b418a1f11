"""What a plugin builds on. Like the package's own `__all__`, this one is public and stays.

docs/extending.md shows its use. Unlike the package, it imports TensorFlow.
"""

from tf_introvnmt.layers.encoder import Encoded, masked_mean
from tf_introvnmt.layers.latent import Gaussian, GaussianNetwork
from tf_introvnmt.models.backbones import TransformerInferer, register
from tf_introvnmt.models.inferer import Reading
from tf_introvnmt.models.recurrent_inferers import GRUInferer
from tf_introvnmt.models.rnnsearch import GRUDecoder
from tf_introvnmt.models.transformer import TransformerDecoder

__all__ = [
    "Encoded",
    "GRUDecoder",
    "GRUInferer",
    "Gaussian",
    "GaussianNetwork",
    "Reading",
    "TransformerDecoder",
    "TransformerInferer",
    "masked_mean",
    "register",
]
