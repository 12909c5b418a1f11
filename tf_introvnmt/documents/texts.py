"""Translates one text so that its codes are sure to survive, whatever the model does with them."""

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


def _translate_whole(
    text: str, memory: TranslationMemory, syntax: Syntax, count: Count | None
) -> Translation | None:
    """None if the model does not give back every code."""
    originals = syntax.pattern.findall(text)
    stand_ins = _stand_ins(originals)
    shown = stand_ins.copy()
    if count and count.placeholder in originals:
        counted = originals.index(count.placeholder)
        shown[counted] = str(count.sample)
        stand_ins[counted] = f"<x{next(codes.unused_numbers(stand_ins))}/>"
    translated, remarks = _ask(_with_codes(text, shown, syntax.pattern), memory)
    if count and count.placeholder in originals:
        # A code is matched first and left alone, as it may have the same digits.
        sample = re.compile(rf"(?P<code>{syntax.pattern.pattern})|(?<!\d){count.sample}(?!\d)")
        translated = sample.sub(lambda found: found["code"] or stand_ins[counted], translated)

    masked = _with_codes(text, stand_ins, syntax.pattern)
    if not codes.has_same_codes(masked, translated, syntax.pattern):
        return None
    if not codes.has_words(translated, syntax.pattern):
        return None
    indices = {stand_in: index for index, stand_in in enumerate(stand_ins)}
    found = syntax.pattern.findall(translated)
    if not indices.keys() >= set(found):  # a stand-in has made a new code with its neighbours
        return None
    restored, is_forced = _restored(originals, [indices[code] for code in found], syntax)
    result = _with_codes(translated, restored, syntax.pattern)
    if syntax.pattern.findall(result) != restored:
        return None
    return Translation(result, (*remarks, REORDERED) if is_forced else remarks)


def _stand_ins(originals: list[str]) -> list[str]:
    """What the model is shown for each code: the code itself, or else a simple tag.

    Several sequential placeholders get tags too, or two %s that change places would go unnoticed.
    """
    numbers = codes.unused_numbers(originals)
    stand_ins = originals.copy()
    for start, end in codes.tag_pairs(originals).items():
        if not codes.is_known(originals[start]):
            number = next(numbers)
            stand_ins[start] = f"<g{number}>"
            stand_ins[end] = f"</g{number}>"
    has_sequence = sum(map(codes.is_sequential, originals)) > 1
    for index, code in enumerate(stand_ins):
        if not codes.is_known(code) or (has_sequence and codes.is_sequential(code)):
            stand_ins[index] = f"<x{next(numbers)}/>"
    return stand_ins


def _restored(originals: list[str], order: list[int], syntax: Syntax) -> tuple[list[str], bool]:
    """The codes in the translation's `order`, and whether some had to keep their own instead."""
    moved = [index for index in order if codes.is_sequential(originals[index])]
    in_sequence = sorted(moved)
    if moved == in_sequence:
        return [originals[index] for index in order], False
    # A * takes an argument of its own, and a {} is not printf's.
    if syntax.can_number and all(re.fullmatch("%[^*]+", originals[index]) for index in moved):
        numbered = {index: f"%{n}${originals[index][1:]}" for n, index in enumerate(in_sequence, 1)}
        return [numbered.get(index, originals[index]) for index in order], False
    forced = dict(zip(moved, in_sequence, strict=True))
    return [originals[forced.get(index, index)] for index in order], True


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
