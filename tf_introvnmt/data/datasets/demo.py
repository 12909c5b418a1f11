"""A small English-German grammar that generates the synthetic corpus of the demo.

To translate it a model must learn agreement (gender, case and number) and reordering (the verb
second in a main clause and last after "weil"). One choice cannot be read off the source: "you" is
"du" or "Sie" at random, the same throughout a sentence. That is there for z to learn.
"""

import random
from typing import NamedTuple

from tf_introvnmt.data.corpus import Corpus, Splits

# English, English plural, German, German plural, gender
NOUNS = [
    ("dog", "dogs", "Hund", "Hunde", "m"),
    ("teacher", "teachers", "Lehrer", "Lehrer", "m"),
    ("bird", "birds", "Vogel", "Vögel", "m"),
    ("king", "kings", "König", "Könige", "m"),
    ("friend", "friends", "Freund", "Freunde", "m"),
    ("cat", "cats", "Katze", "Katzen", "f"),
    ("woman", "women", "Frau", "Frauen", "f"),
    ("mouse", "mice", "Maus", "Mäuse", "f"),
    ("sister", "sisters", "Schwester", "Schwestern", "f"),
    ("child", "children", "Kind", "Kinder", "n"),
    ("horse", "horses", "Pferd", "Pferde", "n"),
    ("girl", "girls", "Mädchen", "Mädchen", "n"),
]
ADJECTIVES = {
    "small": "klein",
    "old": "alt",
    "young": "jung",
    "tired": "müd",
    "clever": "klug",
    "hungry": "hungrig",
}
# English; German for the third person singular, for "du", and for the plural and "Sie"
VERBS = [
    ("see", "sieht", "siehst", "sehen"),
    ("hear", "hört", "hörst", "hören"),
    ("find", "findet", "findest", "finden"),
    ("love", "liebt", "liebst", "lieben"),
    ("know", "kennt", "kennst", "kennen"),
    ("visit", "besucht", "besuchst", "besuchen"),
    ("call", "ruft", "rufst", "rufen"),
]
ADVERBS = {"today": "heute", "now": "jetzt", "sometimes": "manchmal"}

# By gender ("p" is the plural): the nominative, then the accusative.
DEFINITE = {"m": ("der", "den"), "f": ("die", "die"), "n": ("das", "das"), "p": ("die", "die")}
POSSESSIVE_ENDING = {"m": ("", "en"), "f": ("e", "e"), "n": ("", ""), "p": ("e", "e")}
WEAK_ENDING = {"m": ("e", "en"), "f": ("e", "e"), "n": ("e", "e"), "p": ("en", "en")}
MIXED_ENDING = {"m": ("er", "en"), "f": ("e", "e"), "n": ("es", "es"), "p": ("en", "en")}
NOMINATIVE, ACCUSATIVE = 0, 1
SINGULAR, DU, PLURAL = 1, 2, 3  # columns of VERBS


class Phrase(NamedTuple):
    english: str
    german: str
    verb_form: int


def demo_splits(train: int = 20_000, held_out: int = 300) -> Splits:
    """Always the same corpus, with no source sentence in two splits."""
    rng = random.Random(0)
    pairs: dict[str, str] = {}
    while len(pairs) < train + 2 * held_out:
        english, german = sentence(rng, formal=rng.random() < 0.5)
        pairs.setdefault(english, german)
    rows = list(pairs.items())
    rng.shuffle(rows)  # the short sentences run out early, so the end of the list lacks them
    parts = rows[2 * held_out :], rows[:held_out], rows[held_out : 2 * held_out]
    return Splits(*map(Corpus.from_pairs, parts))


def sentence(rng: random.Random, formal: bool) -> tuple[str, str]:
    """An English sentence and its German translation. `formal` changes the German alone."""
    english, (subject, verb, thing) = _clause(rng, formal)
    german = f"{subject} {verb} {thing}"
    if rng.random() < 0.4:
        adverb = rng.choice(list(ADVERBS))
        english, german = f"{adverb} {english}", f"{ADVERBS[adverb]} {verb} {subject} {thing}"
    if rng.random() < 0.3:
        reason, (subject, verb, thing) = _clause(rng, formal)
        english, german = f"{english} because {reason}", f"{german}, weil {subject} {thing} {verb}"
    return f"{english[0].upper()}{english[1:]}.", f"{german[0].upper()}{german[1:]}."


def _clause(rng: random.Random, formal: bool) -> tuple[str, tuple[str, str, str]]:
    """The English clause, and the German subject, verb and object for the caller to order."""
    you = rng.choice([NOMINATIVE, ACCUSATIVE, None, None])
    subject, thing = (
        _you(case, formal) if case == you else _noun_phrase(rng, case, formal)
        for case in (NOMINATIVE, ACCUSATIVE)
    )
    verb = rng.choice(VERBS)
    english_verb = verb[0] + "s" * (subject.verb_form == SINGULAR)
    english = f"{subject.english} {english_verb} {thing.english}"
    return english, (subject.german, verb[subject.verb_form], thing.german)


def _you(case: int, formal: bool) -> Phrase:
    return Phrase("you", "Sie", PLURAL) if formal else Phrase("you", ("du", "dich")[case], DU)


def _noun_phrase(rng: random.Random, case: int, formal: bool) -> Phrase:
    noun, nouns, nomen, nomina, gender = rng.choice(NOUNS)
    if rng.random() < 0.3:
        noun, nomen, gender = nouns, nomina, "p"
    determiner = rng.choice(["the", "the", "my", "your"])
    if determiner == "the":
        article, endings = DEFINITE[gender][case], WEAK_ENDING
    else:
        stem = "mein" if determiner == "my" else "Ihr" if formal else "dein"
        article, endings = stem + POSSESSIVE_ENDING[gender][case], MIXED_ENDING
    if rng.random() < 0.5:
        adjective = rng.choice(list(ADJECTIVES))
        noun = f"{adjective} {noun}"
        nomen = f"{ADJECTIVES[adjective]}{endings[gender][case]} {nomen}"
    return Phrase(
        f"{determiner} {noun}", f"{article} {nomen}", PLURAL if gender == "p" else SINGULAR
    )
