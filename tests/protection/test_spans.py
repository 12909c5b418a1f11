"""Placeholders, addresses and emoji are kept, and a row with nothing to translate is copied."""

import pytest

pytestmark = pytest.mark.slow

PLACEHOLDERS = [
    *("%s", "%1$s", "%(name)s", "%-8.2f", "%@", "%1", "%USER%", "%d:%02d", "%%"),
    *("{name}", "{0}", "{}", "{{ user.name }}", "${name}", "%{name}", "{n, number}", "$t(a.b)"),
    *("<x id='1'/>", '<img src="a.png" alt="A dog">', "<code>the dog</code>", "<username>"),
    *("H<sub>2</sub>O", "CO<sub>2</sub>", "m<sup>2</sup>", "10<sup>-3</sup>", "x<sub>i</sub>"),
    *("2H<sub>2</sub>O", "Ca(OH)<sub>2</sub>", "100m<sup>2</sup>", "2.5km<sup>2</sup>"),
]
ADDRESSES = [
    *("https://example.org/the_(dog)?id=7&a=b", "www.example.org/dog", "example.co.uk"),
    *("the.dog+cat@example.org", "@the_dog", "#dog", "dog.pdf", "`the dog`", "the_big_dog"),
    *("/usr/bin/dog", "~/.config/dog", "./dog/cat.py", r"C:\Program Files\dog\cat.exe"),
    *("2012-03-01T08:00:00.00Z", "DOG.GIF", "o'dog@example.ca", "--the-dog=CAT"),
]
EMOJI = ["😊", "👩🏽\u200d💻", "🇩🇪🇫🇷", "❤\ufe0f", "1\ufe0f\u20e3", "\ue000", "<!-- the dog -->"]


@pytest.mark.parametrize("span", PLACEHOLDERS + ADDRESSES + EMOJI)
def test_a_span_is_hidden_from_the_model_and_comes_back_whole(span, scripted, graph):
    best = scripted(f"The dog sees {span}, and the cat.")
    assert (best.text, best.warnings) == (f"der Hund sieht {span}, und der Katze.", ())
    (read,) = graph.script.read
    assert read in {f"The dog sees{shown}, and the cat." for shown in (" X1", " 35", "")}


@pytest.mark.parametrize(
    "text",
    [
        "The dog and/or the cat, at 5 km/h.",
        "It is 50% off, and 100%ig so.",
        "The dog < the cat > the king & I <3 it.",
        "The Tür/Tor dog and the king's/cat's.",
        "Café/Bar/Lounge costs US$5, e.g. in C#.",
        "The Mr./Ms dog gets 20%-off if <18 or >65.",
        "The dog`s cat and the king`s.",
        "The dog &apos;s &quot; cat &quot; .",
    ],
)
def test_what_only_looks_like_a_span_is_shown_as_it_is(text, scripted, graph):
    assert scripted(text, lambda source: source).text == text
    assert graph.script.read == [text]


def test_the_unit_of_a_rate_is_no_path(scripted, graph):
    assert scripted("{price}/dog").text == "{price}/Hund"
    assert scripted("<b>$5</b>/dog").text == "<b>$5</b>/Hund"


def test_placeholders_move_with_their_stand_ins(scripted, graph):
    best = scripted("{user} sees {count} cats at {place}.", "Bei X2 sieht X1 35 Katzen.")
    assert graph.script.read == ["X1 sees 35 cats at X2."]
    assert best.text == "Bei {place} sieht {user} {count} Katzen."


def test_placeholders_without_numbers_keep_their_order(scripted):
    best = scripted("%s sees %d cats.", "35 Katzen sieht X1.")
    assert best.text == "%s Katzen sieht %d."
    assert "Number them" in best.warnings[0]
    assert scripted("%1$s sees %2$d cats.", "35 Katzen sieht X1.").text == "%2$d Katzen sieht %1$s."


def test_a_stand_in_is_never_a_word_of_the_source(scripted):
    best = scripted("X1 sees {name}, 35 and %d.", "45 und 35 sieht X2 X1.")
    assert best.text == "%d und 35 sieht {name} X1."


def test_a_stand_in_that_is_written_twice_does_not_leak(scripted):
    assert scripted("The dog sees {a}.", "X1 sieht X1.").text == "{a} sieht."


def test_what_the_model_made_of_a_stand_in_gives_way_with_a_warning(scripted):
    links = {"eine": "X1", "Maus": "X1"}
    best = scripted("The dog sees {name} today.", "Heute sieht eine Maus der Hund.", links)
    assert best.text == "Heute sieht {name} der Hund."
    assert best.warnings == ('The model left out "{name}", so its place is a guess.',)


