import json
import shutil

import numpy as np
import pytest

import tf_introvnmt
from tf_introvnmt import UserError
from tf_introvnmt.storage.folders import find_model


def test_a_path_means_its_last_stage_or_its_newest_version(run_copy):
    assert find_model(run_copy) == run_copy / "introvnmt"
    assert find_model(run_copy / "vnmt") == run_copy / "vnmt"
    for version in "9", "10":
        shutil.copytree(run_copy / "export/1", run_copy / "export" / version)
    assert find_model(run_copy / "export") == run_copy / "export/10"
    assert find_model(run_copy / "export/9") == run_copy / "export/9"


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no trained model"):
        tf_introvnmt.load(tmp_path)
    with pytest.raises(UserError, match="does not exist"):
        tf_introvnmt.load(tmp_path / "typo")


@pytest.mark.parametrize(
    "name",
    [
        "vnmt/best.npz",
        "vnmt/model.json",
        "vnmt/source.model",
        "export/1/saved_model.pb",
        "export/1/variables/variables.data-00000-of-00001",
    ],
)
def test_a_truncated_file_is_reported_as_damaged(name, run_copy):
    (run_copy / name).write_bytes((run_copy / name).read_bytes()[:100])
    with pytest.raises(UserError, match=r"damaged .* Restore it"):
        tf_introvnmt.load(run_copy / name.split("/")[0])


def test_sizes_that_the_weights_do_not_have_are_refused_before_building(run_copy, monkeypatch):
    path = run_copy / "vnmt/model.json"
    manifest = json.loads(path.read_text())
    manifest["model"]["decoder_size"] = 16_384
    path.write_text(json.dumps(manifest))
    monkeypatch.delattr("tf_introvnmt.storage.stages.inference_model")
    with pytest.raises(UserError, match="weights do not fit"):
        tf_introvnmt.load(run_copy / "vnmt")


def test_a_later_format_asks_for_an_upgrade(run_copy):
    path = run_copy / "vnmt/model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        tf_introvnmt.load(run_copy / "vnmt")


def test_loading_unpickles_nothing(run_copy):
    marker = run_copy / "unpickled"

    class LeavesAMark:
        def __reduce__(self):
            return marker.touch, ()

    np.savez(run_copy / "vnmt/best.npz", weights=np.array([LeavesAMark()]))
    with pytest.raises(UserError, match="damaged"):
        tf_introvnmt.load(run_copy / "vnmt")
    assert not marker.exists()
