import json
import resource
from pathlib import Path

import pytest
import tensorflow as tf

import tf_introvnmt
from tests.conftest import unpack_stored_run
from tests.helpers import tiny_model
from tests.inference.test_interface import traced_functions
from tests.stored_results import write_results
from tf_introvnmt.config.schema import DataConfig
from tf_introvnmt.data.run_languages import languages
from tf_introvnmt.inference.stored import Assembly
from tf_introvnmt.layers.linear import COLLIDING_UNITS
from tf_introvnmt.models.search_layout import lay_out_for_search, variables_in_use
from tf_introvnmt.serving import export as export_module
from tf_introvnmt.serving.card import write_card
from tf_introvnmt.storage.folders import manifest_of
from tf_introvnmt.storage.formats import FORMAT_VERSION


def card_of(export):
    return json.loads((export / "assets.extra/card.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_an_export_holds_the_weights_alone_and_says_what_it_is(export, translator):
    stored = [shape for name, shape in tf.train.list_variables(str(export / "variables/variables"))]
    model = translator._graph.model
    wanted = [list(weight.shape) for weight in (*model.weights, model.decoder.embedding.columns)]
    assert sorted(stored) == sorted([*wanted, []])  # the scalar is TensorFlow's own index
    assert manifest_of(export).format_version == FORMAT_VERSION
    card = card_of(export)
    assert (card["system"], card["languages"]) == ("introvnmt", {"source": "en", "target": "de"})
    assert card["versions"]["tensorflow"] == tf.__version__
    assert card["glossary_terms"] == 1


def test_a_kernel_that_is_padded_for_search_is_exported_once():
    model = tiny_model("transformer", {"model.feedforward_size": COLLIDING_UNITS})
    lay_out_for_search(model)
    hidden = model.decoder.feedforwards[0].hidden
    exported = set(map(id, variables_in_use(model)))
    assert id(hidden.padded_kernel) in exported
    assert id(hidden.kernel.value) not in exported
    assert id(model.inferer.encoder.feedforwards[0].hidden.kernel.value) in exported


def test_an_export_that_cannot_take_a_glossary_refuses_one(tmp_path):
    export = unpack_stored_run(tmp_path, 3) / "export"
    with pytest.raises(tf_introvnmt.UserError, match="before there were glossaries"):
        tf_introvnmt.load(export, glossary={"dog": "Köter"})
    with pytest.raises(tf_introvnmt.UserError, match="copied with the glossary that it has"):
        tf_introvnmt.export(export, tmp_path / "served", glossary={"dog": "Köter"})


@pytest.mark.parametrize(
    ("stage", "scores"),
    [
        ("introvnmt", {"test": {"BLEU": {"score": 30}}}),
        ("vnmt", {"dev": {"greedy BLEU": {"score": 20}}}),
        ("rnnsearch", {}),
    ],
)
def test_a_card_has_the_scores_of_its_own_stage(stage, scores, run_copy, tmp_path):
    write_results(run_copy)
    (tmp_path / "assets.extra").mkdir()
    write_card(tmp_path, Assembly(run_copy / stage), 1000)
    assert card_of(tmp_path)["scores"] == scores
    assert card_of(tmp_path)["limits"]["row_sentences"] == 62
    write_card(tmp_path, Assembly((run_copy / stage).rename(tmp_path / "alone")), 1000)
    assert (card_of(tmp_path)["scores"], card_of(tmp_path)["languages"]["source"]) == ({}, None)


def test_damaged_records_cost_a_stages_card_only_what_they_held(run_copy, tmp_path, capsys):
    write_results(run_copy, scores=None)
    (run_copy / "run.json").write_text('{"format_version": 1, "config": []}')
    (tmp_path / "assets.extra").mkdir()
    write_card(tmp_path, Assembly(run_copy / "introvnmt"), 1000)
    assert (card_of(tmp_path)["scores"], card_of(tmp_path)["languages"]["source"]) == ({}, None)
    assert capsys.readouterr().err.count("Warning: The export's card") == 2


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        ({"name": "multi30k", "source": "a/train.fr.gz", "target": "train.it"}, ("fr", "it")),
        ({"name": "multi30k", "source": "train.src", "target": "train.tgt"}, None),
        ({"source": "a.md", "target": "b.md"}, None),
        ({"source": "a.fr", "target": "a.pt", "langs": "fr, pt-BR"}, ("fr", "pt-BR")),
    ],
)
def test_the_languages_are_given_or_read_off_the_file_names(data, wanted):
    assert languages(DataConfig(**data)) == wanted


