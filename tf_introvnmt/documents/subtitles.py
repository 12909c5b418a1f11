"""SRT and WebVTT. A sentence over several cues is translated whole, and laid back over them."""

# ruff: noqa: RUF001 (the punctuation of other scripts is meant)

import html
import itertools
import re
from typing import NamedTuple

from tf_introvnmt.documents import codes
from tf_introvnmt.documents.cues import Cue, srt_cues, vtt_cues
from tf_introvnmt.documents.dividing import balanced, divided
from tf_introvnmt.documents.document import Document, Tally, TranslatedDocument
from tf_introvnmt.documents.languages import check_languages
from tf_introvnmt.documents.memory import TranslationMemory, all_remarks
from tf_introvnmt.documents.texts import translate_text
from tf_introvnmt.documents.turns import Turn, turns_of

MAX_PAUSE_SECONDS = 3  # inside a sentence
MAX_JOINED_CUES = 12  # for captions that have no punctuation

CUE_BY_CUE = "The translation is too short for its cues, so each is translated alone."

_SENTENCE_END = re.compile(r"(?:(?<!\bMr)(?<!\bMrs)(?<!\bDr)\.|[!?…。！？؟।♪]|--|—)[\"'”’»)\]]*$")
_ELLIPSIS = re.compile(r"(?:\.\.\.|…)$")
_TIMESTAMP = re.compile(r"<\d[\d:.]*>")  # when the next word is sung or said


class _Placed(NamedTuple):
    """A turn and where it is."""

    turn: Turn
    cue: Cue


def translate_srt(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    lines = document.text().split("\n")
    return _translate_cues(lines, srt_cues(lines, document), document, memory, is_vtt=False)


def translate_vtt(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    lines = document.text().split("\n")
    cues = vtt_cues(lines, document)
    for index, line in enumerate(
        itertools.takewhile(lambda line: line and "-->" not in line, lines)
    ):
        if line.startswith("Language:") and memory.target_language:  # as YouTube writes it
            check_languages(line.removeprefix("Language:").strip(), "", memory, document.name)
            lines[index] = f"Language: {memory.target_language}"
    return _translate_cues(lines, cues, document, memory, is_vtt=True)


def _translate_cues(
    lines: list[str], cues: list[Cue], document: Document, memory: TranslationMemory, is_vtt: bool
) -> TranslatedDocument:
    tally = Tally()
    turns = [_Placed(turn, cue) for cue in cues for turn in turns_of(_text_lines(lines, cue))]
    new_texts: dict[Cue, list[str]] = {cue: [] for cue in cues}
    for sentence in _sentences(turns):
        parts, remarks = _translate_sentence([each.turn for each in sentence], memory)
        tally.note(sentence[0].cue.text_lines.start + 1, remarks)
        for (turn, cue), part in zip(sentence, parts, strict=True):
            new_texts[cue].append(_written(turn, part, is_vtt))

    pieces = []
    position = 0
    for cue, texts in new_texts.items():
        new_lines = "".join(texts).split("\n")[:-1]
        if new_lines == _text_lines(lines, cue):
            tally.kept += 1
            continue
        tally.translated += 1
        pieces += lines[position : cue.text_lines.start] + new_lines
        position = cue.text_lines.stop
    return tally.result(document, "\n".join(pieces + lines[position:]))


def _text_lines(lines: list[str], cue: Cue) -> list[str]:
    return lines[cue.text_lines.start : cue.text_lines.stop]


def _sentences(turns: list[_Placed]) -> list[list[_Placed]]:
    """Runs of turns that are translated together. A run ends where a cue and a sentence both do."""
    sentences: list[list[_Placed]] = []
    for each in turns:
        if sentences and len(sentences[-1]) < MAX_JOINED_CUES and _goes_on(sentences[-1], each):
            sentences[-1].append(each)
        else:
            sentences.append([each])
    return sentences


def _goes_on(sentence: list[_Placed], following: _Placed) -> bool:
    before, cue = sentence[-1]
    after, next_cue = following
    # Cues that are shown at once belong to different speakers or signs.
    is_next_in_time = cue.start < next_cue.start <= cue.end + MAX_PAUSE_SECONDS
    if not (is_next_in_time and _can_be_joined(before) and _can_be_joined(after)):
        return False
    is_same_voice = after.speaker.startswith("<v") and after.speaker == sentence[0].turn.speaker
    if (after.speaker and not is_same_voice) or before.text.isupper() != after.text.isupper():
        return False
    words = codes.SUBTITLE_TAG.sub("", before.text)
    if _ELLIPSIS.search(before.text):
        return bool(_ELLIPSIS.search(after.prefix.rstrip())) or after.text[0].islower()
    return not _SENTENCE_END.search(words[-10:])


def _can_be_joined(turn: Turn) -> bool:
    """A tag that has no partner, such as a timestamp, must stay in its own cue."""
    tags = codes.SUBTITLE_TAG.findall(turn.text)
    is_balanced = 2 * len(codes.tag_pairs(tags)) == len(tags)
    return is_balanced and codes.has_words(turn.text) and not turn.is_sound


def _translate_sentence(
    turns: list[Turn], memory: TranslationMemory
) -> tuple[list[str], tuple[str, ...]]:
    """The new words of each turn, and the remarks on them."""
    # An ellipsis between two cues only says that the sentence goes on.
    sources = [_ELLIPSIS.sub("", turn.text) for turn in turns[:-1]] + [turns[-1].text]
    whole = translate_text(" ".join(sources), memory)
    if parts := divided(whole.text, sources):
        ellipses = [turn.text[len(source) :] for turn, source in zip(turns, sources, strict=True)]
        return list(map(str.__add__, balanced(parts), ellipses)), whole.remarks
    alone = [translate_text(turn.text, memory) for turn in turns]
    return [each.text for each in alone], (CUE_BY_CUE, *all_remarks(alone))


def _written(turn: Turn, words: str, is_vtt: bool) -> str:
    """The turn with its new `words`, on as many lines as it had if they are enough for that."""
    if words == turn.text:
        return turn.prefix + "\n".join(turn.lines) + turn.suffix
    words = re.sub(r"[ \r\n]+", " ", words)
    timestamps = iter(_TIMESTAMP.findall(turn.text))
    words = _TIMESTAMP.sub(lambda _: next(timestamps), words)  # time does not run backwards
    words = _escaped(words) if is_vtt else words
    words = re.sub("-{2,}>", "->", words)  # a player would take the line for timings
    return turn.prefix + "\n".join(divided(words, turn.lines) or [words]) + turn.suffix


def _escaped(words: str) -> str:
    """WebVTT needs an escape for a < that starts no tag, and for an & that starts no entity."""
    kept = rf"(?P<kept>{codes.SUBTITLE_TAG.pattern}|&#?\w+;)"
    return re.sub(rf"{kept}|[<&]", lambda found: found["kept"] or html.escape(found[0]), words)
