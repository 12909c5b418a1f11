"""A negative number stays negative, and no other dash becomes a sign."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("source", "written", "mended"),
    [
        ("The dog sees -15 cats", "Der Hund sieht 15 Katzen", "Der Hund sieht -15 Katzen"),
        ("\u22121.5 today", "Heute 1,5", "Heute \u22121,5"),
        ("The dog costs -$20", "Der Hund kostet 20 $", "Der Hund kostet -20 $"),
        ("The dog costs -$20", "Der Hund kostet $20", "Der Hund kostet -$20"),
        ('The dog sees "-15"', 'Der Hund sieht "15"', 'Der Hund sieht "-15"'),
        ("At -18 for 20 min", "Um 18 für 20 min", "Um -18 für 20 min"),
        ("The dog sees -15 cats", "Der Hund sieht Katzen", "Der Hund sieht -15 Katzen"),
        ("The dog (-15) sees", "Der Hund (51) sieht", "Der Hund (-15) sieht"),
        ("The dog at -3 and the cat at 3", "Hund um 3, Katze um 3", "Hund um -3, Katze um 3"),
        ("Keep it below -15", "Halte es unter 15", "Halte es unter -15"),
        ("At least -18", "Al menos 18", "Al menos -18"),
        ("The top dog has -15", "Der Top-Hund hat 15", "Der Top-Hund hat -15"),
        ("At -15 for 20 minutes", "Für 20 min auf 15", "Für 20 min auf -15"),
        ("Vor- und Nachmittag bei -15", "All day at 15", "All day at -15"),
        ("The dog costs -$20", "Custa US$20", "Custa US$-20"),
        ("The dog sees -$20", "Der Hund sieht", "Der Hund sieht -$20"),
        ("The dog sees -.5 cats", "Der Hund sieht Katzen", "Der Hund sieht -.5 Katzen"),
    ],
)
def test_a_lost_sign_is_put_back(source, written, mended, scripted):
    best = scripted(source, written, {"51": "15"})
    assert best.text == mended
    assert best.warnings


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("The dog sees -15 cats", "Der Hund sieht \u201315 Katzen"),
        ("The dog sees -15 cats", "Der Hund sieht minus 15 Katzen"),
        ("Today -15 degrees", "Heute 15 Grad unter null"),
        ("The dog costs -$20", "Der Hund kostet -$20"),
        ("The dog sees 10-15 cats", "Der Hund sieht 10 bis 15 Katzen"),
        ("Open 9am -11am", "Offen von 9 bis 11 Uhr"),
        ("The dog - 15 cats", "Der Hund: 15 Katzen"),
        ("The high is 5 and the low at night is -5", "Nachts -5 und am Tag sind es gut 5"),
        ("-20 bucks is all I have", "Ich habe nur 20 Dollar"),
        ("Los niños \u201315 en total\u2013 salieron", "The children, 15 in total, left"),
        ("Open 9 a.m. -5 p.m.", "Offen von 9 bis 17 Uhr"),
        ("It costs -$20", "Custa -US$ 20"),
        ("It is -15", "Es sind \u201415"),
        ("The top-15 dogs", "Die besten 15 Hunde"),
        ("Wait 13\u221215 days", "Warte 13 bis 15 Tage"),
        ("From noon -5 pm", "Von Mittag bis 17 Uhr"),
        ("Sizes A4 -15", "Größen A4 bis 15"),
        ("Thanks \u201415 more days", "Danke, noch 15 Tage"),
        ("Die „Top“-15", "The top 15"),
        ("• -15 eggs", "• 15 Eier"),
        ("It is -15", "Il fait moins 15"),
        ("It is -15", "Es sind 15 Grad unter dem Gefrierpunkt"),
    ],
)
def test_a_sign_in_another_form_or_another_dash_is_left_alone(source, written, scripted):
    assert scripted(source, written) == (written, pytest.approx(-0.1))


def test_a_sign_whose_brackets_are_lost_joins_no_word(scripted):
    assert " -17 " in scripted("The dog (-17) sees", "Der Hund sieht").text


def test_a_price_that_has_lost_its_currency_gets_one_sign(scripted):
    assert scripted("The dog sees -$20", "Der Hund sieht 20").text.count("-") == 1


def test_a_hypothesis_with_the_sign_wins(scripted):
    assert scripted("Today -15", ["Heute 15", "Es sind -15"]).text == "Es sind -15"
