"""Times the tuning of t5-small beside transformers, on the same batches and the same weights."""

import itertools
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from tf_introvnmt.config.loading import load_config, to_yaml
from tf_introvnmt.data.corpus import Corpus, Pairs, Splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.pretrained.locating import locate_stage
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.training.choices import with_chosen_settings
from tf_introvnmt.training.resolution import resolve_config
from tools.bench.contest import contestants, peer_command, ratio, take_turns
from tools.bench.figures import spread
from tools.bench.turns import START_UP_STEPS
from tools.files import write_lines

PRETRAINED = "hf://google-t5/t5-small"
STEPS = 4  # in a turn
SETTINGS = {"system": "transformer", "max_minutes": 30, "training.precision": "float32"}


def compare_tuning(corpus: Pairs, peers: Path, rounds: int) -> dict[str, Any]:
    """Both train what a run without a config would: all but the table and the lower encoder."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_inputs(folder, corpus, rounds)
        commands = {
            "ours": [sys.executable, "-m", "tools.bench.run_tuning"],
            "transformers": peer_command(peers, "transformers"),
        }
        with contestants(commands, folder) as everyone:
            reports = take_turns(everyone, rounds)
    speeds = {name: [r["tokens"] / r["seconds"] for r in its] for name, its in reports.items()}
    figures = {
        name: {"tokens_per_second": spread(speeds[name]), "peak_memory_gb": its[-1]["memory_gb"]}
        for name, its in reports.items()
    }
    return {"ratio": ratio(speeds["ours"], speeds["transformers"]), "contestants": figures}


def _write_inputs(folder: Path, corpus: Pairs, rounds: int) -> None:
    from tf_introvnmt.data.batching import training_batches

    stage = locate_stage(PRETRAINED, "en,de")
    config = resolve_config(load_config(None, SETTINGS | {"init_from": str(stage)}), stage)
    config = with_chosen_settings(config, SETTINGS, Splits(corpus, Corpus([], []), None))
    vocabularies = load_vocabularies(stage, Manifest.load(stage))
    ids = encode_corpus(corpus, vocabularies, config.text)
    batches = training_batches(*ids, config.training, config.seed)
    plan = {
        "rounds": rounds,
        "steps": STEPS,
        "fit_steps": 0,
        "stage": str(stage),
        "name": PRETRAINED.removeprefix("hf://"),
        "dropout": config.model.dropout,
        "learning_rate": config.training.learning_rate / 10,
        "their_ids": vocabularies.source.to_sentencepiece,
        "batches": [
            [source.tolist(), target.tolist()]
            for source, target in itertools.islice(batches, START_UP_STEPS + rounds * STEPS)
        ],
    }
    write_lines(folder / "plan.json", [json.dumps(plan)])
    write_lines(folder / "config.yaml", [to_yaml(config)])
