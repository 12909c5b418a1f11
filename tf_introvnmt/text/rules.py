"""What a stored model knows about its text, besides its vocabularies."""

from tf_introvnmt.config.section import Section
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING, Cleaning


class SentenceRules(Section):
    """The words that decide whether a full stop ends a sentence, in one language.

    Words are in lower case and without their last full stop, as in "mr" and "e.g".
    """

    prefixes: tuple[str, ...] = ()  # never end a sentence: "Mr."
    number_prefixes: tuple[str, ...] = ()  # do not end one before a number: "No. 5"
    abbreviations: tuple[str, ...] = ()  # end one only before a starter: "etc. The"
    starters: tuple[str, ...] = ()  # with a capital, these usually start a sentence: "The"
    has_dotted_ordinals: bool = True  # as in German's "am 3. Mai"


class TextRules(Section):
    """A side without sentence rules has had no corpus to learn them from."""

    cleaning: Cleaning = DEFAULT_CLEANING
    source: SentenceRules | None = None
    target: SentenceRules | None = None
    stand_ins: tuple[str, ...] = ()  # names that the training data copies, for placeholders
    converted_units: tuple[str, ...] = ()  # a number before one of these changes in that data
    reverse_converted_units: tuple[str, ...] = ()  # the same, from the target to the source

    def reversed(self) -> "TextRules":
        """The rules of the model's other direction."""
        exchanged = {
            "source": self.target,
            "target": self.source,
            "converted_units": self.reverse_converted_units,
            "reverse_converted_units": self.converted_units,
        }
        return self.model_copy(update=exchanged)
