import itertools
import re
from pathlib import Path

import pydantic
import pytest
import yaml

from tf_introvnmt import Config, UserError, load_config
from tf_introvnmt.config import plugins
from tf_introvnmt.config.loading import differences, parse_override, presets, to_yaml
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.config.stages import VariationalStageConfig
from tf_introvnmt.config.systems import SYSTEMS, Parts

MANUAL = Path(__file__).parents[1] / "docs/configuration.md"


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


def test_the_section_for_a_fitted_z_must_hold_settings(tmp_path):
    (path := tmp_path / "config.yaml").write_text("with_fitted_z: true")
    with pytest.raises(UserError, match="'with_fitted_z' should hold settings"):
        load_config(path)


@pytest.mark.parametrize("preset", ["multi30k", "tatoeba"])
@pytest.mark.parametrize(
    ("settings", "trained"),
    [
        ({}, [(), ("z",), ("z",)]),
        ({"stages.vnmt.train_only": []}, [(), (), ("z",)]),
        ({"warm_start": False}, [(), ()]),
        ({"init_from": "runs/mine"}, [()]),
        ({"init_from": "runs/mine", "system": "introvnmt"}, [()]),
        ({"system": "vnmt"}, [(), ()]),
        ({"base_system": "vrnmt"}, [(), (), ()]),
    ],
)
def test_a_preset_trains_z_alone_only_after_it_has_trained_the_translator(
    preset, settings, trained
):
    stages = stages_of(load_config(preset, settings)).values()
    assert [stage.train_only for stage in stages] == trained


@pytest.mark.parametrize(
    ("parts", "is_only_z"),
    [
        ("z", True),
        ("inferer/prior,decoder.latent", True),
        ("z,decoder", False),
        ("encoder", False),
        ([], False),
    ],
)
def test_a_stage_trains_only_z_if_it_names_no_part_of_the_translator(parts, is_only_z):
    config = load_config("demo", {"stages.vnmt.train_only": parts})
    assert config.stage("vnmt").trains_only_z == is_only_z


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("optimizer", "AdamW", "adamw"),
        ("optimizer_options.epsilon", "1e-6", {"epsilon": 1e-6}),
        ("optimizer_options", "{nesterov: true, momentum: 1}", {"nesterov": True, "momentum": 1}),
        ("freeze", "encoder", ("encoder",)),
        ("freeze", "encoder, decoder/embedding", ("encoder", "decoder/embedding")),
        ("freeze", "[encoder, prior]", ("encoder", "prior")),
        ("freeze", "null", ()),
        ("decay", "cosine", "cosine"),
    ],
)
def test_a_setting_is_read_as_people_write_it_and_written_back(key, written, value, tmp_path):
    config = load_config("demo", dict([parse_override(f"training.{key}={written}")]))
    assert getattr(config.training, key.partition(".")[0]) == value
    (tmp_path / "config.yaml").write_text(to_yaml(config))
    assert load_config(tmp_path / "config.yaml") == config


def test_another_backbone_serves_every_stage():
    config = load_config("demo", {"model.backbone": "conv"})
    parts = [config.parts(stage) for stage in stages_of(config)]
    assert parts == [Parts("conv", "none"), Parts("conv", "sentence"), Parts("conv", "sentence")]


@pytest.mark.parametrize(
    ("objective", "given", "in_force"),
    [("paper", 1, 1), ("contrastive", 1, 4), ("contrastive", 6, 6)],
)
def test_free_nats_that_are_raised_are_noted(objective, given, in_force, capsys):
    config = load_config("demo", {"stages.introvnmt": {"objective": objective, "free_nats": given}})
    assert config.stages.introvnmt.free_nats == in_force
    is_noted = "stages.introvnmt.free_nats is raised to 4" in capsys.readouterr().err
    assert is_noted == (in_force > given)


@pytest.fixture
def _with_plugins(monkeypatch):
    """A config sees no more of a plugin's class than these attributes."""
    monkeypatch.setattr(plugins, "_registered", {})

    @plugins.register
    class Deep:
        ROLE = "backbone"

        class Options(plugins.Options):
            depth: pydantic.PositiveInt = 2

    @plugins.register
    class Weighted:
        ROLE = "objective"
        STAGE_CONFIG = VariationalStageConfig

        class Options(plugins.Options):
            weight: float = 0.5
            layers: tuple[int, ...] = (1, 2)


@pytest.mark.usefixtures("_with_plugins")
def test_a_plugins_options_are_written_with_their_defaults(tmp_path):
    stage = {"objective": "Weighted", "options.weight": "1e-3"}
    config = load_config("demo", {"model.backbone": "Deep", "stages.vnmt": stage})
    (tmp_path / "config.yaml").write_text(to_yaml(config))
    written = yaml.safe_load(to_yaml(config))
    assert written["model"]["options"] == {"depth": 2}
    assert written["stages"]["vnmt"]["options"] == {"weight": 0.001, "layers": [1, 2]}
    assert load_config(tmp_path / "config.yaml") == config


