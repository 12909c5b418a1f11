"""Translates one text so that its codes are sure to survive, whatever the model does with them."""

import itertools
import re
from typing import NamedTuple

from tf_introvnmt.documents import codes
from tf_introvnmt.documents.memory import Translation, TranslationMemory, all_remarks

MAX_TEXT_CHARACTERS = 100_000

TOO_LONG = f"The text is over {MAX_TEXT_CHARACTERS:,} characters, and is not translated."
IN_PIECES = "The model changed a placeholder or a tag, so the text is translated in pieces."
UNTRANSLATED = "The model gave no usable translation for some of the text, which is copied."
REORDERED = "The placeholders cannot move, and were put back in order. Check the words around them."

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Syntax(NamedTuple):
    """The rules for a text's placeholders."""

    pattern: re.Pattern[str] = codes.CODE
    can_number: bool = False  # whether %s may be written as %2$s


class Count(NamedTuple):
    """The placeholder that chooses a plural form, and a number that takes this form."""

    placeholder: str
    sample: int


PLAIN = Syntax()


def translate_text(
    text: str, memory: TranslationMemory, syntax: Syntax = PLAIN, count: Count | None = None
) -> Translation:
    """The translation, with all the codes and the margins of `text`.

    The model is shown the sample in place of a `count`, so that the words around it agree.
    """
    if len(text) > MAX_TEXT_CHARACTERS:
        return Translation(text, (TOO_LONG,))
    if not codes.has_words(text, syntax.pattern):
        return Translation(text)
    before, body, after = split_margins(text)
    translation = (
        (count and _translate_whole(body, memory, syntax, count))
        or _translate_whole(body, memory, syntax, None)
        or _translate_pieces(body, memory, syntax.pattern)
    )
    return translation._replace(text=before + translation.text + after)


def split_margins(text: str) -> tuple[str, str, str]:
    return text[: len(text) - len(text.lstrip())], text.strip(), text[len(text.rstrip()) :]


def _ask(text: str, memory: TranslationMemory) -> Translation:
    """The model's translation, without any control character of its own making."""
    translation = memory.look_up(text)
    cleaned = _CONTROL.sub(lambda found: found[0] if found[0] in text else "", translation.text)
    return translation._replace(text=cleaned.strip())


def _ask_with(
    stand_ins: list[str], text: str, memory: TranslationMemory, pattern: re.Pattern[str]
) -> Translation:
    """Shows the model `stand_ins` for the codes. Its remarks quote the codes that the text has."""
    translation = _ask(_with_codes(text, stand_ins, pattern), memory)
    return translation.quoting(dict(zip(stand_ins, pattern.findall(text), strict=True)))


def _translate_whole(
    text: str, memory: TranslationMemory, syntax: Syntax, count: Count | None
) -> Translation | None:
    """None if the model does not give back every code."""
    pattern = syntax.pattern
    originals = pattern.findall(text)
    stand_ins = _stand_ins(originals)
    if count is None:
        translation = _ask_with(stand_ins, text, memory, pattern)
    elif count.placeholder in originals and not _sample_pattern(count).search(
        pattern.sub(" ", text)
    ):
        counted = originals.index(count.placeholder)
        stand_ins[counted] = str(count.sample)
        translation = _ask_with(stand_ins, text, memory, pattern)
        stand_ins[counted] = f"<x{next(codes.unused_numbers(stand_ins))}/>"
        translation = _without_sample(translation, count, stand_ins[counted], pattern)
    else:
        return None
    found = pattern.findall(translation.text)
    if not (codes.are_alike(found, stand_ins) and codes.has_words(translation.text, pattern)):
        return None
    indices = {stand_in: index for index, stand_in in enumerate(stand_ins)}
    return _restored(translation, originals, [indices[code] for code in found], syntax)


def _sample_pattern(count: Count) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d){count.sample}(?!\d)")


def _without_sample(
    translation: Translation, count: Count, stand_in: str, pattern: re.Pattern[str]
) -> Translation:
    # A code is matched first and left alone, as it may have the same digits.
    code_or_sample = f"(?P<code>{pattern.pattern})|{_sample_pattern(count).pattern}"
    text = re.sub(code_or_sample, lambda found: found["code"] or stand_in, translation.text)
    return translation._replace(text=text)


def _stand_ins(originals: list[str]) -> list[str]:
    """What the model is shown for each code: the code itself, or else a simple tag.

    Several sequential placeholders get tags too, or two %s that change places would go unnoticed.
    """
    has_sequence = sum(map(codes.takes_arguments, originals)) > 1

    def is_hidden(code: str) -> bool:
        return not codes.is_known(code) or (has_sequence and codes.takes_arguments(code))

    numbers = codes.unused_numbers(originals)
    stand_ins = originals.copy()
    for start, end in codes.tag_pairs(originals).items():
        if is_hidden(originals[start]):
            number = next(numbers)
            stand_ins[start] = f"<g{number}>"
            stand_ins[end] = f"</g{number}>"
    return [f"<x{next(numbers)}/>" if is_hidden(code) else code for code in stand_ins]


def _restored(
    translation: Translation, originals: list[str], order: list[int], syntax: Syntax
) -> Translation | None:
    """The translation with the original codes in `order`, each still given its own argument."""
    spellings = dict(enumerate(originals))
    remarks = translation.remarks
    moved = [index for index in order if codes.takes_arguments(originals[index])]
    in_sequence = sorted(moved)
    if moved != in_sequence:
        # A * takes an argument of its own, and a {} is not printf's.
        if syntax.can_number and not any(re.search(r"\*|^\{", originals[i]) for i in moved):
            numbers = itertools.count(1)
            spellings |= {i: codes.numbered(originals[i], numbers) for i in in_sequence}
        elif all(codes.is_sequential(originals[i]) for i in moved):
            spellings |= {i: originals[j] for i, j in zip(moved, in_sequence, strict=True)}
            remarks += (REORDERED,)
        else:  # a tag cannot take the place of a placeholder
            return None
    restored = [spellings[index] for index in order]
    text = _with_codes(translation.text, restored, syntax.pattern)
    # A code and the characters beside it may have run together into another code.
    return Translation(text, remarks) if syntax.pattern.findall(text) == restored else None


def _with_codes(text: str, new_codes: list[str], pattern: re.Pattern[str]) -> str:
    """The text with its codes replaced, one by one."""
    remaining = iter(new_codes)
    return pattern.sub(lambda _: next(remaining), text)


def _translate_pieces(
    text: str, memory: TranslationMemory, pattern: re.Pattern[str]
) -> Translation:
    """Translates what lies between the codes, which reads badly but leaves each in its place."""
    originals = pattern.findall(text)
    pieces = [_translate_piece(piece, memory, pattern) for piece in pattern.split(text)]
    result = "".join(
        piece.text + code for piece, code in zip(pieces, [*originals, ""], strict=True)
    )
    if pattern.findall(result) != originals:
        return Translation(text, (UNTRANSLATED,))
    remarks = all_remarks(pieces)
    return Translation(result, (IN_PIECES, *remarks) if originals else remarks)


def _translate_piece(
    piece: str, memory: TranslationMemory, pattern: re.Pattern[str]
) -> Translation:
    if not codes.has_words(piece, pattern):
        return Translation(piece)
    before, body, after = split_margins(piece)
    translated, remarks = _ask(body, memory)
    if not translated or pattern.search(translated):
        return Translation(piece, (UNTRANSLATED,))
    return Translation(before + translated + after, remarks)
