"""gettext's PO catalogs and POT templates. A new translation is marked fuzzy."""

import gettext
import re

from babel.messages.plurals import get_plural

from tf_introvnmt.documents import codes, icu
from tf_introvnmt.documents.document import NOTE_AUTHOR, Document, Tally, TranslatedDocument
from tf_introvnmt.documents.languages import check_languages, differ, locale_of, numbers_by_form
from tf_introvnmt.documents.memory import Translation, TranslationMemory, all_remarks
from tf_introvnmt.documents.messages import translate_message
from tf_introvnmt.documents.po_entries import Entry, damaged_po, read_entries
from tf_introvnmt.documents.texts import PLAIN, Count, Syntax, translate_text

MAX_PLURAL_FORMS = 10  # no language has more than six
DEFAULT_PLURAL_FORMS = "nplurals=2; plural=(n != 1);"
# By an entry's flag. gettext's other formats get the rules of plain text.
SYNTAXES = {
    **dict.fromkeys(
        [
            "c-format",
            "objc-format",
            "php-format",
            "perl-format",
            "awk-format",
            "java-printf-format",
        ],
        Syntax(codes.PRINTF_CODE, can_number=True),
    ),
    **dict.fromkeys(
        ["python-format", "javascript-format", "ruby-format", "lua-format", "tcl-format"],
        Syntax(codes.PRINTF_CODE),
    ),
    **dict.fromkeys(
        ["python-brace-format", "csharp-format", "c++-format", "rust-format"],
        Syntax(codes.BRACE_CODE),
    ),
}

_CHARSET = re.compile(rb'^[^#\n]*"Content-Type:[^\n=]{0,80}charset=(?!CHARSET)([\w.:-]+)', re.M)
_NUMERIC_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*+\\[0-7x]")
_COUNT_PLACEHOLDER = re.compile(r"%[^%{]*[diu]|.*(?:count|num|\bn\b).*", re.IGNORECASE)

# For each plural form in turn, some numbers that take it.
PluralForms = list[list[int]]


