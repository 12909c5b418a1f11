"""Measures whether z has learned the choice between du and Sie in the synthetic demo grammar.

python -m tools.experiments.formality --model=runs/demo/vnmt
"""

import collections
import json
import re
from collections.abc import Sequence

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits

SAMPLES = 10
# In this grammar only du's verbs end in -st, and "Sie" never means "she" or "they".
MARKS = {"du": r"\b([Dd]u|dich|[Dd]ein\w*|\w+st)\b", "Sie": r"\b(Sie|Ihr\w*)\b"}


def form(sentence: str) -> str:
    found = [name for name, marks in MARKS.items() if re.search(marks, sentence)]
    return "mixed" if len(found) == 2 else "".join(found) or "neither"


def measure(translator: tf_introvnmt.Translator, corpus: Corpus) -> dict[str, float]:
    """Shares, over the pairs of `corpus` that address someone."""
    pairs = [(x, y) for x, y in corpus.pairs() if form(y) != "neither"]
    sources, targets = zip(*pairs, strict=True)

    def agreement(translations: list[str]) -> float:
        right = sum(form(a) == form(b) for a, b in zip(translations, targets, strict=True))
        return right / len(pairs)

    samples = [[form(s.text) for s in group] for group in translator.sample(sources, SAMPLES)]
    forms = collections.Counter(name for group in samples for name in group)
    z = translator.infer(sources, targets)
    return {
        "pairs": len(pairs),
        "recovered": agreement(translator.translate(sources, z=z)),
        "guessed": agreement(translator.translate(sources)),  # the control: z at the prior's mean
        **{name: forms[name] / forms.total() for name in ("du", "Sie", "mixed", "neither")},
        "sources_given_both": sum({"du", "Sie"} <= set(group) for group in samples) / len(pairs),
    }


def main(_: Sequence[str]) -> None:
    corpus = getattr(demo_splits(), flags.FLAGS.split)
    print(json.dumps(measure(tf_introvnmt.load(flags.FLAGS.model), corpus)))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A model with a z, trained on the demo.", required=True)
    flags.DEFINE_enum("split", "test", ["dev", "test"], "The held-out pairs to measure on.")
    app.run(main)
