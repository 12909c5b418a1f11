import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.stored_results import RESULTS, write_results
from tf_introvnmt import UserError
from tf_introvnmt.cli import main
from tf_introvnmt.storage.records import read_record, read_results

ODD_VALUES = st.sampled_from([None, True, 7, "text", [], [1], {}, {"a": 1}, {"a": {"b": None}}])


@pytest.mark.parametrize("key", sorted(RESULTS.keys() - {"format_version"}))
def test_results_need_every_key_with_its_type(key, tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json.dumps({name: RESULTS[name] for name in RESULTS if name != key}))
    with pytest.raises(UserError, match=f"lacks '{key}'.*delete it"):
        read_results(path)
    write_results(tmp_path, **{key: [None]})
    with pytest.raises(UserError, match=f"'{key}.*' has a wrong value"):
        read_results(path)


@given(data=st.data(), value=ODD_VALUES)
def test_a_record_with_any_odd_value_is_read_or_refused(data, value, stored_run, tmp_path_factory):
    record = section = json.loads((stored_run / "run.json").read_bytes())
    key = data.draw(st.sampled_from(["config", "corpus_sha256"]))
    while isinstance(section[key], dict) and section[key] and data.draw(st.booleans()):
        section, key = section[key], data.draw(st.sampled_from(sorted(section[key])))
    section[key] = value
    path = tmp_path_factory.getbasetemp() / "odd-run.json"
    path.write_text(json.dumps(record))
    with contextlib.suppress(UserError):
        found = read_record(path)
        assert found.checksums.keys() == {"train", "dev", "test"}
        assert found.config.stage("introvnmt").steps > 0


@pytest.mark.parametrize("name", ["results.json", "run.json"])
@pytest.mark.parametrize("command", ["train", "report"])
def test_a_record_without_its_keys_is_one_message(command, name, run_copy, capsys):
    write_results(run_copy)
    (run_copy / name).write_text('{"format_version": 1}')
    flags = [f"--config={run_copy / 'config.yaml'}"] if command == "train" else []
    assert main.run([command, f"--run_dir={run_copy}", *flags]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith(f"Error: {run_copy / name} is ")
    assert "it lacks" in message