def translate_po(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    charset = _CHARSET.search(document.content)
    entries = read_entries(document.text(charset[1].decode() if charset else None), document)
    messages = [entry for entry in entries if entry.fields and not entry.is_header]
    header = next((entry for entry in entries if entry.is_header), None)
    if header is None:
        header = Entry(line=1, fields={"msgid": ['msgid ""'], "msgstr": ['msgstr ""']})
        entries[0].comments.insert(0, "")
        entries.insert(0, header)
    tally = Tally()
    _complete_header(header, messages, memory, document, tally)
    has_plurals = any("msgid_plural" in entry.fields for entry in messages)
    forms = _plural_forms(header, document) if has_plurals else []
    for entry in messages:
        _translate_entry(entry, forms, memory, tally)
    return tally.result(document, "\n".join(map(str, entries)))


def _complete_header(
    header: Entry,
    messages: list[Entry],
    memory: TranslationMemory,
    document: Document,
    tally: Tally,
) -> None:
    """Gives a template the target's language and plural forms, and any catalog UTF-8."""
    language = _header_field(header, "Language")
    is_template = not any(map(_has_translation, messages))
    # Django and others start from an empty catalog that names the source's language.
    if is_template and language and memory.source_language:
        is_target = not differ(language, memory.target_language)
        if not is_target and not differ(language, memory.source_language):
            language = ""
            _set_header_field(header, "Plural-Forms", "")
    check_languages(_header_field(header, "X-Source-Language"), language, memory, document.name)
    if not language and memory.target_language:
        language = memory.target_language.replace("-", "_")
        _set_header_field(header, "Language", language)

    if not re.search(r"nplurals\s*=\s*\d", _header_field(header, "Plural-Forms")):
        locale = locale_of(language)
        has_plurals = any("msgid_plural" in entry.fields for entry in messages)
        if has_plurals or "Plural-Forms:" in header.get("msgstr"):
            rule = get_plural(locale).plural_forms if locale else DEFAULT_PLURAL_FORMS
            _set_header_field(header, "Plural-Forms", rule)
        if has_plurals and not locale:
            remark = "The target language is not known, so Plural-Forms is a guess. Check it."
            tally.note(header.line, (remark,))
    if "charset=utf-8" not in _header_field(header, "Content-Type").lower():
        _set_header_field(header, "Content-Type", "text/plain; charset=UTF-8")


def _header_field(header: Entry, name: str) -> str:
    field = re.search(rf"^{name}:(.*)", header.get("msgstr"), re.MULTILINE)
    return field[1].strip() if field else ""


def _set_header_field(header: Entry, name: str, value: str) -> None:
    lines = header.get("msgstr").splitlines()
    index = next((i for i, line in enumerate(lines) if line.startswith(f"{name}:")), len(lines))
    lines[index : index + 1] = [f"{name}: {value}"]
    header.set("msgstr", "\n".join(lines) + "\n")


def _plural_forms(header: Entry, document: Document) -> PluralForms:
    declared = _header_field(header, "Plural-Forms")
    rule = re.search(r"nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]+)", declared)
    try:
        if rule and 0 < int(rule[1]) <= MAX_PLURAL_FORMS:
            numbers = numbers_by_form(gettext.c2py(rule[2].strip()))
            return [numbers.get(form, []) for form in range(int(rule[1]))]
    except (ValueError, ArithmeticError, SyntaxError):
        pass
    raise damaged_po(document, header.line, "the header's Plural-Forms cannot be read")


def _has_translation(entry: Entry) -> bool:
    return any(map(entry.get, entry.translation_keywords))


def _translate_entry(
    entry: Entry, forms: PluralForms, memory: TranslationMemory, tally: Tally
) -> None:
    is_plural = "msgid_plural" in entry.fields
    keywords = [f"msgstr[{form}]" for form in range(len(forms))] if is_plural else ["msgstr"]
    # A form that is not there is not empty: the entry may be older than the header's rule.
    is_done = _has_translation(entry) and all(map(entry.get, entry.translation_keywords))
    empty = [keyword for keyword in keywords if not entry.get(keyword)]
    if is_done or not empty or not entry.get("msgid"):
        tally.kept += 1
        return
    source_lines = entry.fields["msgid"] + entry.fields.get("msgid_plural", [])
    if any(map(_NUMERIC_ESCAPE.search, source_lines)):
        tally.kept += 1
        tally.note(entry.line, ("An entry with an octal or hex escape is not translated.",))
        return
    try:
        if is_plural:
            translations = {
                keyword: _translate_form(entry, numbers, memory)
                for keyword, numbers in zip(keywords, forms, strict=True)
                if keyword in empty
            }
        else:
            translations = {"msgstr": _translate_singular(entry, memory)}
    except icu.InvalidMessage as error:
        tally.kept += 1
        tally.note(entry.line, (str(error),))
        return
    tally.translated += 1
    tally.note(entry.line, all_remarks(translations.values()))
    _fill(entry, keywords, translations)


def _fill(entry: Entry, keywords: list[str], translations: dict[str, Translation]) -> None:
    for keyword in entry.translation_keywords:  # a template has two forms, whatever the language
        if keyword not in keywords and not entry.get(keyword):
            del entry.fields[keyword]
    for keyword, translation in translations.items():
        entry.set(keyword, translation.text)
    entry.mark_fuzzy()
    for remark in all_remarks(translations.values()):
        entry.add_comment(f"{NOTE_AUTHOR}: {remark}")


def _syntax(entry: Entry) -> Syntax:
    return next((SYNTAXES[flag] for flag in entry.flags if flag in SYNTAXES), PLAIN)


def _translate_singular(entry: Entry, memory: TranslationMemory) -> Translation:
    source = entry.get("msgid")
    syntax = _syntax(entry)
    if syntax is PLAIN and icu.has_choice(source):
        return translate_message(source, memory)
    return translate_text(source, memory, syntax)


def _translate_form(entry: Entry, numbers: list[int], memory: TranslationMemory) -> Translation:
    """The plural form that these `numbers` take."""
    syntax = _syntax(entry)
    singular = entry.get("msgid")
    plural = entry.get("msgid_plural")
    if _takes_singular(numbers, singular, plural, syntax):
        source = singular
        samples = [1]
    else:
        source = plural
        samples = [number for number in numbers if number != 1] or numbers
    placeholder = _count_placeholder(singular, plural, syntax)
    count = Count(placeholder, samples[0]) if placeholder and samples else None
    return translate_text(source, memory, syntax, count)


def _takes_singular(numbers: list[int], singular: str, plural: str, syntax: Syntax) -> bool:
    """Whether this is the form for 1, and the singular has the placeholders that it needs."""
    if 1 not in numbers or 2 in numbers:
        return False
    singular_codes = syntax.pattern.findall(singular)
    plural_codes = syntax.pattern.findall(plural)
    if syntax is PLAIN and numbers == [1]:
        return True
    if sorted(singular_codes) == sorted(plural_codes):
        return True
    # "One file" cannot serve a form that 21 takes too.
    if numbers != [1] or not set(singular_codes) <= set(plural_codes):
        return False
    # C ignores the arguments that follow the last placeholder, and Python refuses them.
    return not any(
        map(codes.takes_arguments, singular_codes if syntax.can_number else plural_codes)
    )


def _count_placeholder(singular: str, plural: str, syntax: Syntax) -> str | None:
    """The placeholder before a word that the singular lacks, or else one named as a count."""
    singular_words = set(re.findall(r"\w+", singular))
    next_word = re.compile(r" (\w+)")
    placeholders = [code for code in syntax.pattern.finditer(plural) if code[0][0] in "%{$"]
    numeric = [code for code in placeholders if _COUNT_PLACEHOLDER.fullmatch(code[0])]
    for code in numeric or placeholders:
        word = next_word.match(plural, code.end())
        if word and word[1] not in singular_words:
            return code[0]
    return numeric[0][0] if numeric else None
