"""Measures whether z has learned the choice between du and Sie in the synthetic demo corpus.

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
# In this corpus only du's verbs end in -st, and "Sie" never means "she" or "they".
MARKS = {"du": r"\b([Dd]u|dich|[Dd]ein\w*|\w+st)\b", "Sie": r"\b(Sie|Ihr\w*)\b"}


def form_of_address(sentence: str) -> str:
    """Says whether a German sentence uses "du", "Sie", both ("mixed") or "neither"."""
    found = [form for form, marks in MARKS.items() if re.search(marks, sentence)]
    if not found:
        return "neither"
    return found[0] if len(found) == 1 else "mixed"


def measure(translator: tf_introvnmt.Translator, corpus: Corpus) -> dict[str, float]:
    """Measures on the pairs of `corpus` that address someone. All but `pairs` are shares."""
    pairs = [(x, y) for x, y in corpus.pairs() if form_of_address(y) != "neither"]
    sources, targets = zip(*pairs, strict=True)

    def agreement(translations: list[str]) -> float:
        rows = zip(translations, targets, strict=True)
        right = sum(form_of_address(text) == form_of_address(target) for text, target in rows)
        return right / len(pairs)

    groups = translator.sample(sources, SAMPLES)
    sampled_forms = [[form_of_address(sample.text) for sample in group] for group in groups]
    counts = collections.Counter(form for forms in sampled_forms for form in forms)
    sources_given_both = sum("du" in forms and "Sie" in forms for forms in sampled_forms)
    z = translator.infer(sources, targets)
    return {
        "pairs": len(pairs),
        "recovered": agreement(translator.translate(sources, z=z)),
        "guessed": agreement(translator.translate(sources)),  # the control: z at the prior's mean
        **{form: counts[form] / counts.total() for form in ("du", "Sie", "mixed", "neither")},
        "sources_given_both": sources_given_both / len(pairs),
    }


def main(_: Sequence[str]) -> None:
    translator = tf_introvnmt.load(flags.FLAGS.model)
    corpus = getattr(demo_splits(), flags.FLAGS.split)
    print(json.dumps(measure(translator, corpus)))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A model with a z, trained on the demo.", required=True)
    flags.DEFINE_enum("split", "test", ["dev", "test"], "The held-out pairs to measure on.")
    app.run(main)
