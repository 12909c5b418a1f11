"""Measures how often the sentence splitter cuts wrongly, and how often it misses an end.

It learns its rules from a training corpus, as `train` does, and is tried on other rows. No corpus
marks the ends inside its rows, so the two errors are measured where the answer is known:

- Missed cuts: rows that end in a full stop, ? or ! are joined in pairs. A cut belongs at the seam.
- False cuts: rows that are one sentence should stay whole. Many rows hold several, so every cut
  inside a row is counted, and `--cuts` writes them out to be read.

Example:
  python -m tools.sentence_splitting --train=chat/train.tsv --test=chat/dev.tsv --langs=en,de
"""

import itertools
import random
from pathlib import Path

import regex
from absl import app, flags

from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.formats.pairs import read_pairs
from tf_introvnmt.data.sentence_rules import learn_text_rules
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.text.cleaning import clean_line
from tf_introvnmt.text.rules import SentenceRules, TextRules

TRAIN = flags.DEFINE_string("train", None, "The corpus to learn the rules from.", required=True)
TEST = flags.DEFINE_string("test", None, "The corpus to split. Default: a fifth of --train.")
LANGS = flags.DEFINE_list("langs", None, "The two languages, as in en,de.", required=True)
LOWER = flags.DEFINE_boolean("lower", False, "Put all text in lower case.")
SEED = flags.DEFINE_integer("seed", 1, "Seed of the held-out fifth and of the joined pairs.")
CUTS = flags.DEFINE_string("cuts", None, "A file for the cuts inside rows and the missed ones.")

ENDS_A_SENTENCE = regex.compile(r"""[^.][.!?]["'\p{Pi}\p{Pf})]*$""")
CONTEXT = 40  # characters on each side of a cut that is written out


def split(lines: list[str], rules: SentenceRules) -> list[list[str]]:
    import tensorflow as tf

    from tf_introvnmt.text.sentences import split_sentences

    sentences, owners = split_sentences(tf.constant(lines), rules)
    found: list[list[str]] = [[] for _ in lines]
    for sentence, owner in zip(sentences.numpy(), owners.numpy(), strict=True):
        found[owner].append(sentence.decode())
    return found


def cuts_inside(rows: list[str], rules: SentenceRules) -> list[tuple[str, str]]:
    return [cut for sentences in split(rows, rules) for cut in itertools.pairwise(sentences)]


def missed_seams(seams: list[tuple[str, str]], rules: SentenceRules) -> list[tuple[str, str]]:
    found = split([f"{first} {second}" for first, second in seams], rules)
    return [
        seam
        for seam, sentences in zip(seams, found, strict=True)
        if seam[0] not in itertools.accumulate(sentences, "{} {}".format)
    ]


def main(_: list[str]) -> None:
    start_tensorflow()
    langs, rng = (LANGS.value[0], LANGS.value[1]), random.Random(SEED.value)

    def read(path: str) -> list[tuple[str, str]]:
        pairs = read_pairs(path, langs)
        return [(x.lower(), y.lower()) if LOWER.value else (x, y) for x, y in pairs]

    train = read(TRAIN.value)
    if TEST.value:
        test = read(TEST.value)
    else:
        rng.shuffle(train)
        test, train = train[: len(train) // 5], train[len(train) // 5 :]
    learned = learn_text_rules(Corpus.from_pairs(train), langs, TextRules())

    listing = []
    for column, rules in enumerate((learned.source, learned.target)):
        assert rules is not None
        rows = list(dict.fromkeys(filter(None, (clean_line(pair[column]) for pair in test))))
        whole = [row for row in rows if ENDS_A_SENTENCE.search(row)]
        seams = [(row, rng.choice(whole)) for row in whole]
        inside, missed = cuts_inside(rows, rules), missed_seams(seams, rules)
        print(
            f"{langs[column]}: {len(missed):,} of {len(seams):,} seams missed "
            f"({len(missed) / len(seams):.2%}); {len(inside):,} cuts inside {len(rows):,} rows"
        )
        for kind, cuts in ("inside", inside), ("missed", missed):
            listing += [
                f"{langs[column]}\t{kind}\t{x[-CONTEXT:]}\t{y[:CONTEXT]}\n" for x, y in cuts
            ]
    if CUTS.value:
        Path(CUTS.value).write_text("".join(listing), encoding="utf-8")


if __name__ == "__main__":
    app.run(main)
