"""Variational and introspective neural machine translation in Keras 3 and TensorFlow.

What `__all__` lists is the public API. Of the submodules only `extending` is public.
"""

import os

# The layers hold TensorFlow ops, whichever backend the user's keras.json names.
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

from tf_introvnmt.api import export, load, train
from tf_introvnmt.config.loading import load_config
from tf_introvnmt.config.schema import Config
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.serving.client.client import Client

__version__ = "0.1.0"
__all__ = ["Client", "Config", "Translator", "UserError", "export", "load", "load_config", "train"]
