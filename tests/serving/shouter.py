"""A stand-in for the preview's model."""

import queue
import threading
from types import SimpleNamespace

import tensorflow as tf

from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.quality.pair_score import PairScore
from tf_introvnmt.serving.preview.model import Servable

HELD = "#"  # The stand-in holds a call with this text until it is released.


class Shouter:
    """A signature and a translator, which translate into capitals."""

    structured_input_signature = (), {"text": tf.TensorSpec([None], tf.string, "text")}
    manifest = SimpleNamespace(parts=SimpleNamespace(has_z=False), functions=None, languages=None)

    def __init__(self):
        self.calls = []
        self.held = queue.Queue()
        self.released = threading.Event()
        self.servable = Servable(1, {"serving_default": self}, self)

    def shout(self, rows):
        self.calls.append(rows)
        if any(HELD in row for row in rows):
            self.held.put(rows)
            self.released.wait()
        return [row.upper().strip() for row in rows]

    def __call__(self, text):
        found = self.shout([row.decode() for row in text.numpy()])
        return {"translation": tf.constant(found, tf.string), "score": -tf.ones(len(found))}

    def n_best(self, lines, n, **_):
        return [[Hypothesis(text, -1)] * n for text in self.shout(lines)]

    sample = n_best

    def score(self, sources, targets):
        return [PairScore(-1, len(text)) for text in self.shout(sources)]