def test_an_emoji_follows_its_word_and_one_at_an_edge_stays_there(scripted):
    best = scripted("🎉 The dog🐶 sees today 🙂", "heute sieht der Hund so")
    assert best.text == "🎉 heute sieht der Hund🐶 so 🙂"


@pytest.mark.parametrize(
    "row",
    [
        "7",
        "---",
        "https://example.org/a",
        " 12  34\t",
        "$1\xa0000",
        "{a}: %s",
        "AB-1234",
        "<p></p>",
    ],
)
def test_a_row_with_nothing_to_translate_is_copied(row, scripted, graph):
    assert scripted(row) == (row, 0)
    assert not graph.script.read


def test_a_sentence_with_nothing_to_translate_is_copied_among_others(scripted, graph):
    assert scripted("The dog!\n555-0199 😊\nThe cat!").text == "der Hund!\n555-0199 😊\nder Katze!"
    assert graph.script.read == ["The dog!", "The cat!"]


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("THE DOG SEES {name} AND THE CAT.", "DER HUND SIEHT {name} UND DER KATZE."),
        ("The Dog Sees {name} And The Cat.", "der Hund sieht {name} und der Katze."),
    ],
)
def test_capitals_are_read_in_ordinary_case(source, translation, scripted, graph):
    assert scripted(source).text == translation
    assert graph.script.read == ["The dog sees X1 and the cat."]


def test_a_word_that_was_read_in_another_case_keeps_its_own_if_it_is_copied(scripted, graph):
    assert scripted("The dog sees the HORSE.").text == "der Hund sieht der HORSE."
    assert graph.script.read == ["The dog sees the horse."]


def test_an_acronym_is_read_as_it_is(scripted, graph):
    scripted(["The dog sees NATO.", "OK"])
    assert sorted(graph.script.read) == ["OK", "The dog sees NATO."]


def test_a_loop_is_cut_and_told(scripted):
    best = scripted("The dog sees the cat.", "Der Hund sieht" + " die Katze" * 12 + ".")
    assert best.text == "Der Hund sieht die Katze."
    assert best.warnings == ("The model repeated itself, and the repeats were cut.",)


def test_what_the_source_repeats_is_no_loop(scripted):
    best = scripted(" ".join(["cat"] * 12))
    assert (best.text, best.warnings) == (" ".join(["Katze"] * 12), ())


@pytest.mark.parametrize(
    ("word", "translation"),
    [("dog", "Hund"), *((word, word) for word in ("NATO", "Tür", "Größe", "Tom's"))],
)
def test_a_word_with_a_footnote_is_translated_and_keeps_it(word, translation, scripted):
    best = scripted(f"The {word}<sup>1</sup> sees")
    assert best.text == f"der {translation} <sup>1</sup> sieht"


@pytest.mark.parametrize(
    ("source", "written", "wanted"),
    [
        ("the 1<sup>st</sup> dog", "le 1er chien", "le 1<sup>er</sup> chien"),
        ("the 2<g1>nd</g1> dog", "der 2. Hund", "der 2.<g1></g1> Hund"),
        ("the 3<sup>rd</sup> dog", "Hund 3 da", "Hund 3<sup></sup> da"),
        ("the 3<sup>rd</sup> dog", "第3天", "第3<sup></sup>天"),
        ("<b>the 4<i>th</i> dog</b>", "der 4te Hund", "<b>der 4<i>te</i> Hund</b>"),
        ("the 5<b>dog</b>", "der 5 Hund", "der 5 <b>Hund</b>"),
    ],
)
def test_the_tag_of_an_ordinals_ending_stays_with_its_number(source, written, wanted, scripted):
    assert scripted(source, written, links={"Hund": "dog"}).text == wanted


@pytest.mark.parametrize(
    ("source", "written", "wanted"),
    [
        ("the dog <b>.5</b> today", "der Hund 0,5 heute", "der Hund <b>0,5</b> heute"),
        ("the dog p<.05 today", "der Hund p<0,05 heute", "der Hund p<0,05 heute"),
        ("the dog ~.5 and [.25]", "der Hund ~0,5 und [0,25]", "der Hund ~0,5 und [0,25]"),
        (
            "the dog sees -<b>15</b> today",
            "der Hund sieht 15 heute",
            "der Hund sieht <b>-15</b> heute",
        ),
    ],
)
def test_a_tag_or_a_sign_before_a_number_leaves_its_value(source, written, wanted, scripted):
    best = scripted(source, written)
    assert best.text == wanted
