"""Checks that an export translates a row of several sentences as it translates them one by one.

It joins random lines of a file into rows of two to five, and calls `serving_default`. Lines that
do not end in a full stop, ? or ! are not used, since nothing would show where they end.

Example:
  python -m tools.experiments.several_sentences --export=runs/demo/export --input=dev.en
"""

import random
from typing import Any

from absl import app, flags

from tf_introvnmt.data.lines import read_lines
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.storage.folders import find_model

ROWS = 200
SENTENCES_PER_ROW = 2, 5


def differences(serve: Any, lines: list[str], seed: int) -> list[tuple[str, str, str]]:
    """Gives each row that fails, with its translation and that of its sentences alone."""
    import tensorflow as tf

    def translate(texts: list[str]) -> list[str]:
        outputs = serve(text=tf.constant(texts))
        return [text.decode() for text in outputs["translation"].numpy()]

    rng = random.Random(seed)
    sentences = [line for line in lines if line.endswith((".", "?", "!"))]
    groups = [rng.sample(sentences, rng.randint(*SENTENCES_PER_ROW)) for _ in range(ROWS)]
    used = sorted({sentence for group in groups for sentence in group})
    alone = dict(zip(used, translate(used), strict=True))
    rows = [" ".join(group) for group in groups]
    wanted = [" ".join(alone[sentence] for sentence in group) for group in groups]
    results = zip(rows, translate(rows), wanted, strict=True)
    return [(row, together, apart) for row, together, apart in results if together != apart]


def main(_: list[str]) -> None:
    start_tensorflow()
    from tf_introvnmt.serving.saved_model import load_export

    model, _manifest = load_export(find_model(flags.FLAGS.export))
    lines = list(read_lines(flags.FLAGS.input))
    failures = differences(model.signatures["serving_default"], lines, flags.FLAGS.seed)
    for failure in failures:
        print(*failure, "", sep="\n")
    print(f"{ROWS - len(failures)} of {ROWS} rows are translated as their sentences are alone.")


if __name__ == "__main__":
    flags.DEFINE_string("export", None, "An export, or one version of it.", required=True)
    flags.DEFINE_string("input", None, "Source text, with a sentence on each line.", required=True)
    flags.DEFINE_integer("seed", 1, "Seed of the rows.")
    app.run(main)
