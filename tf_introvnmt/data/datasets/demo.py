"""The synthetic English-German corpus of the demo, which a few rules generate.

To translate it a model must learn agreement (gender, case and number) and reordering (the verb
second in a main clause and last after "weil"). One choice cannot be read off the source: "you" is
"du" or "Sie" at random, the same throughout a sentence. That is there for z to learn.
"""

import random
from typing import Literal, NamedTuple

from tf_introvnmt.data.corpus import Corpus, Splits


class Noun(NamedTuple):
    english: str
    english_plural: str
    german: str
    german_plural: str
    gender: str


class Verb(NamedTuple):
    english: str
    singular: str  # German's third person
    du: str
    plural: str  # which is also the form for "Sie"


NOUNS = [
    Noun("dog", "dogs", "Hund", "Hunde", "m"),
    Noun("teacher", "teachers", "Lehrer", "Lehrer", "m"),
    Noun("bird", "birds", "Vogel", "Vögel", "m"),
    Noun("king", "kings", "König", "Könige", "m"),
    Noun("friend", "friends", "Freund", "Freunde", "m"),
    Noun("cat", "cats", "Katze", "Katzen", "f"),
    Noun("woman", "women", "Frau", "Frauen", "f"),
    Noun("mouse", "mice", "Maus", "Mäuse", "f"),
    Noun("sister", "sisters", "Schwester", "Schwestern", "f"),
    Noun("child", "children", "Kind", "Kinder", "n"),
    Noun("horse", "horses", "Pferd", "Pferde", "n"),
    Noun("girl", "girls", "Mädchen", "Mädchen", "n"),
]
ADJECTIVES = {
    "small": "klein",
    "old": "alt",
    "young": "jung",
    "tired": "müd",
    "clever": "klug",
    "hungry": "hungrig",
}
VERBS = [
    Verb("see", "sieht", "siehst", "sehen"),
    Verb("hear", "hört", "hörst", "hören"),
    Verb("find", "findet", "findest", "finden"),
    Verb("love", "liebt", "liebst", "lieben"),
    Verb("know", "kennt", "kennst", "kennen"),
    Verb("visit", "besucht", "besuchst", "besuchen"),
    Verb("call", "ruft", "rufst", "rufen"),
]
ADVERBS = {"today": "heute", "now": "jetzt", "sometimes": "manchmal"}

# By gender ("p" is the plural): the nominative, then the accusative.
DEFINITE = {"m": ("der", "den"), "f": ("die", "die"), "n": ("das", "das"), "p": ("die", "die")}
POSSESSIVE_ENDING = {"m": ("", "en"), "f": ("e", "e"), "n": ("", ""), "p": ("e", "e")}
WEAK_ENDING = {"m": ("e", "en"), "f": ("e", "e"), "n": ("e", "e"), "p": ("en", "en")}
MIXED_ENDING = {"m": ("er", "en"), "f": ("e", "e"), "n": ("es", "es"), "p": ("en", "en")}
NOMINATIVE, ACCUSATIVE = 0, 1


class NounPhrase(NamedTuple):
    english: str
    german: str
    verb_form: Literal["singular", "du", "plural"]  # what it takes as a subject


class Clause(NamedTuple):
    """A clause in English, and its German parts, whose order depends on the sentence."""

    english: str
    subject: str
    verb: str
    object: str


# Stored runs resume only on the same corpus, so the order of the random draws must not change.
def demo_splits(train: int = 20_000, held_out: int = 300) -> Splits:
    """Generates the corpus, which is always the same. No source sentence is in two splits.

    Args:
        train: The size of the training set.
        held_out: The size of the dev set, and that of the test set.
    """
    rng = random.Random(0)
    translations: dict[str, str] = {}
    while len(translations) < train + 2 * held_out:
        english, german = sentence(rng, formal=rng.random() < 0.5)
        translations.setdefault(english, german)
    pairs = list(translations.items())
    rng.shuffle(pairs)  # the short sentences run out early, so the end of the list lacks them
    return Splits(
        train=Corpus.from_pairs(pairs[2 * held_out :]),
        dev=Corpus.from_pairs(pairs[:held_out]),
        test=Corpus.from_pairs(pairs[held_out : 2 * held_out]),
    )


def sentence(rng: random.Random, formal: bool) -> tuple[str, str]:
    """Draws an English sentence and its German translation. `formal` changes the German alone."""
    main = _clause(rng, formal)
    english = main.english
    german = f"{main.subject} {main.verb} {main.object}"
    if rng.random() < 0.4:
        adverb = rng.choice(list(ADVERBS))
        english = f"{adverb} {english}"
        german = f"{ADVERBS[adverb]} {main.verb} {main.subject} {main.object}"
    if rng.random() < 0.3:
        reason = _clause(rng, formal)
        english = f"{english} because {reason.english}"
        german = f"{german}, weil {reason.subject} {reason.object} {reason.verb}"
    return _as_sentence(english), _as_sentence(german)


def _as_sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _clause(rng: random.Random, formal: bool) -> Clause:
    case_of_you = rng.choice([NOMINATIVE, ACCUSATIVE, None, None])

    def phrase(case: int) -> NounPhrase:
        return _you(case, formal) if case == case_of_you else _noun_phrase(rng, case, formal)

    subject = phrase(NOMINATIVE)
    direct_object = phrase(ACCUSATIVE)
    verb = rng.choice(VERBS)
    english_verb = f"{verb.english}s" if subject.verb_form == "singular" else verb.english
    return Clause(
        english=f"{subject.english} {english_verb} {direct_object.english}",
        subject=subject.german,
        verb=getattr(verb, subject.verb_form),
        object=direct_object.german,
    )


def _you(case: int, formal: bool) -> NounPhrase:
    if formal:
        return NounPhrase("you", "Sie", "plural")
    return NounPhrase("you", "du" if case == NOMINATIVE else "dich", "du")


def _noun_phrase(rng: random.Random, case: int, formal: bool) -> NounPhrase:
    noun = rng.choice(NOUNS)
    is_plural = rng.random() < 0.3
    english = noun.english_plural if is_plural else noun.english
    german = noun.german_plural if is_plural else noun.german
    gender = "p" if is_plural else noun.gender

    determiner = rng.choice(["the", "the", "my", "your"])
    if determiner == "the":
        german_determiner = DEFINITE[gender][case]
        adjective_ending = WEAK_ENDING[gender][case]
    else:
        stems = {"my": "mein", "your": "Ihr" if formal else "dein"}
        german_determiner = stems[determiner] + POSSESSIVE_ENDING[gender][case]
        adjective_ending = MIXED_ENDING[gender][case]

    if rng.random() < 0.5:
        adjective = rng.choice(list(ADJECTIVES))
        english = f"{adjective} {english}"
        german = f"{ADJECTIVES[adjective]}{adjective_ending} {german}"
    return NounPhrase(
        english=f"{determiner} {english}",
        german=f"{german_determiner} {german}",
        verb_form="plural" if is_plural else "singular",
    )
