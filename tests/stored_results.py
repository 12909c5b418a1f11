"""Makes a stored run, which stopped in its last stage, look finished or otherwise advanced."""

import dataclasses
import json

from tf_introvnmt.training.checkpoint import read_state, replace_state

RESULTS = {
    "format_version": 3,
    "system": "introvnmt",
    "export": "export/1",
    "beam_size": 5,
    "scores": {"test": {"BLEU": {"score": 30}}},
    "samples": [{"source": "A dog.", "translation": "Ein Hund.", "reference": "Ein Hund."}],
    "stages": {"vnmt": {"greedy_dev_bleu": 20}},
    "minutes": 1.5,
}


def write_results(run, **changes):
    (run / "results.json").write_text(json.dumps(RESULTS | changes))


def change_state(stage, **changes):
    replace_state(stage, dataclasses.replace(read_state(stage), **changes))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
