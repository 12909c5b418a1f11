"""Learning a model's `TextRules` from its training corpus."""

from tf_introvnmt.data.copying import converted_units, copied_names
from tf_introvnmt.data.corpus import Pairs
from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.data.sampling import clean_sample
from tf_introvnmt.text.abbreviations import learned_rules, published_rules
from tf_introvnmt.text.rules import TextRules

MAX_PAIRS = 50_000  # enough for the common abbreviations, and a few seconds' work


def learn_text_rules(
    corpus: Pairs,
    languages: tuple[str, str] | None,
    inherited: TextRules,
    is_pretrained: bool = False,
) -> TextRules:
    """Adds what `corpus` shows to the rules of the model that training starts from.

    The cleaning is always that model's, since its weights were trained on text in that form.
    A pretrained model copies any made-up name, so it takes no stand-ins from the corpus.
    """
    pairs = clean_sample(corpus, MAX_PAIRS)
    learned: dict[str, object] = {}
    for column, side in enumerate(("source", "target")):
        language = parse_label(languages[column]).language if languages else None
        known = getattr(inherited, side) or published_rules(language)
        learned[side] = learned_rules((pair[column] for pair in pairs), known)
    if not is_pretrained:
        learned["stand_ins"] = copied_names(pairs) or inherited.stand_ins
    reversed_pairs = [(target, source) for source, target in pairs]
    for key, its_pairs in ("converted_units", pairs), ("reverse_converted_units", reversed_pairs):
        learned[key] = tuple(sorted({*getattr(inherited, key), *converted_units(its_pairs)}))
    return inherited.model_copy(update=learned)
