"""Trains the best Multi30k model that we have from a CPU, in three runs. It resumes.

The first run learns both directions, at a constant rate and with little dropout. The second goes on
from it in one direction, with R-Drop and a falling rate. The third does so again from a lower peak.

  python -m tools.experiments.long_run --run_dir=runs/long
"""

from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.runtime import release_memory
from tools.experiments.tables import SCORE_TITLES, score_cells, table_header, table_row

CONFIG = Path(__file__).with_suffix(".yaml")
BOTH_DIRECTIONS = {
    "training.both_directions": True,
    "training.r_drop": 0,
    "training.decay": "none",
    "model.dropout": 0.1,
}


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    folder = Path(options.run_dir)
    runs = {
        "both": BOTH_DIRECTIONS | {"max_minutes": options.first_minutes},
        "one": {
            "training.both_directions": False,
            "init_from": str(folder / "both"),
            "max_minutes": options.second_minutes,
        },
        "again": {
            "training.both_directions": False,
            "training.learning_rate": 0.003,
            "seed": 2,  # or it would get the batches of the second run, in their order
            "init_from": str(folder / "one"),
            "max_minutes": options.third_minutes,
        },
    }
    print(table_header("Run", ["Minutes", "Steps", *SCORE_TITLES]))
    for name, settings in runs.items():
        results = tf_introvnmt.train(tf_introvnmt.load_config(CONFIG, settings), folder / name)
        release_memory()
        effort = f"{results['minutes']:.0f}", f"{results['stages']['transformer']['steps']:,}"
        print(table_row(name.capitalize(), [*effort, *score_cells(results)]), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "It gets the three runs.", required=True)
    flags.DEFINE_float("first_minutes", 42, "The budget for both directions.")
    flags.DEFINE_float("second_minutes", 102, "The budget for one direction.")
    flags.DEFINE_float("third_minutes", 58, "The budget for going on in that direction.")
    app.run(main)
