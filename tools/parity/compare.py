"""Compares a pretrained model as we import it with what `run_transformers.py` got from it.

Example:
  python -m tools.parity.compare --model=hf://google-t5/t5-small --theirs=parity/t5-small
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import tf_introvnmt
from tf_introvnmt.inference.request_batches import stack_padded
from tf_introvnmt.text.cleaning import clean_line
from tf_introvnmt.text.vocabulary import BOS, EOS, UNK

BATCH_SIZE = 8

Row = dict[str, Any]


def largest_logit_difference(name: str, theirs: Path, found: Row) -> float:
    """Over every piece of text and EOS, at each position of their first few translations."""
    model = tf_introvnmt.load_model(name)
    source, target = tf_introvnmt.load_preprocessor(name).vocabularies
    source_ids = {piece: number for number, piece in enumerate(source.pieces)}
    target_ids = {piece: number for number, piece in enumerate(target.pieces)}
    their_columns = [found["ids"][piece] for piece in target.pieces[EOS:]]
    differences = []
    with np.load(theirs / "logits.npz") as their_logits:
        for row, wanted in zip(found["rows"], their_logits.values(), strict=False):
            inputs = {
                "source": np.array([[source_ids[piece] for piece in row["source_pieces"]]]),
                "target": np.array([[target_ids[piece] for piece in row["pieces"]]]),
            }
            logits = model(inputs).numpy()[0]
            differences.append(np.abs(logits[:, EOS:] - wanted[:, their_columns]).max())
    return float(max(differences))


def rows_with_equal_choices(name: str, rows: list[Row]) -> int:
    """Counts the rows in which our likeliest piece is theirs at every position.

    A bare greedy search writes the same for exactly those. `translate` does more than that.
    """
    model = tf_introvnmt.load_model(name)
    source, target = tf_introvnmt.load_preprocessor(name).vocabularies
    source_ids = {piece: number for number, piece in enumerate(source.pieces)}
    target_ids = {piece: number for number, piece in enumerate(target.pieces)}
    rows = sorted(rows, key=lambda row: len(row["pieces"]))
    equal = 0
    for start in range(0, len(rows), BATCH_SIZE):
        batch = rows[start : start + BATCH_SIZE]
        read = [np.array([source_ids[piece] for piece in row["source_pieces"]]) for row in batch]
        # We have no sentinels. Since we never choose BOS, a row that has one counts as different.
        written = [np.array([target_ids.get(p, BOS) for p in row["pieces"]]) for row in batch]
        choices = model((stack_padded(read), stack_padded(written))).numpy().argmax(-1)
        equal += sum(np.array_equal(a[: len(b)], b) for a, b in zip(choices, written, strict=True))
    return equal


def rows_with_equal_ids(name: str, rows: list[Row]) -> int:
    preprocessor = tf_introvnmt.load_preprocessor(name)
    pieces = preprocessor.vocabularies.source.pieces
    sources = [row["source"] for row in rows]
    padded = preprocessor(sources, sources)["source"]
    ours = [[pieces[number] for number in ids if number] for ids in padded]
    return sum(own == row["source_pieces"] for own, row in zip(ours, rows, strict=True))


def compare_greedy_output(name: str, rows: list[Row]) -> dict[str, int]:
    """Prints each row that differs. We never write UNK, cut loops, and keep numbers."""
    unknown = tf_introvnmt.load_preprocessor(name).vocabularies.target.pieces[UNK]
    ours = tf_introvnmt.load(name).translate([row["source"] for row in rows], beam_size=1)
    counts = {"equal": 0, "they_wrote_unk": 0, "other": 0}
    for own, row in zip(ours, rows, strict=True):
        if own == clean_line(row["translation"], "target"):
            counts["equal"] += 1
            continue
        counts["they_wrote_unk" if unknown in row["pieces"] else "other"] += 1
        print(row["source"], row["translation"], own, "", sep="\n")
    return counts


def main(_: list[str]) -> None:
    name, theirs = flags.FLAGS.model, Path(flags.FLAGS.theirs)
    found = json.loads((theirs / "rows.json").read_bytes())
    figures = {
        "transformers": found["version"],
        "rows": len(found["rows"]),
        "equal_ids": rows_with_equal_ids(name, found["rows"]),
        "largest_logit_difference": largest_logit_difference(name, theirs, found),
        "equal_choices": rows_with_equal_choices(name, found["rows"]),
    }
    if flags.FLAGS.translate:
        figures["greedy"] = compare_greedy_output(name, found["rows"])
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "hf://ORG/NAME, or a local folder.", required=True)
    flags.DEFINE_string("theirs", None, "The --output of run_transformers.py.", required=True)
    flags.DEFINE_boolean("translate", True, "Also compare what `translate` gives.")
    app.run(main)
