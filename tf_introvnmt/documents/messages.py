"""A message of a program, which may hold several alternatives."""

import contextlib
import re

from tf_introvnmt.documents import icu
from tf_introvnmt.documents.memory import Translation, TranslationMemory, all_remarks
from tf_introvnmt.documents.texts import MAX_TEXT_CHARACTERS, Count, translate_text

# Symfony and Vue I18n put a | between plural forms. One inside a placeholder or a tag is no such.
_ALTERNATIVE = re.compile(r"(?:\{[^{}]*\}|<[^<>]*>|[^|])+")


def translate_message(
    text: str, memory: TranslationMemory, count: Count | None = None, *, is_icu: bool = False
) -> Translation:
    """The translation of an ICU message, or of each alternative between bars.

    Args:
        text: The message.
        memory: Gives the model's translations.
        count: For a message that is itself one plural form.
        is_icu: Whether a message with no plural or select follows ICU's rules of quoting too.

    Raises:
        icu.InvalidMessage: It has a plural or a select, and cannot be read.
    """
    if len(text) > MAX_TEXT_CHARACTERS:
        return translate_text(text, memory)
    if icu.has_choice(text):
        return icu.translate_icu(text, memory)
    if is_icu and "{" in text:
        with contextlib.suppress(icu.InvalidMessage):  # then it has another syntax, such as {{a}}
            return icu.translate_icu(text, memory)
    alternatives = []

    def translate(found: re.Match[str]) -> str:
        alternatives.append(translate_text(found[0], memory, count=count))
        return alternatives[-1].text

    return Translation(_ALTERNATIVE.sub(translate, text), all_remarks(alternatives))
