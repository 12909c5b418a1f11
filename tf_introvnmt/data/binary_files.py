"""Files that are not text, known by their first bytes, so that a message can say what they are."""

import re

from tf_introvnmt.errors import UserError

# The two that can be a corpus. Any zip archive may be a workbook, unless it shows otherwise.
WORKBOOK = rb"(?s)PK\x03\x04(?!.{26}mimetype|.*(word|ppt)/)"
PARQUET = rb"PAR1\x15"

_SAVE_AS_TEXT = "Save its text in a plain text file."
_NAME_IT = "Give it as a file whose name ends in {}, or unpack it."

# For each beginning, what the file is and what to do with it. The first that fits is taken.
SIGNATURES = {
    rb"PK\x03\x04.{26}mimetypeapplication/vnd.oasis.opendocument.spreadsheet": (
        "an OpenDocument spreadsheet, which cannot be read",
        "Save it as .xlsx or CSV.",
    ),
    rb"PK\x03\x04.{26}mimetype": ("an OpenDocument file or an e-book", _SAVE_AS_TEXT),
    rb"PK\x03\x04.*(word|ppt)/": ("a Word or PowerPoint document", _SAVE_AS_TEXT),
    WORKBOOK: (
        "an Excel workbook or a zip archive",
        "Give a workbook with --corpus, and end an archive's name in .zip.",
    ),
    rb"\xd0\xcf\x11\xe0": (
        "in an old format of Office, such as .xls or .doc, or has a password",
        "Save it without a password as .xlsx, as CSV or as plain text.",
    ),
    rb"%PDF-\d\.\d ?[\r\n]": ("a PDF document", _SAVE_AS_TEXT),
    rb"\{\\rtf1": ("a document in Rich Text Format", _SAVE_AS_TEXT),
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": (
        "a compiled gettext catalog",
        "Give the .po file that it was made from, which msgunfmt can restore.",
    ),
    PARQUET: ("a Parquet file", "Give it with --corpus."),
    rb"ARROW1\0|\xff\xff\xff\xff": ("an Arrow file, which cannot be read", "Save it as Parquet."),
    rb"SQLite format 3\0": ("a database, as an .sdltm is", "Export it as TMX or CSV."),
    rb"\x1f\x8b": ("packed with gzip", _NAME_IT.format(".gz")),
    rb"BZh\d1AY&SY": ("packed with bzip2", _NAME_IT.format(".bz2")),
    rb"\xfd7zXZ": ("packed with xz", _NAME_IT.format(".xz")),
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": ("packed with zstd, 7-Zip or RAR", "Unpack it."),
}


def check_is_text(beginning: bytes, name: str) -> None:
    for signature, (kind, remedy) in SIGNATURES.items():
        if re.match(signature, beginning, re.DOTALL):
            raise UserError(f"{name} is {kind}. {remedy}")
