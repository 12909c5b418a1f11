import json
import types

import pytest

from tests.conftest import unpack_stored_run
from tests.helpers import write_lines
from tf_introvnmt import Translator, UserError
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.inference.translator import within_limit
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.migrations import upgraded_export


def test_an_earlier_model_keeps_its_cleaning(translator, stored_run):
    assert Manifest.load(stored_run / "introvnmt").text.cleaning == "plain"
    plain, hyphenated = translator.score(["a"] * 2, ["Der Lehrer.", "Der Leh\u00adrer."])
    assert hyphenated.tokens > plain.tokens


def test_an_earlier_model_is_scored_with_a_tokenizer_that_suits_the_references(stored_run):
    settings = Manifest.load(stored_run / "introvnmt").bleu
    assert bleu(["国王看见老师。"], [["国王看见老师。"]], settings) == pytest.approx(100)


def test_a_manifest_of_format_4_must_name_its_cleaning(tmp_path):
    stage = unpack_stored_run(tmp_path, 4) / "introvnmt"
    stored = json.loads((stage / "model.json").read_bytes())
    del stored["text"]
    (stage / "model.json").write_text(json.dumps(stored))
    with pytest.raises(UserError, match="damaged"):
        Manifest.load(stage)


def test_an_earlier_run_knows_its_table_though_typographic_spaces_are_now_read(run_copy, tmp_path):
    dev = write_lines(tmp_path / "dev.tsv", ["Really?\tVraiment\u202f?", "Yes.\tOui."])
    record = json.loads((run_copy / "run.json").read_bytes())
    record["config"]["data"]["dev_corpus"] = dev
    as_read_then = Corpus(["Really?", "Yes."], ["Vraiment ?", "Oui."])
    record["corpus_sha256"]["dev"] = as_read_then.fingerprint()
    (run_copy / "run.json").write_text(json.dumps(record))
    assert held_out_set(run_copy / "vnmt", "dev").targets == ["Vraiment\u202f?", "Oui."]

    write_lines(tmp_path / "dev.tsv", ["Really?\tVraiment\u202f!", "Yes.\tOui."])
    with pytest.raises(UserError, match="has changed"):
        held_out_set(run_copy / "vnmt", "dev")


def test_an_earlier_export_scores_up_to_a_limit_in_bytes(stored_run):
    graph = upgraded_export(types.SimpleNamespace(), 3, stored_run / "export/1")
    translator = Translator(graph, Manifest.load(stored_run / "introvnmt"))
    assert within_limit(translator, ["a" * 4096, "猫" * 9900], ["b", "b"]) == [True, False]
