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
from tf_introvnmt.data.text_rules import learn_text_rules
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.text.cleaning import clean_pair
from tf_introvnmt.text.rules import SentenceRules, TextRules

ENDS_IN_FULL_STOP = regex.compile(r"""[^.][.!?]["'\p{Pi}\p{Pf})]*$""")  # or in ? or !
CONTEXT_CHARACTERS = 40  # on each side of a cut that is written out

Cut = tuple[str, str]  # the text before it, and the text after it


def split(lines: list[str], rules: SentenceRules) -> list[list[str]]:
    """Gives the sentences of each line."""
    import tensorflow as tf

    from tf_introvnmt.text.sentences import split_sentences

    sentences, line_numbers = split_sentences(tf.constant(lines), rules)
    by_line: list[list[str]] = [[] for _ in lines]
    for sentence, number in zip(sentences.numpy(), line_numbers.numpy(), strict=True):
        by_line[number].append(sentence.decode())
    return by_line


def missed_seams(seams: list[Cut], rules: SentenceRules) -> list[Cut]:
    """Joins the two rows of each seam, and gives those seams at which the splitter does not cut."""
    joined = [f"{first} {second}" for first, second in seams]
    missed = []
    for (first, second), sentences in zip(seams, split(joined, rules), strict=True):
        texts_before_cuts = itertools.accumulate(map(_without_spaces, sentences))
        if _without_spaces(first) not in texts_before_cuts:
            missed.append((first, second))
    return missed


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def measure_language(
    language: str,
    rows: list[str],
    rules: SentenceRules,
    split_translations: list[list[str]],
    rng: random.Random,
) -> list[str]:
    """Prints the two rates of error, and gives a line of TSV for each wrong or missed cut."""
    both_sides = zip(split(rows, rules), split_translations, strict=True)
    singles = [sentences for sentences, translation in both_sides if len(translation) == 1]
    false_cuts = [(sentences[0], sentences[1]) for sentences in singles if len(sentences) > 1]

    ended_rows = [row for row in rows if ENDS_IN_FULL_STOP.search(row)]
    seams = [(row, rng.choice(ended_rows)) for row in ended_rows]
    missed_cuts = missed_seams(seams, rules)
    print(
        f"{language}: cut {len(false_cuts):,} of {len(singles):,} single sentences "
        f"({len(false_cuts) / len(singles):.2%}); missed {len(missed_cuts):,} of "
        f"{len(seams):,} seams ({len(missed_cuts) / len(seams):.2%})"
    )
    return [
        f"{language}\t{kind}\t{before[-CONTEXT_CHARACTERS:]}\t{after[:CONTEXT_CHARACTERS]}\n"
        for kind, cuts in (("false", false_cuts), ("missed", missed_cuts))
        for before, after in cuts
    ]


def main(_: list[str]) -> None:
    start_tensorflow()
    options = flags.FLAGS
    source_language, target_language = options.langs
    languages = source_language, target_language
    rng = random.Random(options.seed)

    def read(path: str) -> list[tuple[str, str]]:
        pairs = read_pairs(path, languages)
        return [(x.lower(), y.lower()) if options.lower else (x, y) for x, y in pairs]

    train = read(options.train)
    if options.test:
        test = read(options.test)
    else:
        rng.shuffle(train)
        test_size = len(train) // 5
        test = train[:test_size]
        train = train[test_size:]
    rules = learn_text_rules(Corpus.from_pairs(train), languages, TextRules())
    assert rules.source is not None
    assert rules.target is not None

    pairs_with_text = [pair for pair in map(clean_pair, test) if all(pair)]
    distinct = Corpus.from_pairs(dict.fromkeys(pairs_with_text))
    split_sources = split(distinct.sources, rules.source)
    split_targets = split(distinct.targets, rules.target)
    errors = measure_language(source_language, distinct.sources, rules.source, split_targets, rng)
    errors += measure_language(target_language, distinct.targets, rules.target, split_sources, rng)
    if options.cuts:
        Path(options.cuts).write_text("".join(errors), encoding="utf-8")


if __name__ == "__main__":
    flags.DEFINE_string("train", None, "The corpus to learn the rules from.", required=True)
    flags.DEFINE_string("test", None, "The corpus to split. Default: a fifth of --train.")
    flags.DEFINE_list("langs", None, "The two languages, as in en,de.", required=True)
    flags.DEFINE_boolean("lower", False, "Put all text in lower case.")
    flags.DEFINE_integer("seed", 1, "Seed of the held-out fifth and of the joined pairs.")
    flags.DEFINE_string("cuts", None, "A file for the false cuts and the missed ones.")
    app.run(main)
