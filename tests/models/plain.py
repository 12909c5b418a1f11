"""The layers in NumPy, for one pair at a time."""

import numpy as np

from tests.helpers import log_softmax
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.text.vocabulary import BOS, PAD


def unpadded_pairs(source, target):
    rows = zip(source.numpy(), target.numpy(), strict=True)
    return [(x[x != PAD], y[y != PAD]) for x, y in rows]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(log_softmax(x))


class Plain:
    """A model's weights, and the formulas that the systems share."""

    def __init__(self, model):
        self.w = {k.removeprefix("model/"): v for k, v in weights_of(model).items()}

    def linear(self, name, *inputs):
        return np.concatenate(inputs, -1) @ self.w[f"{name}/kernel"] + self.w.get(f"{name}/bias", 0)

    def embed(self, name, ids):
        table = self.w[f"{name}/table"]
        return table[ids] * table.shape[1] ** 0.5

    def gru(self, name, s, x, extra=0):
        xu, xr, xc = np.split(self.linear(f"{name}/input", x) + extra, 3)
        hu, hr, hc = np.split(self.linear(f"{name}/state", s), 3)
        return sigmoid(xu + hu) * s + (1 - sigmoid(xu + hu)) * np.tanh(xc + sigmoid(xr + hr) * hc)

    def lstm(self, name, h, cell, x, extra=0):
        gates = self.linear(f"{name}/input", x) + self.linear(f"{name}/state", h) + extra
        i, f, c, o = np.split(gates, 4)
        cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(c)
        return sigmoid(o) * np.tanh(cell), cell

    def read(self, name, words, first=0):
        units, gates = self.w[f"{name}/state/kernel"].shape
        h, cell, states = np.zeros(units) + first, np.zeros(units), []
        for x in words:
            h, cell = (
                self.lstm(name, h, cell, x) if gates > 3 * units else (self.gru(name, h, x), 0)
            )
            states.append(h)
        return np.array(states)

    def both_ways(self, name, words, first=(0, 0)):
        """The memory, and the two directions' last states."""
        there, back = (
            self.read(f"{name}/forward", words, first[0]),
            self.read(f"{name}/backward", words[::-1], first[1]),
        )
        return np.hstack([there, back[::-1]]), np.hstack([there[-1], back[-1]])

    def weights(self, s, memory, added_keys=0):
        keys = self.linear("decoder/attention/key", memory) + added_keys
        hidden = np.tanh(keys + self.linear("decoder/attention/query", s))
        return softmax(self.linear("decoder/attention/energy", hidden)[:, 0])

    def attend(self, s, memory):
        return self.weights(s, memory) @ memory

    def log_prob(self, hidden, word, activation=np.tanh):
        table, bias = self.w["decoder/embedding/table"], self.w["decoder/output_bias"]
        return log_softmax(table @ activation(hidden) + bias)[word]

    def previous_words(self, y):
        return self.embed("decoder/embedding", [BOS, *y[:-1]])

    def log_variance_gaussian(self, name, *inputs):
        g = np.tanh(self.linear(f"inferer/{name}/hidden", *inputs))
        mean, log_variance = np.split(self.linear(f"inferer/{name}/moments", g), 2)
        return mean, np.exp(log_variance)

    def softplus_gaussian(self, name, *inputs):
        a, b = np.split(np.tanh(self.linear(f"inferer/{name}/hidden", *inputs)), 2)
        scale = np.logaddexp(0, self.linear(f"inferer/{name}/scale", b))
        return self.linear(f"inferer/{name}/mean", a), scale**2
