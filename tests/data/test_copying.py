from tf_introvnmt.data.copying import MIN_NAME_ROWS, converted_units, copied_names
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.text_rules import learn_text_rules
from tf_introvnmt.text.rules import TextRules


def rows(source, target, count=MIN_NAME_ROWS):
    return [(source.format(n), target.format(n, n + 12, n * 7 + 100)) for n in range(1, count + 1)]


TOM = rows("Go ask Tom for {}.", "Frag Tom nach {}.", 30)
MARY = rows("Go ask Mary for {}.", "Frag Mary nach {}.")
MILES = rows("It is {} miles.", "Es sind {2} Kilometer.")


def test_the_commonest_copied_names_come_first():
    assert copied_names(MARY + TOM) == ("Tom", "Mary")


def test_a_name_that_is_translated_or_that_few_different_rows_have_is_no_stand_in():
    sometimes = MARY + rows("Go tell Mary about {}.", "Erzähl Maria von {}.", 5)
    repeated = [("I am Zoltan.", "Ich bin Zoltan.")] * 100
    assert copied_names(sometimes + repeated + rows("Go to Munich {}", "Nach München {}")) == ()
    assert copied_names(rows("Go to San Francisco {}", "Nach San Francisco {}")) == ()


def test_only_a_unit_whose_numbers_become_others_is_converted():
    clock = rows("At {} pm.", "Um {1} Uhr.")
    spelt_out = rows("Buy {} tickets.", "Kauf ein paar Karten.")
    kept = rows("Wait {} minutes.", "Warte {} Minuten.")
    assert converted_units(MILES + clock + spelt_out + kept) == ("miles",)
    assert converted_units(MILES + rows("Go {} miles.", "Geh {} Meilen.")) == ()


def test_tuning_keeps_what_the_initial_model_had_learned():
    first = learn_text_rules(Corpus.from_pairs(TOM + MILES), None, TextRules())
    tuned = learn_text_rules(Corpus.from_pairs([("Hello.", "Hallo.")]), None, first)
    assert (tuned.stand_ins, tuned.converted_units) == (("Tom",), ("miles",))


def test_a_pretrained_model_takes_no_stand_ins_from_the_corpus():
    rules = learn_text_rules(Corpus.from_pairs(TOM), None, TextRules(), is_pretrained=True)
    assert rules.stand_ins == ()
