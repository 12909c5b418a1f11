import pytest

from tests.data.corpus_files import po
from tf_introvnmt import UserError
from tf_introvnmt.data.readers.pairs import read_pairs

DOOR = 'msgid "Door"\nmsgstr "Tür"\n'


def test_only_finished_entries_are_pairs(save, capsys):
    entries = (
        '#: a.c:1\nmsgctxt "verb"\nmsgid ""\n"Say \\"hi\\"\\n"\n"now"\nmsgstr "Grüße"\n\n'
        '#, fuzzy, c-format\n#| msgid "Old"\nmsgid "New"\nmsgstr "Alt"\n\n'
        f'msgid "Open"\nmsgstr ""\n\n{DOOR}\n#~| msgid "Went"\n#~ msgid "Gone"\n#~ msgstr "Weg"\n'
    )
    path = save("de.po", po(entries, "Language: de\nPO-Revision-Date: last Tuesday"))
    assert list(read_pairs(path)) == [('Say "hi" now', "Grüße"), ("Door", "Tür")]
    skipped = "obsolete entries: 1, fuzzy entries: 1, untranslated entries: 1."
    assert skipped in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rule", "forms", "pairs"),
    [
        ("nplurals=2; plural=n != 1;", "AB", [("one", "A"), ("many", "B")]),
        ("nplurals=1; plural=0;", "A", [("one", "A"), ("many", "A")]),
        ("nplurals=3; plural=n>2 ? 2 : n;", "ABC", [("many", "A"), ("one", "B"), ("many", "C")]),
        ("nplurals=INTEGER; plural=EXPRESSION;", "ABB", [("one", "A"), ("many", "B")]),
    ],
)
def test_each_plural_form_is_paired_by_the_catalogs_rule(rule, forms, pairs, save):
    entry = 'msgid "one"\nmsgid_plural "many"\n'
    entry += "".join(f'msgstr[{index}] "{form}"\n' for index, form in enumerate(forms))
    assert list(read_pairs(save("a.po", po(entry, f"Plural-Forms: {rule}")))) == pairs


def test_a_singular_without_a_count_is_not_paired_with_a_form_that_has_one(save):
    entry = 'msgid "a file"\nmsgid_plural "%d files"\nmsgstr[0] "%d 个文件"\n'
    path = save("a.po", po(entry, "Plural-Forms: nplurals=1; plural=0;"))
    assert list(read_pairs(path)) == [("%d files", "%d 个文件")]


def test_a_catalog_names_its_charset_and_its_language(save):
    header = "Last-Translator: René\nLanguage: de_AT\nContent-Type: text/plain; charset=ISO-8859-1"
    path = save("a.po", po(DOOR, header).encode("latin-1"))
    assert list(read_pairs(path, ("de", "en"))) == [("Tür", "Door")]
    with pytest.raises(UserError, match="has 'de_AT'"):
        list(read_pairs(path, ("en", "fr")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (po(DOOR)[:-2], "Line 6 .* not valid PO"),
        (po('msgid "a"\n'), "Line 5 .*missing msgstr"),
        (po('msgid "a"\nmsgstr ""\n'), "no pairs, only untranslated entries: 1"),
        (po(DOOR, "Content-Type: text/plain; charset=UTF-8").encode("latin-1"), "Content-Type"),
    ],
)
def test_a_broken_catalog_gets_its_cause(content, message, save):
    with pytest.raises(UserError, match=message):
        list(read_pairs(save("a.po", content)))
