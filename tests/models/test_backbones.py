"""What makes each backbone its own: the equations of docs/systems.md, in NumPy."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, random_epsilon, tiny_model
from tests.models.plain import Plain, softmax, unpadded_pairs
from tf_introvnmt.models.convencoder import POSITIONS
from tf_introvnmt.models.weights import warm_start, weights_of


def bpechar(m, x, y, _):
    memory, _ = m.both_ways("inferer/encoder", m.embed("inferer/source_embedding", x))
    s1, s2 = (
        np.tanh(m.linear(f"decoder/{p}initial_state", memory.mean(0))) for p in ("", "upper_")
    )
    for before, word in zip(m.previous_words(y), y, strict=True):
        c = m.attend(np.hstack([s2, before]), memory)
        s1 = m.gru("decoder/lower_gru", s1, before, m.linear("decoder/context", c))
        s2 = m.gru("decoder/upper_gru", s2, np.hstack([s1, c]))
        yield m.log_prob(m.linear("decoder/readout", before, s1, c, s2), word)


def recatten(m, x, y, _):
    memory, _ = m.both_ways("inferer/encoder", m.embed("inferer/source_embedding", x))
    s = np.tanh(m.linear("decoder/initial_state", memory.mean(0)))
    d, cells = np.zeros((2, len(x), 2))
    for before, word in zip(m.previous_words(y), y, strict=True):
        s = m.gru("decoder/word_gru", s, before)
        a = m.weights(s, memory, m.linear("decoder/history_key", d))
        for j in range(len(x)):
            d[j], cells[j] = m.lstm("decoder/history", d[j], cells[j], np.pad(a, 5)[j : j + 11])
        s = m.gru("decoder/context_gru", s, a @ memory)
        yield m.log_prob(m.linear("decoder/readout", before, s, a @ memory), word)


def convencoder(m, x, y, _):
    def stack(name, layers):
        h = m.embed("inferer/source_embedding", x)
        h += m.w["inferer/encoder/positions"][: len(x)] * h.shape[1] ** 0.5
        for i in range(layers):
            padded = np.pad(h, [(1, 1), (0, 0)])
            conv = [
                m.linear(f"inferer/encoder/{name}_{i}", *padded[j : j + 3]) for j in range(len(x))
            ]
            h = np.tanh(h + conv if i < layers - 1 else conv)
        return h

    keys, values = stack("cnn_a", 4), stack("cnn_c", 2)
    s = cell = np.zeros(7)
    for before, word in zip(m.previous_words(y), y, strict=True):
        query = m.linear("decoder/attention/query", s) + before
        c = softmax(keys @ query / len(query) ** 0.5) @ values
        s, cell = m.lstm("decoder/lstm", s, cell, before, m.linear("decoder/context", c))
        yield m.log_prob(m.linear("decoder/readout", s), word)


def aevnmt(m, x, y, epsilon):
    words = m.embed("inferer/source_embedding", x)
    mean, variance = m.softplus_gaussian(
        "posterior", m.both_ways("inferer/latent_encoder", words)[0].mean(0)
    )
    z = mean + variance**0.5 * epsilon[0]
    first = np.split(np.tanh(m.linear("inferer/encoder_state", z)), 2)
    memory, _ = m.both_ways("inferer/encoder", words, first)
    s = np.tanh(
        m.linear("decoder/initial_state", memory.mean(0)) + m.linear("decoder/latent_state", z)
    )
    for before, word in zip(m.previous_words(y), y, strict=True):
        s = m.gru("decoder/word_gru", s, before)
        c = m.attend(s, memory)
        s = m.gru("decoder/context_gru", s, c)
        yield m.log_prob(m.linear("decoder/readout", before, s, c), word)


def transformer(m, x, y, epsilon):
    is_pre = "decoder/final_norm/gamma" in m.w

    def norm(name, h):
        h = (h - h.mean(-1, keepdims=True)) / np.sqrt(h.var(-1, keepdims=True) + 1e-5)
        return h * m.w[f"{name}/gamma"] + m.w[f"{name}/beta"]

    def sublayer(name, h, function, *more):
        if is_pre:
            return h + function(name, norm(f"{name}/norm", h), *more)
        return norm(f"{name}/norm", h + function(name, h, *more))

    def attention(name, h, memory=None, mask=0):
        keys, values = np.hsplit(m.linear(f"{name}/key_value", h if memory is None else memory), 2)
        each_head = (np.hsplit(a, 2) for a in (m.linear(f"{name}/query", h), keys, values))
        found = [softmax(q @ k.T / 3**0.5 + mask) @ v for q, k, v in zip(*each_head, strict=True)]
        return m.linear(f"{name}/result", *found)

    def feedforward(name, h):
        return m.linear(f"{name}/result", np.maximum(m.linear(f"{name}/hidden", h), 0))

    def stack(name, h, memory=None):
        angles = np.arange(len(h))[:, None] / 10_000 ** (np.arange(0, 6, 2) / 6)
        h = h + np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, 6)
        mask = 0 if memory is None else np.triu(np.full((len(h), len(h)), -1e9), 1)
        for i in range(4):
            h = sublayer(f"{name}/self_attention_{i}", h, attention, None, mask)
            if memory is not None:
                h = sublayer(f"{name}/source_attention_{i}", h, attention, memory)
            h = sublayer(f"{name}/feedforward_{i}", h, feedforward)
        return norm(f"{name}/final_norm", h) if is_pre else h

    memory, inputs = (
        stack("inferer/encoder", m.embed("inferer/source_embedding", x)),
        m.previous_words(y),
    )
    if len(epsilon):
        mean, variance = m.log_variance_gaussian("prior", memory.mean(0))
        inputs += m.linear("decoder/latent", mean + variance**0.5 * epsilon[0])
    for h, word in zip(stack("decoder", inputs, memory), y, strict=True):
        yield m.log_prob(h, word, activation=lambda h: h)


@pytest.mark.parametrize(
    ("system", "plain", "norm"),
    [
        ("bpechar", bpechar, "pre"),
        ("recatten", recatten, "pre"),
        ("convencoder", convencoder, "pre"),
        ("aevnmt", aevnmt, "pre"),
        ("transformer", transformer, "pre"),
        ("transformer", transformer, "post"),
        ("vnmt_transformer", transformer, "pre"),
    ],
)
def test_every_word_has_the_probability_of_the_equations(system, plain, norm):
    model = tiny_model(system, {"model": {"readout": "tanh", "norm": norm, "layers": 4}})
    source, target = batch(source_lengths=(3, 1, 9))  # longer than recatten's reach
    epsilon = random_epsilon(model, target)
    found = model.log_probs(model.generate(model.inferer(source), target, epsilon), target)
    for row, (x, y) in enumerate(unpadded_pairs(source, target)):
        wanted = list(plain(Plain(model), x, y, epsilon[row].numpy()))
        np.testing.assert_allclose(found[row, : len(y)], wanted, rtol=1e-4)


@pytest.mark.parametrize(("system", "remembers"), [("recatten", True), ("rnnsearch", False)])
def test_only_recatten_attends_by_where_it_attended_before(system, remembers):
    model, (source, target) = tiny_model(system), batch()
    # With no way from the decoder's state to its query, only earlier attention can move it.
    query = model.decoder.attention.query.kernel
    query.assign(tf.zeros_like(query))
    outputs = model.decoder(model.inferer(source), None, target, keep_attention=True)
    assert (np.ptp(outputs["attention"], axis=1).max() > 1e-3) == remembers


def test_the_convolutions_see_as_many_words_to_either_side_as_they_have_layers():
    inferer = tiny_model("convencoder", {"model.layers": 4}).inferer
    source = np.full((2, POSITIONS + 5), 5, np.int32)  # past the positions that have an embedding
    source[1, 10] = 6
    for part, reach in zip(tf.split(inferer(source).memory, 2, -1), (4, 2), strict=True):
        moved = np.flatnonzero(np.abs(part[0] - part[1]).max(-1) > 1e-6)
        assert moved.tolist() == list(range(10 - reach, 11 + reach))


def test_a_shared_embedding_is_one_table_until_a_z_parts_e_from_d():
    plain, latent = (
        tiny_model(system, {"model.shared_embedding": True}, vocab_sizes=(11, 11))
        for system in ("transformer", "vnmt_transformer")
    )
    (table,) = (value for name, value in weights_of(plain).items() if name.endswith("/table"))
    warm_start(latent, weights_of(plain))
    tables = [value for name, value in weights_of(latent).items() if name.endswith("/table")]
    np.testing.assert_array_equal(tables, [table] * 3)
