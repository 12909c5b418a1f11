"""The whole job, as `make demo` runs it, must learn what the synthetic corpus has to teach."""

import contextlib
import io
import json
import re

import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.cli.main import run
from tf_introvnmt.data.grammar import demo_splits
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.data.tokenizer import Tokenizer, with_eos
from tf_introvnmt.decoding.beam_search import beam_search
from tf_introvnmt.layers.latent import sample
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.storage import load_stage

pytestmark = pytest.mark.slow


def train(folder):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert run(["train", "--config=demo", f"--run_dir={folder}"]) == 0
    return out.getvalue()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    report = train(folder)
    return folder, report, json.loads((folder / "results.json").read_text(encoding="utf-8"))


def translate_with(z_of, folder, sources, targets):
    """Greedy translations by the last stage, with the z that `z_of(prior, posterior)` picks."""
    model, vocabularies, _ = load_stage(folder / "introvnmt")
    tokenizer = Tokenizer(vocabularies.target)
    source, target = (with_eos(tokenizer.encode(side)).to_tensor() for side in (sources, targets))
    x = model.inferer(source)
    z = z_of(model.inferer.prior(x), model.inferer.posterior(x, target, target != PAD))
    condition, state = model.decoder.start(x, z)
    found = beam_search(model.decoder.step, state, condition, tf.fill([len(sources)], 40), 1, 1.0)
    texts = tokenizer.decode(tf.RaggedTensor.from_tensor(found.ids[:, 0]))
    return [text.decode() for text in texts.numpy()]


def test_it_learns_the_grammar_and_reports_it(demo):
    folder, report, results = demo
    bleu = results["scores"]["test"]["BLEU"]["score"]
    assert bleu > 75  # du or Sie must be guessed, so 100 is out of reach
    assert f"introvnmt on test, beam 5: BLEU {bleu:.2f}" in report
    assert results["samples"][0]["translation"] in report
    assert (folder / results["export"] / "saved_model.pb").is_file()


def test_z_carries_the_choice_that_the_source_hides(demo):
    pairs = [pair for pair in demo_splits().test.pairs() if re.search(r"\b[Yy]our?\b", pair[0])]
    sources, targets = map(list, zip(*pairs, strict=True))
    translations = translate_with(lambda _, posterior: posterior.mean(), demo[0], sources, targets)
    formal = [
        [bool(re.search("Sie|Ihr", line)) for line in side] for side in (translations, targets)
    ]
    assert 0.3 < np.mean(formal[1]) < 0.7
    assert np.equal(*formal).mean() > 0.9


def test_samples_of_z_give_different_valid_translations(demo):
    sources, valid = ["You see the dog."] * 100, {"Du siehst den Hund.", "Sie sehen den Hund."}
    translations = translate_with(lambda p, _: sample(p, Noise(1, 0)), demo[0], sources, sources)
    assert all(translations.count(text) >= 15 for text in valid)
    assert sum(text in valid for text in translations) >= 90


def test_tensorboard_has_the_five_kls_of_figure_3(demo):
    (events,) = (demo[0] / "introvnmt").glob("events.*")
    summaries = (event.summary for event in tf.compat.v1.train.summary_iterator(str(events)))
    last = {v.tag: tf.make_ndarray(v.tensor) for summary in summaries for v in summary.value}
    assert {"dev/bleu", "tokens_per_second", "learning_rate"} < set(last)
    for curve in "kl/E_x", "kl/E_xy", "kl/D_x", "kl/D_xy":
        assert last[curve] > last["kl/E_real"]


def test_a_finished_run_says_so_and_changes_nothing(demo, capsys):
    folder, report, _ = demo
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert train(folder) == report
    assert "already finished" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
