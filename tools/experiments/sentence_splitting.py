"""Measures how often the sentence splitter cuts wrongly, and how often it misses an end.

It learns its rules from a training corpus, as `train` does, and is tried on other rows. No corpus
marks the ends inside its rows, so the two errors are measured where the answer is known:

- Missed cuts: rows that end in a full stop, ? or ! are joined in pairs. A cut belongs at the seam.
- False cuts: a row whose translation the splitter leaves whole is taken to be one sentence, and
  should stay whole too. Translators also split sentences, so some of these cuts are right.

Example:
  python -m tools.experiments.sentence_splitting --train=chat/train.tsv \\
      --test=chat/dev.tsv --langs=en,de
"""

import itertools
import random
from pathlib import Path

import regex
from absl import app, flags

from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.readers.pairs import read_pairs
from tf_introvnmt.data.sentence_rules import learn_text_rules
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.text.cleaning import clean_pair
from tf_introvnmt.text.rules import SentenceRules, TextRules

TRAIN = flags.DEFINE_string("train", None, "The corpus to learn the rules from.", required=True)
TEST = flags.DEFINE_string("test", None, "The corpus to split. Default: a fifth of --train.")
LANGS = flags.DEFINE_list("langs", None, "The two languages, as in en,de.", required=True)
LOWER = flags.DEFINE_boolean("lower", False, "Put all text in lower case.")
SEED = flags.DEFINE_integer("seed", 1, "Seed of the held-out fifth and of the joined pairs.")
CUTS = flags.DEFINE_string("cuts", None, "A file for the false cuts and the missed ones.")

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


def missed_seams(seams: list[tuple[str, str]], rules: SentenceRules) -> list[tuple[str, str]]:
    found = split([f"{first} {second}" for first, second in seams], rules)
    return [
        seam
        for seam, sentences in zip(seams, found, strict=True)
        if _without_spaces(seam[0]) not in itertools.accumulate(map(_without_spaces, sentences))
    ]


def _without_spaces(text: str) -> str:
    return "".join(text.split())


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

    assert learned.source is not None
    assert learned.target is not None
    rules = learned.source, learned.target
    pairs = list(dict.fromkeys(filter(all, map(clean_pair, test))))
    rows = [[pair[side] for pair in pairs] for side in (0, 1)]
    sentences = [split(rows[side], rules[side]) for side in (0, 1)]

    listing = []
    for side, language in enumerate(langs):
        both = zip(sentences[side], sentences[1 - side], strict=True)
        single = [own for own, translation in both if len(translation) == 1]
        false = [(own[0], own[1]) for own in single if len(own) > 1]
        whole = [row for row in rows[side] if ENDS_A_SENTENCE.search(row)]
        seams = [(row, rng.choice(whole)) for row in whole]
        missed = missed_seams(seams, rules[side])
        print(
            f"{language}: cut {len(false):,} of {len(single):,} single sentences "
            f"({len(false) / len(single):.2%}); missed {len(missed):,} of {len(seams):,} seams "
            f"({len(missed) / len(seams):.2%})"
        )
        for kind, cuts in ("false", false), ("missed", missed):
            for before, after in cuts:
                listing.append(f"{language}\t{kind}\t{before[-CONTEXT:]}\t{after[:CONTEXT]}\n")
    if CUTS.value:
        Path(CUTS.value).write_text("".join(listing), encoding="utf-8")


if __name__ == "__main__":
    app.run(main)