def test_an_export_of_an_earlier_run_without_z_is_current_and_lists_its_functions(
    tmp_path, monkeypatch
):
    saved = []

    def save(module, folder, *_):  # in place of the tracing, which takes many seconds
        saved.append(module)
        Path(folder).mkdir()

    monkeypatch.setattr(tf.saved_model, "save", save)
    monkeypatch.setattr(export_module, "signatures", lambda *_: {})
    stage = unpack_stored_run(tmp_path, 1) / "rnnsearch"
    export_module.write_saved_model(Assembly(stage), tmp_path / "export", 1000)

    listed = json.loads((tmp_path / "export/assets.extra/model.json").read_text("utf-8"))
    assert (manifest_of(stage).format_version, listed["format_version"]) == (1, FORMAT_VERSION)
    assert listed["functions"] == ["terms", "search", "decode", "explain", "judge", "count_pieces"]
    assert traced_functions(*saved) == set(listed["functions"])


@pytest.mark.slow
def test_an_earlier_export_is_copied_as_the_next_version_with_a_warning(tmp_path, capsys):
    stored_run = unpack_stored_run(tmp_path, 1)
    (tmp_path / "7").mkdir()
    assert tf_introvnmt.export(stored_run / "export", tmp_path) == tmp_path / "8"
    graphs = stored_run / "export/1/saved_model.pb", tmp_path / "8/saved_model.pb"
    assert graphs[0].read_bytes() == graphs[1].read_bytes()
    (warning,) = capsys.readouterr().err.splitlines()
    assert "only the first of several sentences" in warning
    assert "export its run again" in warning
    with pytest.raises(tf_introvnmt.UserError, match="copied with the limit that it has"):
        tf_introvnmt.export(stored_run / "export", tmp_path, max_row_bytes=1000)


@pytest.mark.parametrize(
    "name",
    [
        "saved_model.pb",
        "variables/variables.index",
        pytest.param("variables/variables.data-00000-of-00001", marks=pytest.mark.slow),
        "assets.extra/model.json",
        "assets.extra/card.json",
        "assets.extra/tf_serving_warmup_requests",
    ],
)
def test_a_cut_export_is_not_published(name, tmp_path):
    export = unpack_stored_run(tmp_path, 3) / "export/1"
    (export / name).write_bytes((export / name).read_bytes()[:-20])
    with pytest.raises(tf_introvnmt.UserError, match="damaged"):
        tf_introvnmt.export(export, tmp_path / "served")
    assert not (tmp_path / "served").exists()


@pytest.mark.parametrize("inside", ["run/export/1", "run/export/1/assets/new", "link/new"])
def test_an_export_is_not_copied_into_itself(inside, run_copy, tmp_path):
    (tmp_path / "link").symlink_to(run_copy / "export/1")
    before = set(run_copy.rglob("*"))
    with pytest.raises(tf_introvnmt.UserError, match="lies within the export"):
        tf_introvnmt.export(run_copy / "export", tmp_path / inside)
    assert set(run_copy.rglob("*")) == before


def write_variables(_stage, folder, *_):
    tf.train.Checkpoint(weights=tf.Variable(tf.zeros(50_000))).write(str(folder / "variables"))


@pytest.mark.parametrize("model", ["introvnmt", "export"])
def test_a_limit_on_the_size_of_files_is_one_message(model, stored_run, tmp_path, monkeypatch):
    monkeypatch.setattr(export_module, "write_saved_model", write_variables)
    monkeypatch.setattr(export_module, "_check_export", lambda _: None)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(tf_introvnmt.UserError, match=r"File too large.*ulimit -f"):
            tf_introvnmt.export(stored_run / model, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_a_failed_export_leaves_nothing_for_a_server_to_find(stored_run, tmp_path, monkeypatch):
    def fail_halfway(_stage, folder, *_):
        folder.mkdir()
        raise tf.errors.ResourceExhaustedError(None, None, "variables; No space left on device")

    monkeypatch.setattr(export_module, "write_saved_model", fail_halfway)
    with pytest.raises(tf_introvnmt.UserError, match=r"No space left.*free some space"):
        tf_introvnmt.export(stored_run, tmp_path)
    assert list(tmp_path.iterdir()) == []
