import json

import pytest
import tensorflow as tf

import tf_introvnmt
from tf_introvnmt.config import DataConfig
from tf_introvnmt.data.splits import languages
from tf_introvnmt.models.folders import manifest_of
from tf_introvnmt.models.manifest import FORMAT_VERSION
from tf_introvnmt.serving import export as export_module
from tf_introvnmt.serving.card import write_card


def card_of(export):
    return json.loads((export / "assets.extra/card.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_an_export_holds_the_weights_alone_and_says_what_it_is(export, stored_run, translator):
    stored = [shape for name, shape in tf.train.list_variables(str(export / "variables/variables"))]
    wanted = [list(weight.shape) for weight in translator._graph.model.weights]
    assert sorted(stored) == sorted([*wanted, []])  # the scalar is TensorFlow's own index
    assert manifest_of(stored_run / "vnmt").format_version == 1
    assert manifest_of(export).format_version == FORMAT_VERSION
    card = card_of(export)
    assert (card["system"], card["languages"]) == ("introvnmt", {"source": "en", "target": "de"})
    assert card["versions"]["tensorflow"] == tf.__version__


@pytest.mark.parametrize(
    ("stage", "scores"),
    [
        ("introvnmt", {"test": {"BLEU": {"score": 30}}}),
        ("vnmt", {"dev": {"greedy BLEU": {"score": 20}}}),
        ("rnnsearch", {}),
    ],
)
def test_a_card_has_the_scores_of_its_own_stage(stage, scores, run_copy, tmp_path):
    results = {"format_version": 2, "system": "introvnmt"}
    results |= {"scores": {"test": {"BLEU": {"score": 30}}}}
    results |= {"stages": {"vnmt": {"greedy_dev_bleu": 20}}}
    (run_copy / "results.json").write_text(json.dumps(results))
    (tmp_path / "assets.extra").mkdir()
    write_card(tmp_path, run_copy / stage, 1000)
    assert card_of(tmp_path)["scores"] == scores
    write_card(tmp_path, (run_copy / stage).rename(tmp_path / "alone"), 1000)
    assert (card_of(tmp_path)["scores"], card_of(tmp_path)["languages"]["source"]) == ({}, None)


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


def test_an_export_is_copied_as_the_next_version(stored_run, tmp_path, capsys):
    (tmp_path / "7").mkdir()
    assert tf_introvnmt.export(stored_run / "export", tmp_path) == tmp_path / "8"
    graphs = stored_run / "export/1/saved_model.pb", tmp_path / "8/saved_model.pb"
    assert graphs[0].read_bytes() == graphs[1].read_bytes()
    assert "has only serving_default" in capsys.readouterr().err
    with pytest.raises(tf_introvnmt.UserError, match="copied with the limit that it has"):
        tf_introvnmt.export(stored_run / "export", tmp_path, max_row_bytes=1000)


def test_a_failed_export_leaves_nothing_for_a_server_to_find(stored_run, tmp_path, monkeypatch):
    def fail_halfway(_stage, folder, _limit):
        folder.mkdir()
        raise tf.errors.ResourceExhaustedError(None, None, "variables; No space left on device")

    monkeypatch.setattr(export_module, "save_stage", fail_halfway)
    with pytest.raises(tf_introvnmt.UserError, match=r"disk .* is full.*No space"):
        tf_introvnmt.export(stored_run, tmp_path)
    assert list(tmp_path.iterdir()) == []
