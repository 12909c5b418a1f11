import re
from pathlib import Path

import pydantic
import pytest

from tf_introvnmt import Config, UserError, load_config
from tf_introvnmt.config.loading import differences, parse_override, presets, to_yaml
from tf_introvnmt.config.schema import stages_of


@pytest.mark.parametrize("name", presets())
def test_a_preset_survives_being_written_and_read(name, tmp_path):
    config = load_config(name)
    (tmp_path / "config.yaml").write_text(to_yaml(config))
    assert load_config(tmp_path / "config.yaml") == config


@pytest.mark.parametrize("name", ["iwslt14", "wmt14"])
def test_the_papers_presets_have_the_papers_settings(name):
    config = load_config(name)
    model, training, stage = config.model, config.training, config.stages.introvnmt
    assert (model.embedding_size, model.decoder_size, model.latent_size) == (620, 1000, 2000)
    assert (model.encoder_size, model.dropout, config.text.max_words) == (1000, 0.3, 50)
    assert (training.learning_rate, training.batch_size, training.clip_norm) == (1e-4, 80, 1)
    assert (training.adam_beta_1, training.adam_beta_2) == (0.9, 0.999)
    assert (stage.margin, stage.alpha, stage.beta, stage.gamma) == (100, 1, 1, 1)
    assert (config.search.beam_size, config.bleu.lowercase) == (10, name == "iwslt14")
    assert stage.free_nats == config.stages.vnmt.free_nats == training.label_smoothing == 0


def test_an_override_changes_its_key_alone():
    config = load_config("demo", dict([parse_override("stages.vnmt.free_nats=2e-1")]))
    preset = load_config("demo")
    was = preset.stages.vnmt.free_nats
    assert differences(preset, config) == {"stages.vnmt.free_nats": (was, 0.2)}


def test_a_systems_own_values_stand_between_the_file_and_the_overrides(tmp_path):
    (path := tmp_path / "config.yaml").write_text(
        "model: {layers: 3, heads: 2}\nfor_system: {transformer: {model: {layers: 5, heads: 8}}}"
    )
    assert load_config(path).model.layers == 3
    model = load_config(path, {"system": "transformer", "model.heads": 1}).model
    assert (model.layers, model.heads) == (5, 1)


def test_a_config_is_frozen():
    with pytest.raises(pydantic.ValidationError):
        Config().model.dropout = 0


@pytest.mark.parametrize(
    ("settings", "stages"),
    [
        ({}, "rnnsearch vnmt introvnmt"),
        ({"system": "vrnmt"}, "rnnsearch vrnmt"),
        ({"system": "sent", "base_system": "sdec"}, "lstm sent"),
        ({"base_system": "sdec"}, "lstm sdec introvnmt"),
        ({"base_system": "sdec", "warm_start": False}, "sdec introvnmt"),
        ({"system": "lstm", "warm_start": False}, "lstm"),
        ({"system": "adversarial"}, "rnnsearch adversarial"),
        ({"system": "introvnmt_transformer"}, "transformer vnmt_transformer introvnmt_transformer"),
    ],
)
def test_a_system_is_trained_after_those_it_starts_from(settings, stages):
    assert list(stages_of(Config(**settings))) == stages.split()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.dropuot": 0.1}, "Did you mean 'model.dropout'"),
        ({"margin": 3}, "Did you mean 'stages.introvnmt.margin'"),
        ({"model": 3}, "'model' is a section"),
        ({"model.dropout": 1.5}, "'model.dropout' is 1.5: it should be less than 1"),
        ({"training.learning_rate": float("nan")}, "finite"),
        ({"training.batch_tokens": "none"}, "write null"),
        ({"system": "gpt"}, "'sdec', 'introvnmt', 'bpechar'"),
        ({"system": "transformer", "model.heads": 5}, r"model.heads \(5\) should divide"),
        ({"system": "bpechar", "model.shared_embedding": True}, "needs one vocabulary"),
        ({"system": "adversarial", "training.jit_compile": True}, "Unset training.jit_compile"),
        ({"stages.sdec.kl_cycle_steps": 50}, r"below kl_cycle_steps \(50\)"),
        ({"data.dev_source": "dev.en"}, "give both dev_source and dev_target"),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(UserError, match=message):
        load_config("demo", overrides)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("model: [", "not valid YAML"),
        ("seed: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("[" * 50_000, "not valid YAML"),
        ("just words", "is not a config"),
        ("#" * 200_000, "is over 100,000 bytes"),
        ("stages: {vnmt: {steps: 5}}\nstages: {}", "line 2 repeats 'stages'"),
        ("for_system: {gpt: {seed: 2}}", "under the names of systems"),
        ("for_system: {sdec: {model: {dropuot: 0}}}", "Did you mean 'model.dropout'"),
    ],
    ids=[
        "unclosed",
        "python",
        "deep",
        "prose",
        "huge",
        "repeated",
        "no system",
        "another system's key",
    ],
)
def test_a_file_that_is_no_config_is_refused(content, message, tmp_path):
    (tmp_path / "config.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "config.yaml")


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = presets()["demo"].read_text().replace("\n", "\r\n")
    (tmp_path / "config.yaml").write_bytes(text.encode("utf-8-sig"))
    assert load_config(tmp_path / "config.yaml") == load_config("demo")


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(UserError, match=r"demo, iwslt14, multi30k, tatoeba, transformer_.*, wmt14"):
        load_config("multi31k")


def test_the_manual_describes_every_key():
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text(encoding="utf-8")
    keys = set(re.findall(r"^ *(\w+): \S", to_yaml(Config()), re.MULTILINE))
    assert len(keys) > 40
    assert {key for key in keys if not re.search(rf"[`.]{key}`", manual)} == set()
