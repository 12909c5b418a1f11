"""VRNMT, SENT and SDEC for one pair, written out in NumPy as docs/systems.md gives them."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, gaussian_kl, random_epsilon, tiny_model
from tests.models.plain import Plain, unpadded_pairs
from tf_introvnmt.text.vocabulary import PAD


def vrnmt(m, x, y, epsilon):
    memory, _ = m.both_ways("inferer/encoder", m.embed("inferer/source_embedding", x))
    s, z = np.tanh(m.linear("decoder/initial_state", memory.mean(0))), np.zeros_like(epsilon[0])
    log_prob = kl = 0
    for i, before in enumerate(m.previous_words(y)):
        s = m.gru("decoder/word_gru", s, before, m.linear("decoder/latent", z))
        c = m.attend(s, memory)
        s = m.gru("decoder/context_gru", s, c)
        word = m.embed("inferer/target_embedding", y[i])
        q = m.log_variance_gaussian("word_posterior", before, s, c, word)
        kl += gaussian_kl(*q, *m.log_variance_gaussian("word_prior", before, s, c))
        z = q[0] + q[1] ** 0.5 * epsilon[i]
        hidden = m.linear("decoder/readout", before, s, c) + m.linear("decoder/latent_readout", z)
        log_prob += m.log_prob(hidden, y[i])
    return log_prob, kl


def sdec(m, x, y, epsilon, chain=True):
    memory, h_m = m.both_ways("inferer/encoder", m.embed("inferer/source_embedding", x))
    words = m.embed("inferer/target_embedding", y)
    q = m.softplus_gaussian("posterior", h_m, m.both_ways("inferer/target_encoder", words)[1])
    log_prob, kl = 0, gaussian_kl(*q, *m.softplus_gaussian("prior", h_m))
    z, t = q[0] + q[1] ** 0.5 * epsilon[0], np.tanh(m.linear("decoder/initial_state", h_m))
    cell = np.zeros_like(t)
    for i, before in enumerate(m.previous_words(y)):
        if chain:
            r = m.read("inferer/reverse_encoder", words[i:][::-1])[-1]
            q = m.softplus_gaussian("word_posterior", t, z, r, words[i])
            kl += gaussian_kl(*q, *m.softplus_gaussian("word_prior", t, z))
            z = q[0] + q[1] ** 0.5 * epsilon[1 + i]
        u, cell = m.lstm("decoder/lstm", t, cell, before, m.linear("decoder/latent", z))
        t = m.linear("decoder/merge", u, m.attend(u, memory))
        log_prob += m.log_prob(m.linear("decoder/readout", t), y[i])
    return log_prob, kl


def sent(m, x, y, epsilon):
    return sdec(m, x, y, epsilon, chain=False)


@pytest.mark.parametrize("plain", [vrnmt, sent, sdec])
def test_both_terms_of_the_elbo_are_those_of_the_equations(plain):
    model, (source, target) = tiny_model(plain.__name__, {"model.readout": "tanh"}), batch()
    x, mask, epsilon = model.inferer(source), target != PAD, random_epsilon(model, target)
    reading = model.inferer.read(x, target, mask)
    outputs, latents = model.reconstruct(x, reading, target, mask, epsilon)
    found = tf.stack([tf.reduce_sum(model.log_probs(outputs, target), 1), latents.kl()], 1)
    for row, pair in enumerate(unpadded_pairs(source, target)):
        np.testing.assert_allclose(
            found[row], plain(Plain(model), *pair, epsilon[row].numpy()), 1e-4
        )
