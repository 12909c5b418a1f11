"""Times us beside CTranslate2, transformers, JoeyNMT and OpenNMT-tf, and prints one JSON object.

`make bench` installs them and runs this. Run it on an idle machine. Each key that has "_vs_" is a
ratio in which higher is better for us, but for `intro_step_vs_vnmt`.
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

from tf_introvnmt.config.loading import load_config, parse_override
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.pretrained.ensembles import locate_members
from tf_introvnmt.pretrained.locating import locate_stage
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.distillation import distill
from tf_introvnmt.training.run import train_stages
from tools.bench.contest import ROOT
from tools.bench.recurrent import compare_recurrent
from tools.bench.translating import compare_translating
from tools.bench.tuning import PRETRAINED, compare_tuning

PARTS = "recurrent", "small", "t5", "tuning"
SMALL_STEPS = 1000
# With only one of the two layers of its teacher's decoder, a student loses 3 BLEU.
STUDENT = {"data.name": "multi30k", "max_minutes": 5, "model.transformer.decoder_layers": 2}
MAX_STUDENTS_LOSS = 1.5  # BLEU below its teacher, beyond which its speed does not count
T5_SENTENCES = 128
TURN_FLAGS = "rounds", "steps", "fit_steps", "search_rounds"


def compare_small(splits: Splits, peers: Path, rounds: int) -> dict[str, Any]:
    """Trains the multi30k preset's Transformer until it writes sentences, and a student of that."""
    settings = {"system": "transformer", "stages.transformer.steps": SMALL_STEPS}
    with tempfile.TemporaryDirectory() as scratch:
        run, student = Path(scratch, "teacher"), Path(scratch, "student")
        run.mkdir()
        train_stages(load_config("multi30k", settings), run, splits, Clock(None))
        stage = run / "transformer"
        distill(locate_members(stage, None), {}, load_config(None, STUDENT), student)
        return compare_translating(stage, splits.dev, peers, rounds, student / "export")


def compare_t5(peers: Path, rounds: int) -> dict[str, Any]:
    """On Tatoeba, since Multi30k is in lower case and tokenized, and T5 has not learned that."""
    dev = load_splits(load_config("tatoeba")).dev.thinned(T5_SENTENCES)
    return compare_translating(locate_stage(PRETRAINED, "en,de"), dev, peers, rounds)


def headline_ratios(parts: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Against CTranslate2, each is that of the model with which we do worse."""
    found = dict(parts["recurrent"]["ratios"]) if "recurrent" in parts else {}
    if models := [parts[name]["ratios"] for name in ("small", "t5") if name in parts]:
        for key in "decode", "decode_int8", "latency", "latency_int8":
            by_model = (ratios[key] for ratios in models)
            found[f"{key}_vs_ctranslate2"] = min(by_model, key=lambda ratio: ratio["median"])
    if "tuning" in parts:
        found["tune_vs_transformers"] = parts["tuning"]["ratio"]
    if "small" in parts:
        student, teacher = (parts["small"]["contestants"][name] for name in ("student", "int8"))
        if student["bleu"] >= teacher["bleu"] - MAX_STUDENTS_LOSS:
            found["student_vs_ctranslate2"] = parts["small"]["ratios"]["student"]
    return found


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    options = flags.FLAGS
    config = load_config(options.config, dict(map(parse_override, options.set)))
    splits = load_splits(config)
    peers, rounds = Path(options.peers), options.search_rounds
    contests = {
        "recurrent": lambda: compare_recurrent(
            config, peers, {key: getattr(options, key) for key in TURN_FLAGS}
        ),
        "small": lambda: compare_small(splits, peers, rounds),
        "t5": lambda: compare_t5(peers, rounds),
        "tuning": lambda: compare_tuning(splits.train, peers, rounds),
    }
    parts = {name: contests[name]() for name in options.parts}

    ranges = headline_ratios(parts)
    medians = {name: ratio["median"] for name, ratio in ranges.items()}
    recurrent = parts.pop("recurrent", {})
    own = {key: recurrent[key] for key in recurrent.keys() - {"ratios"}}
    print(json.dumps({"student_vs_ctranslate2": None, **medians, "ranges": ranges, **own, **parts}))


if __name__ == "__main__":
    flags.DEFINE_string("peers", None, "The folder of the peers' environments.", required=True)
    flags.DEFINE_multi_enum("parts", PARTS, PARTS, "The contests to hold.")
    flags.DEFINE_string("config", str(ROOT / "tools/bench/systems.yaml"), "The data and the sizes.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_integer("rounds", 3, "Turns that each RNN takes at training.", lower_bound=1)
    flags.DEFINE_integer("steps", 20, "Timed steps in such a turn.", lower_bound=1)
    flags.DEFINE_integer("fit_steps", 250, "Further steps before search is timed.", lower_bound=0)
    flags.DEFINE_integer("search_rounds", 2, "Turns at search, and at tuning.", lower_bound=1)
    app.run(main)
