"""Trains the best Multi30k model that we have from a CPU, in two runs. It resumes.

The first run learns both directions, at a constant rate and with little dropout. The second goes on
from it in one direction, with R-Drop and a falling rate.

  python -m tools.experiments.long_run --run_dir=runs/long
"""

from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.runtime import release_memory
from tools.experiments.tables import SCORE_TITLES, score_cells, table_header, table_row

CONFIG = Path(__file__).with_suffix(".yaml")
ONE_DIRECTION = {"training.both_directions": False, "training.learning_rate": 0.004}
BOTH_DIRECTIONS = {
    "training.both_directions": True,
    "training.r_drop": 0,
    "training.decay": "none",
    "model.dropout": 0.1,
}


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    folder = Path(options.run_dir)
    after_both = {"init_from": str(folder / "both")}
    runs = {
        "both": BOTH_DIRECTIONS | {"max_minutes": options.first_minutes},
        "one": ONE_DIRECTION | after_both | {"max_minutes": options.second_minutes},
    }
    print(table_header("Run", ["Minutes", "Steps", *SCORE_TITLES]))
    for name, settings in runs.items():
        results = tf_introvnmt.train(tf_introvnmt.load_config(CONFIG, settings), folder / name)
        release_memory()
        effort = f"{results['minutes']:.0f}", f"{results['stages']['transformer']['steps']:,}"
        print(table_row(name.capitalize(), [*effort, *score_cells(results)]), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "It gets the two runs.", required=True)
    flags.DEFINE_float("first_minutes", 46, "The budget for both directions.")
    flags.DEFINE_float("second_minutes", 103, "The budget for one direction.")
    app.run(main)
