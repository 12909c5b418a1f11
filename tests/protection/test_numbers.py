"""A number keeps its digits, in any of the forms that a language may give it."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("It costs $1,234.50 today", "Es kostet heute 1.234,50 $"),
        ("It costs EUR1,234.50", "Es kostet 1.234,50 EUR"),
        ("It costs $5.00", "Es kostet 5 Dollar"),
        ("About 12,000 dogs", "Environ 12\u202f000 chiens"),
        ("From 10-15 dogs", "Von 10 bis 15 Hunde"),
        ("They won 3-1", "Sie gewannen 3:1"),
        ("Come at 8:30", "Komm um 08.30 Uhr"),
        ("Come at 9", "Komm um 9:00 Uhr"),
        ("Come at 7:45pm", "Komm um 19:45 Uhr"),
        ("Come at 7:45 p.m.", "Viens à 19h45."),
        ("Open 7 to 8 pm", "Offen von 19 bis 20 Uhr"),
        ("At 7 pm for 7 dogs", "Für 7 Hunde um 19 Uhr"),
        ("Come at 12 am", "Komm um 0 Uhr"),
        ("Komm um 19 Uhr", "Come at 7 pm"),
        ("Due on 12/05/2026", "Fällig am 5.12.2026"),
        ("Due on 2026-12-05", "Fällig am 05.12.2026"),
        ("Call (916) 441-7200", "Ruf 916 441 7200 an"),
        ("I see 25 dogs", "أرى ٢٥ كلبا"),
        ("About 5 million dogs", "Etwa 5.000.000 Hunde"),
        ("About 5 million dogs", "约500万只狗"),
        ("Walk 5 miles", "Geh 8 km"),  # the graph's rules say that its data converts miles
        ("Two dogs and 3 cats", "2 Hunde und 3 Katzen"),
    ],
)
def test_a_right_form_is_left_as_the_model_wrote_it(source, written, scripted):
    best = scripted(source, written, {"2": "Two"})
    assert (best.text, best.warnings) == (written, ())


@pytest.mark.parametrize(
    ("source", "written", "mended"),
    [
        ("The dog costs $375", "Der Hund kostet 37 $", "Der Hund kostet 375 $"),
        ("The dog costs 1.5", "Der Hund kostet 15", "Der Hund kostet 1.5"),
        ("The dog costs 4.6", "Der Hund kostet 6,4", "Der Hund kostet 4.6"),
        ("The dog at 48213.", "Der Hund um 555-21213.", "Der Hund um 48213."),
        ("The dog at 916-441-7200", "Der Hund um 441-916-7200", "Der Hund um 916-441-7200"),
        ("The dog at 8:30 am", "Der Hund um 20:30 Uhr", "Der Hund um 8:30 Uhr"),
        ("The dog at 7:45 pm", "Der Hund um 19:30 Uhr", "Der Hund um 7:45 Uhr"),
        ("The dog sees AB-1234", "Der Hund sieht AB-124", "Der Hund sieht AB-1234"),
        ("The dog sees CAD3-1", "Der Hund sieht CAD31", "Der Hund sieht CAD3-1"),
        ("The dog costs 379 million", "Der Hund kostet 37", "Der Hund kostet 379"),
        ("The dog costs 48 milk", "Der Hund kostet 480 Milch", "Der Hund kostet 48 Milch"),
        ("The dog sees 3.11.12", "Der Hund sieht 11.3.12", "Der Hund sieht 3.11.12"),
        ("The dog costs 5 million", "Der Hund kostet 7 Millionen", "Der Hund kostet 5 Millionen"),
    ],
)
def test_a_wrong_number_is_corrected_where_it_stands(source, written, mended, scripted):
    links = {"555": "48213", "21213": "48213"}
    best = scripted(source, written, links)
    assert (best.text, best.warnings) == (mended, ())
    assert best.score == pytest.approx(-1.1)


def test_another_currency_is_corrected(scripted):
    assert scripted("The dog costs $5", "Der Hund kostet 5 €").text == "Der Hund kostet 5 $"


def test_a_sound_hypothesis_beats_a_likelier_one_that_must_be_mended(scripted):
    best = scripted("The king sees 12 cats", ["König sieht 21 Katzen", "König sieht 12 Katzen"])
    assert best == ("König sieht 12 Katzen", pytest.approx(-0.2))


def test_a_number_in_words_gets_its_digits_back(scripted):
    best = scripted("The dog sees 3 cats", "Der Hund sieht drei Katzen", {"drei": "3"})
    assert best.text == "Der Hund sieht 3 Katzen"


def test_a_price_that_was_left_out_goes_beside_its_neighbour_with_a_warning(scripted):
    best = scripted("Today the dog costs $375 and sees.", "der Hund kostet heute und sieht.")
    assert best.text == "der Hund kostet $375 heute und sieht."
    assert 'The model left out "375", so its place is a guess.' in best.warnings


def test_a_repeated_number_is_kept_as_often_as_it_stands(scripted):
    best = scripted("The dog sees 3 and the cat costs 3", "der Hund sieht 3 und Katze kostet")
    assert best.text == "der Hund sieht 3 und Katze kostet 3"


@pytest.mark.parametrize(
    ("source", "written", "mended"),
    [
        ("The dog costs .5 today", "Der Hund kostet 5 heute", "Der Hund kostet .5 heute"),
        ("The dog costs $.50", "Der Hund kostet 0,50 $", "Der Hund kostet 0,50 $"),
        ("The dog sees...15 cats", "Der Hund sieht 15 Katzen", "Der Hund sieht 15 Katzen"),
    ],
)
def test_a_fraction_without_its_zero_keeps_its_value(source, written, mended, scripted):
    assert scripted(source, written).text == mended
