"""The part of `translate` that takes a whole document, such as a PO catalog or subtitles."""

import functools

from absl import flags

from tf_introvnmt import console
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.cli.signals import interruptibly
from tf_introvnmt.documents import translating
from tf_introvnmt.endings import format_ending
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import check_writable, open_output

# A document has room for one translation of each text, and for nothing beside it.
LINE_FLAGS = (
    *("n_best", "format", "details", "quality"),
    *("mbr", "samples", "spread", "temperature"),
)


def is_document(values: flags.FlagValues) -> bool:
    return format_ending(values.input) in translating.DOCUMENT_ENDINGS


def check_flags(values: flags.FlagValues) -> None:
    """Refuses all that can be seen to be wrong before a model is loaded, a damaged file too."""
    for name in LINE_FLAGS:
        if values[name].present:
            raise UserError(
                f"--{name} applies to lines of text, and {values.input} is a document. "
                "Leave it out."
            )
    translating.check_names(values.input, values.output)
    check_writable(values.output, shared_flags.input_paths(values))
    content = translating.read_content(values.input)
    translating.check_content(content, values.input, values.encoding)


def run(translator: translating.TranslatorOrClient, values: flags.FlagValues) -> None:
    translate = functools.partial(
        translating.translate_content,
        translator,
        translating.read_content(values.input),
        values.input,
        batch_size=values.batch_size,
        beam_size=values.beam_size,
        encoding=values.encoding,
    )
    document = interruptibly(translate)
    with open_output(values.output, shared_flags.input_paths(values)) as output:
        output.write(document.content)
    for note in document.notes:
        console.note(note)
    console.note(
        f"Units translated: {document.translated:,}. Kept as they were: {document.kept:,}. "
        f"Notes: {len(document.notes):,}."
    )
