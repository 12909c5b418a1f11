from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.text_rules import learn_text_rules
from tf_introvnmt.text.abbreviations import learned_rules, published_rules, vocabulary_rules
from tf_introvnmt.text.rules import SentenceRules, TextRules


def lines(*templates, count=6):
    return [template.format(number) for template in templates for number in range(count)]


def test_a_word_after_whose_stop_sentences_go_on_is_an_abbreviation():
    corpus = lines("The dose is {} tbsp. of salt.", "Fine. The dose is {}.", "It is fine, {}.")
    assert learned_rules(corpus, SentenceRules()).abbreviations == ("tbsp",)


def test_starters_are_not_names():
    corpus = lines("The mayor is {}.", "Smith is {}.", *(f"{x} Smith, {{}}." for x in "ABC"))
    starters = learned_rules(corpus, SentenceRules()).starters
    assert "the" in starters
    assert "smith" not in starters


def test_rare_words_are_not_learned_however_often_their_line_is_repeated():
    corpus = lines("Zorblat owes {} qux. of gold.", count=4) * 50
    corpus.append("Ask" + " Zorbax. 1" * 20)
    assert learned_rules(corpus, SentenceRules()) == SentenceRules()


def test_a_listed_prefix_that_ends_sentences_may_end_one():
    rules = learned_rules(lines("Es geht auf {} Art.", "Dr. Lee kam {}."), published_rules("de"))
    assert "art" in set(rules.abbreviations) - set(rules.prefixes)
    assert "dr" in rules.prefixes


def test_each_side_gets_its_languages_lists_and_tuning_adds_to_them():
    first = Corpus(lines("Add {} tbsp. of salt."), lines("Nimm {} Prisen."))
    rules = learn_text_rules(first, ("English", "de-AT"), TextRules(cleaning="plain"))
    assert (rules.source.has_dotted_ordinals, rules.target.has_dotted_ordinals) == (False, True)
    assert "bzw" in set(rules.target.prefixes) - set(rules.source.prefixes)

    second = Corpus(lines("Add {} tsp. of salt."), first.targets)
    tuned = learn_text_rules(second, None, rules)
    assert {"tbsp", "tsp"} <= set(tuned.source.abbreviations)
    assert (tuned.cleaning, tuned.target) == ("plain", rules.target)


def test_without_a_corpus_the_vocabulary_gives_the_starters():
    assert vocabulary_rules(["▁The", "▁the", "▁Smith", "▁dog", "The", "▁"]).starters == ("the",)
