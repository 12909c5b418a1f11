"""What a plugin builds on. Like the package's own `__all__`, this one is public and stays.

docs/extending.md shows its use. Unlike the package, it imports TensorFlow.
"""

from tf_introvnmt.keras_backend import check_backend

check_backend()  # before the imports below would start Keras on another one

from tf_introvnmt.config.plugins import Options, register
from tf_introvnmt.layers.attention import AdditiveAttention
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded, GRUEncoder, LSTMEncoder, masked_mean
from tf_introvnmt.layers.latent import Gaussian, GaussianNetwork, Latents, kl_divergence
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.layers.transformer import TransformerEncoder
from tf_introvnmt.models.backbones import Backbone
from tf_introvnmt.models.decoder import Decoder
from tf_introvnmt.models.inferer import Inferer, Reading
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.rnnsearch import GRUDecoder, GRUInferer
from tf_introvnmt.models.transformer import TransformerDecoder, TransformerInferer
from tf_introvnmt.models.vnmt import VNMTInferer
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.contrastive import Contrastive
from tf_introvnmt.objectives.cross_entropy import WordLoss, sum_over_words
from tf_introvnmt.objectives.elbo import ELBO
from tf_introvnmt.objectives.introspective import Introspective
from tf_introvnmt.objectives.likelihood import Likelihood
from tf_introvnmt.objectives.objective import ForwardPass, Objective

__all__ = [
    "ELBO",
    "AdditiveAttention",
    "Backbone",
    "Batch",
    "Contrastive",
    "Decoder",
    "Embedding",
    "Encoded",
    "ForwardPass",
    "GRUDecoder",
    "GRUEncoder",
    "GRUInferer",
    "Gaussian",
    "GaussianNetwork",
    "Inferer",
    "Introspective",
    "LSTMEncoder",
    "Latents",
    "Likelihood",
    "Linear",
    "Noise",
    "Objective",
    "Options",
    "Reading",
    "TransformerDecoder",
    "TransformerEncoder",
    "TransformerInferer",
    "TranslationModel",
    "VNMTInferer",
    "WordLoss",
    "dropout",
    "kl_divergence",
    "masked_mean",
    "register",
    "sum_over_words",
]
