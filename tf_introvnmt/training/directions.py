"""`training.both_directions`: the prefix that tells a model to translate the other way."""

import re

from tf_introvnmt.config.schema import Config
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.vocabulary import BOS, RESERVED_PIECES, Vocabularies

_T5_PREFIX = re.compile(r"(translate) (\w+) to (\w+)")


def check_directions(config: Config, initial: Manifest | None) -> None:
    """Refuses a run of both directions that has no names by which to choose between them."""
    if not config.training.both_directions:
        return
    codes = language_codes(config.data) or (initial.languages if initial else None)
    if codes is None or codes[0] == codes[1]:
        raise UserError(
            "training.both_directions needs the codes of two different languages, by which "
            "--langs then chooses a direction. Give them, as in --langs=en,de."
        )
    if initial and config.text.target_vocab_size is not None:
        raise UserError(
            f"training.both_directions needs one vocabulary for both sides, and {config.init_from} "
            "has two. Unset it, or give another --init_from."
        )


def with_directions(vocabularies: Vocabularies, config: Config) -> Vocabularies:
    """The `vocabularies` with a prefix for the way back, if the run is to learn that."""
    if not config.training.both_directions:
        return vocabularies.with_reverse_prefix(None)
    if vocabularies.has_both_directions:
        return vocabularies
    return vocabularies.with_reverse_prefix(_reverse_of(vocabularies.source.prefix))


def _reverse_of(prefix: str) -> str:
    """T5 is told in words. Any other model gets an id that no source has, or else loses it."""
    if _T5_PREFIX.match(prefix):
        return _T5_PREFIX.sub(r"\1 \3 to \2", prefix)
    return "" if prefix == RESERVED_PIECES[BOS] else RESERVED_PIECES[BOS]
