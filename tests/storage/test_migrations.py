import json
import types

import numpy as np
import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import tf_introvnmt
from tests.conftest import unpack_stored_run
from tests.helpers import write_lines
from tf_introvnmt import Translator, UserError
from tf_introvnmt.config.dotted_keys import flatten
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.inference.interface import Graph
from tf_introvnmt.storage.folders import manifest_of
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.migrations import upgraded_checkpoint, upgraded_config, upgraded_export


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    """Tests must not change it."""
    return unpack_stored_run(tmp_path_factory.mktemp("format_1"), 1)


def test_a_config_gets_the_values_that_were_in_force_before_its_missing_keys(format_1):
    stored = json.loads((format_1 / "run.json").read_bytes())["config"]
    written = flatten(stored)
    upgraded = flatten(upgraded_config(stored))
    assert {key: upgraded[key] for key in written} == written
    # They are written out, and not left to the defaults, so that a default may change.
    earlier = {
        "model.readout": "tanh",
        "text.target_unit": "subwords",
        "training.optimizer": "adamw",
        "training.freeze": [],
        "stages.vnmt.kl_weight": 1,
        "stages.vnmt.keep": "best",
        "stages.introvnmt.objective": "paper",
    }
    assert not earlier.keys() & written.keys()
    assert {key: upgraded[key] for key in earlier} == earlier
    assert upgraded_config(stored)["stages"].keys() == stored["stages"].keys()


def test_a_present_config_needs_no_upgrade():
    stored = tf_introvnmt.load_config("demo").model_dump(mode="json")
    assert upgraded_config(stored) == stored


def test_a_manifest_gets_the_values_that_were_in_force_before_its_missing_keys(format_1):
    manifest = Manifest.load(format_1 / "introvnmt")
    assert (manifest.base_system, manifest.target_unit) == ("vnmt", "subwords")
    assert (manifest.model.readout, manifest.calibration) == ("tanh", None)
    assert manifest.functions is None  # a stage has all that the present code has


def test_an_earlier_adam_state_gets_the_names_of_keras_half_way_through_an_update():
    stored = {
        "model/decoder/bias": np.float32([1]),
        "adam/m/model/decoder/bias": np.float32([2]),
        "adam/v/model/decoder/bias": np.float32([3]),
        "adam/sum/model/decoder/bias": np.float32([4]),  # of gradients that were each divided by 3
        "adam/updates": np.int64(6),
        "adam/added": np.int64(20),
    }
    upgraded = upgraded_checkpoint(stored, accumulate=3)
    assert upgraded == {
        "model/decoder/bias": [1],
        "optimizer/model/model.decoder.bias_momentum": [2],
        "optimizer/model/model.decoder.bias_velocity": [3],
        "optimizer/model/model.decoder.bias_gradient_accumulator": [12],
        "optimizer/model/iteration": 20,
    }
    assert upgraded_checkpoint(upgraded, accumulate=3) == upgraded


def test_each_earlier_optimizer_keeps_its_own_count():
    stored = {"adam_E/updates": 5, "adam_D/updates": 4, "adam_adversary/updates": 3, "baseline": 2}
    assert upgraded_checkpoint(stored, accumulate=1) == {
        "optimizer/inferer/iteration": 5,
        "optimizer/decoder/iteration": 4,
        "optimizer/adversary/iteration": 3,
        "adversary/baseline": 2,
    }


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_an_export_is_said_to_have_the_functions_that_it_has(version, tmp_path):
    export = unpack_stored_run(tmp_path, version) / "export/1"
    (graph,) = SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs
    attributes = {child.local_name for child in graph.object_graph_def.nodes[0].children}
    # Of those that a migration adds in Python, `terms` and `judge` are stand-ins, and not offered.
    held = (attributes | {"count_pieces"}) & {*vars(Graph), "score"}
    assert set(manifest_of(export).functions) == held


def test_an_export_that_lacks_a_function_says_how_to_get_it(format_1):
    translator = Translator(types.SimpleNamespace(terms=dict), manifest_of(format_1 / "export/1"))
    with pytest.raises(UserError, match=r"can only search and score.*export that run again"):
        translator.sample(["A dog."], 2)


@pytest.mark.usefixtures("eagerly")
def test_an_earlier_model_keeps_its_cleaning(format_1):
    translator = tf_introvnmt.load(format_1 / "rnnsearch")
    assert translator.manifest.text.cleaning == "plain"
    plain, hyphenated = translator.score(["a"] * 2, ["Der Lehrer.", "Der Leh\u00adrer."])
    assert hyphenated.tokens > plain.tokens


def test_an_earlier_model_is_scored_with_a_tokenizer_that_suits_the_references(format_1):
    settings = Manifest.load(format_1 / "introvnmt").bleu
    assert bleu(["国王看见老师。"], [["国王看见老师。"]], settings) == pytest.approx(100)


def test_a_manifest_of_format_4_must_name_its_cleaning(tmp_path):
    stage = unpack_stored_run(tmp_path, 4) / "introvnmt"
    stored = json.loads((stage / "model.json").read_bytes())
    del stored["text"]
    (stage / "model.json").write_text(json.dumps(stored))
    with pytest.raises(UserError, match=r"damaged \(it lacks 'text'\)"):
        Manifest.load(stage)


def test_an_earlier_run_knows_its_table_though_typographic_spaces_are_now_read(tmp_path):
    run = unpack_stored_run(tmp_path, 1)
    dev = write_lines(tmp_path / "dev.tsv", ["Really?\tVraiment\u202f?", "Yes.\tOui."])
    record = json.loads((run / "run.json").read_bytes())
    record["config"]["data"]["dev_corpus"] = dev
    as_read_then = Corpus(["Really?", "Yes."], ["Vraiment ?", "Oui."])
    record["corpus_sha256"]["dev"] = as_read_then.fingerprint()
    (run / "run.json").write_text(json.dumps(record))
    assert held_out_set(run / "vnmt", "dev").targets == ["Vraiment\u202f?", "Oui."]

    write_lines(tmp_path / "dev.tsv", ["Really?\tVraiment\u202f!", "Yes.\tOui."])
    with pytest.raises(UserError, match="has changed"):
        held_out_set(run / "vnmt", "dev")


def test_an_earlier_export_scores_up_to_a_limit_in_bytes(format_1, monkeypatch):
    export = format_1 / "export/1"
    graph = upgraded_export(types.SimpleNamespace(), 1, (), export)
    translator = Translator(graph, manifest_of(export))
    monkeypatch.setattr(translator, "_score", lambda sources, *_: ["scored"] * len(sources))
    assert translator.try_scoring([("a" * 4096, "b"), ("猫" * 9900, "b")]) == ["scored", None]