@pytest.mark.usefixtures("_with_plugins")
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.options.depth": 0}, "'model.options.depth' is 0: it should be greater than 0"),
        ({"model.options.dept": 3}, "'model.options.dept'. .* backbone Deep are: depth"),
        ({"model.backbone": "Weighted"}, "no plugin has registered as its backbone.*, Deep"),
        ({"stages.lstm.objective": "Weighted"}, "Give it to one of these: vnmt, vrnmt, "),
    ],
)
def test_a_wrong_setting_of_a_plugin_is_named(overrides, message):
    with pytest.raises(UserError, match=message):
        load_config("demo", {"model.backbone": "Deep"} | overrides)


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
        ({"system": "gpt"}, "'system' is 'gpt': it should be one of rnnsearch, vnmt, "),
        ({"system": "transformer", "model.heads": 5}, r"model.heads \(5\) should divide"),
        ({"system": "bpechar", "model.shared_embedding": True}, "needs one vocabulary"),
        ({"system": "adversarial", "training.jit_compile": True}, "Unset training.jit_compile"),
        ({"stages.sdec.kl_cycle_steps": 50}, r"below kl_cycle_steps \(50\)"),
        ({"data.dev_source": "dev.en"}, "give both dev_source and dev_target"),
        ({"seed": {}}, "'seed': it should be a valid integer"),
        ({"training.optimizer": "adamz"}, "'training.optimizer' is 'adamz': .* one of adamw, "),
        (
            {"training.optimizer_options.momentum": "high"},
            r"^Config key 'training.optimizer_options.momentum' is 'high': .* a number[^.]*\.$",
        ),
        ({"training.optimizer_options": 3}, "'training.optimizer_options' is a section"),
        ({"training.freeze": 3}, r"'training.freeze' is 3: .* list of names, such as \[encoder\]"),
        ({"training.decay": "cosin"}, "'training.decay' is 'cosin': .*'linear', 'cosine'"),
        ({"model.backbone": "rnn"}, "model.backbone is 'rnn'.* choices are gru, lstm.*--plugin"),
        ({"system": "sdec", "model.backbone": "gru"}, "z of sdec is part of the lstm backbone"),
        ({"model.backbone": "transformer", "model.heads": 5}, r"model.heads \(5\) should divide"),
        ({"model.options.depth": 2}, "'model.options.depth'. The options of the backbone gru"),
        ({"stages.vnmt.objective": "paper"}, "'stages.vnmt.objective' .* this stage takes elbo or"),
        ({"stages.vnmt.objective": "Mine"}, "stages.vnmt.objective is 'Mine'.*--plugin"),
        ({"stages.vnmt.options.weight": 1}, "options of the objective elbo are: none"),
        (
            {"stages.vnmt.options.weight": {"a": 1}},
            r"^Config key 'stages.vnmt.options.weight': it should be a number, a text[^.]*\.$",
        ),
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


@pytest.mark.parametrize("leaf", ["1", "{}"])
def test_a_small_file_that_stands_for_a_trillion_keys_is_refused_at_the_first(leaf, tmp_path):
    section = leaf
    for level in range(4):
        aliases = "".join(f", k{number}: *level{level}" for number in range(1000))
        section = f"{{first: &level{level} {section}{aliases}}}"
    (tmp_path / "config.yaml").write_text(section)
    with pytest.raises(UserError, match=r"Unknown config key 'first\.first\.first\.first'"):
        load_config(tmp_path / "config.yaml")


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = presets()["demo"].read_text().replace("\n", "\r\n")
    (tmp_path / "config.yaml").write_bytes(text.encode("utf-8-sig"))
    assert load_config(tmp_path / "config.yaml") == load_config("demo")


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(UserError, match=r"demo, iwslt14, multi30k, .*, wmt14"):
        load_config("multi31k")


def documented_defaults(manual):
    """The defaults in the manual's tables, by dotted key."""
    defaults = {}
    section = None
    prefixes = []
    is_in_table = False
    for line in manual.splitlines():
        if line.startswith("## "):
            section = line.removeprefix("## ")
            prefixes = [""] if section == "Top level" else [f"{section}."]
        elif line.startswith("### ") and section == "stages":
            prefixes = [f"stages.{system}." for system in re.findall(r"`(\w+)`", line)]
        elif line.startswith(f"### {section}."):
            prefixes = [line.removeprefix("### ") + "."]
        elif line.startswith("| Key | Default |"):
            is_in_table = True
        elif not line.startswith("|"):
            is_in_table = False
        elif is_in_table and not line.startswith("|-"):
            row = re.match(r"\| `(\w+)` \| `([^`]+)` \| \S", line)
            assert row, f"This row needs one key, its default and its meaning: {line}"
            for prefix in prefixes:
                defaults[prefix + row[1]] = yaml.safe_load(row[2])

    # The table of the plain stages holds for every stage that has no such row of its own.
    plain = [key for key in defaults if key.startswith("stages.rnnsearch.")]
    for key, system in itertools.product(plain, SYSTEMS):
        defaults.setdefault(key.replace("rnnsearch", system), defaults[key])
    return defaults


def real_defaults(section, prefix=""):
    for name, value in section.items():
        if isinstance(value, dict) and value:
            yield from real_defaults(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def test_the_manual_gives_every_key_with_its_real_default():
    real = dict(real_defaults(Config().model_dump(mode="json")))
    assert documented_defaults(MANUAL.read_text(encoding="utf-8")) == real


def test_a_presets_one_table_gives_way_to_two_vocabularies_that_the_user_asks_for():
    assert load_config("multi30k").model.shared_embedding
    assert not load_config("multi30k", {"text.target_vocab_size": 4000}).model.shared_embedding
