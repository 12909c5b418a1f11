"""Variational and introspective neural machine translation in Keras 3 and TensorFlow.

What `__all__` lists is the public API. Of the submodules only `extending` is public.
"""

from tf_introvnmt import keras_backend
from tf_introvnmt.api import export, load, load_model, load_preprocessor, train
from tf_introvnmt.config.loading import load_config
from tf_introvnmt.config.schema import Config
from tf_introvnmt.documents.translating import translate_document
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.serving.client.client import Client
from tf_introvnmt.version import __version__ as __version__

__all__ = [
    "Client",
    "Config",
    "Translator",
    "UserError",
    "export",
    "load",
    "load_config",
    "load_model",
    "load_preprocessor",
    "train",
    "translate_document",
]

keras_backend.prefer_tensorflow()
keras_backend.register_model_lazily()
