"""Translates a whole document, in the format that its name's ending chooses."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from tqdm import tqdm

from tf_introvnmt.data.streams import open_stream
from tf_introvnmt.documents.document import MAX_DOCUMENT_BYTES, Document, TranslatedDocument
from tf_introvnmt.documents.html import translate_html
from tf_introvnmt.documents.json_messages import translate_json
from tf_introvnmt.documents.memory import Translation, TranslationMemory, one_line
from tf_introvnmt.documents.po import translate_po
from tf_introvnmt.documents.subtitles import translate_srt, translate_vtt
from tf_introvnmt.documents.xliff import translate_xliff
from tf_introvnmt.endings import check_ending, format_ending
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, check_writable, open_output
from tf_introvnmt.inference.checks import check_search_sizes
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE, Hypothesis

__all__ = [
    "DOCUMENT_ENDINGS",
    "TranslatedDocument",
    "check_content",
    "check_names",
    "read_content",
    "translate_content",
    "translate_document",
]

LOW_QUALITY = 0.5
CHUNK_BATCHES = 16  # sorted by length together, and a step of the progress bar

_FORMATS: dict[str, Callable[[Document, TranslationMemory], TranslatedDocument]] = {
    ".po": translate_po,
    ".pot": translate_po,
    ".xlf": translate_xliff,
    ".xliff": translate_xliff,
    ".json": translate_json,
    ".html": translate_html,
    ".htm": translate_html,
    ".srt": translate_srt,
    ".vtt": translate_vtt,
}
DOCUMENT_ENDINGS = tuple(_FORMATS)
# The endings that an output may have, where the input's own is not the only one.
_OUTPUT_ENDINGS = {
    ".pot": (".po", ".pot"),
    ".xlf": (".xlf", ".xliff"),
    ".xliff": (".xliff", ".xlf"),
}


class TranslatorOrClient(Protocol):
    """What a `Translator` and a `Client` share. Only the first has a manifest and qualities."""

    def n_best(
        self, sentences: Iterable[str], n: int, *, batch_size: int
    ) -> list[list[Hypothesis]]: ...


def translate_document(
    translator: TranslatorOrClient,
    input: StrPath,
    output: StrPath,
    *,
    batch_size: int = DEFAULT_BATCH_SIZE,
    beam_size: int | None = None,
    encoding: str = "utf-8",
) -> TranslatedDocument:
    """Translates a gettext catalog, an XLIFF file, a JSON message file, a page or subtitles.

    All that is not text stays, and so do existing translations. The output is written whole or
    not at all.

    Args:
        translator: A `Translator` or a `Client`.
        input: A file that ends in .po, .pot, .xlf, .xliff, .json, .html, .srt or .vtt.
        output: Another file, which gets the same format.
        batch_size: How many texts the model takes at once. It does not change the results.
        beam_size: 1 is greedy search, and None is the model's own beam. A `Client` takes none.
        encoding: That of an input which names none in its header or by a byte order mark.

    Returns:
        The `content` that was written, the numbers of units that were `translated` and `kept`,
        and `notes` on what a person should check.

    Raises:
        UserError: The input is damaged, or declares other languages than the model's.
    """
    check_names(input, output)
    check_writable(output, [input])
    document = translate_content(
        translator,
        read_content(input),
        str(input),
        batch_size=batch_size,
        beam_size=beam_size,
        encoding=encoding,
    )
    with open_output(output, [input]) as file:
        file.write(document.content)
    return document


def translate_content(
    translator: TranslatorOrClient,
    content: bytes,
    name: str,
    *,
    batch_size: int = DEFAULT_BATCH_SIZE,
    beam_size: int | None = None,
    max_characters: int | None = None,
    encoding: str = "utf-8",
) -> TranslatedDocument:
    """Does the work of `translate_document` in memory.

    The ending of `name` chooses the format. A document that has more than `max_characters` to
    translate is refused before any of it is translated.
    """
    check_search_sizes(1, beam_size, batch_size)
    manifest = getattr(translator, "manifest", None)
    if beam_size is not None and manifest is None:
        raise UserError("A server cannot change beam_size. Leave it out, or load the model.")
    document = Document(content, name, encoding)
    memory = TranslationMemory(manifest.languages if manifest else None)
    result = _write(document, memory)
    _check_amount(memory, name, max_characters)
    # A translation that has lost a placeholder asks for other texts, so this can take a few rounds.
    while memory.missing:
        _translate_missing(translator, memory, batch_size, beam_size)
        result = _write(document, memory)
    return result


def check_content(content: bytes, name: str, encoding: str = "utf-8") -> None:
    """Refuses a damaged document, with no need of a model."""
    _write(Document(content, name, encoding), TranslationMemory())


def check_names(input: StrPath, output: StrPath) -> None:
    """Refuses an input that is no document, and an output that is named for another format."""
    ending = _document_ending(input)
    check_ending(output, f"a {ending} document", _OUTPUT_ENDINGS.get(ending, (ending,)))


def read_content(input: StrPath) -> bytes:
    """The bytes of a plain or packed file, up to the first that is over the limit."""
    with open_stream(input) as stream:
        return stream.file.read(MAX_DOCUMENT_BYTES + 1)


def _document_ending(name: StrPath) -> str:
    ending = format_ending(name)
    if ending not in DOCUMENT_ENDINGS:
        raise UserError(
            f"{name} is not named as a document. "
            f"Give a file that ends in one of {', '.join(DOCUMENT_ENDINGS)}."
        )
    return ending


def _write(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    """The document with the translations that `memory` has so far."""
    translate = _FORMATS[_document_ending(document.name)]
    if len(document.content) > MAX_DOCUMENT_BYTES:
        raise UserError(
            f"{document.name} is over {MAX_DOCUMENT_BYTES:,} bytes. Split it into smaller files."
        )
    if not document.content.strip():
        raise UserError(f"{document.name} is empty. Check the step that wrote it.")
    return translate(document, memory)


def _check_amount(memory: TranslationMemory, name: str, max_characters: int | None) -> None:
    characters = sum(map(len, memory.missing))
    if max_characters is not None and characters > max_characters:
        raise UserError(
            f"{name} has {characters:,} characters to translate, and the limit here is "
            f"{max_characters:,}. Split it, or use 'introvnmt translate --input'."
        )


def _translate_missing(
    translator: Any, memory: TranslationMemory, batch_size: int, beam_size: int | None
) -> None:
    texts = list(memory.missing)
    search = {} if beam_size is None else {"beam_size": beam_size}
    can_judge = hasattr(translator, "manifest") and translator.manifest.parts.has_z
    chunk_size = CHUNK_BATCHES * batch_size
    with tqdm(total=len(texts), unit=" texts", leave=False, disable=None, delay=2) as bar:
        for start in range(0, len(texts), chunk_size):
            chunk = texts[start : start + chunk_size]
            found = translator.n_best(chunk, 1, batch_size=batch_size, **search)
            qualities = [[None]] * len(chunk)
            if can_judge:
                qualities = translator.qualities(chunk, found, batch_size=batch_size)
            for text, (best,), (quality,) in zip(chunk, found, qualities, strict=True):
                memory.add(text, Translation(best.text, _remarks(best, quality)))
            bar.update(len(chunk))


def _remarks(hypothesis: Hypothesis, quality: float | None) -> tuple[str, ...]:
    warnings = tuple(map(one_line, hypothesis.warnings))
    if quality is not None and quality < LOW_QUALITY:
        return (*warnings, f"The quality is low ({quality:.2f}).")
    return warnings
