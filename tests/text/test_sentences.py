"""In each example a | stands where the line should be cut."""
# ruff: noqa: RUF001

import functools

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.text.abbreviations import published_rules
from tf_introvnmt.text.cleaning import clean_line
from tf_introvnmt.text.layout import join_sentences
from tf_introvnmt.text.sentences import split_sentences

STARTERS = "the", "a", "he", "we", "is", "it", "who", "das", "er"


@functools.cache
def splitter(language):
    rules = published_rules(language).model_copy(update={"starters": STARTERS})
    signature = [tf.TensorSpec([None], tf.string)]
    return tf.function(lambda x: split_sentences(x, rules), signature, autograph=False)


def split(lines, language="en"):
    sentences, owners = splitter(language)(tf.constant(lines, tf.string))
    found = [[] for _ in lines]
    for sentence, owner in zip(sentences.numpy(), owners.numpy(), strict=True):
        found[owner].append(sentence.decode())
    return found


def check(example, language="en"):
    wanted = [sentence.strip() for sentence in example.split("|")]
    assert split([example.replace("|", "")], language) == [wanted]


@pytest.mark.parametrize(
    "example",
    [
        "The dog sleeps. |Cats eat! |Do birds sing? |Yes",
        "the dog sleeps. |cats eat! |do birds sing? |yes",
        "a dog sleeps . |cats eat ! |2 birds sing ? |number 5 . |a man on main st . |a boy .",
        "Okay. |we can do that. |Great! |pizza it is.",
        "It costs 25. |Sacramento is far. |12 people came.",
        "Wait... |Nobody came... or so it seemed. |Really?! |Yes.",
        "He waited . . . and left . |Good .",
        "The dog sees the cat.|The king waits. |Hello!|We set user.Profile and see a.org/x?It now.",
        "THE DOG SLEEPS. |CATS EAT.",
        "Thanks! |:) Bye. 😊",
        "¿Vienes? |¡Claro! |Vale.",
        "Собака спит. |Кошка ест.",
        "هل أنت بخير؟ |نعم. |شكرا",
        "कुत्ता सोता है। |बिल्ली खाती है।|ठीक",
        "네. |감사합니다.",
        "Τι κάνεις; |Είμαι καλά.",
        "ခွေး၊ ကြောင်။ |ငှက်။",
        "It took 5 ms. |The nut is 5 mm. |We asked a rep. |He knew.",
        "It rained.[1] |Hail fell.¹ |**Done.** |<b>So is it.</b> |<i>Next</i> is it. |%s came.",
        "Great!😀 |See you. |Wow‼️ |So it is. |iPhones sell.",
    ],
)
def test_sentences_are_found_in_any_case_and_script(example):
    check(example)


@pytest.mark.parametrize(
    "example",
    [
        '"The dog sleeps." |The cat eats. |"Birds sing."',
        "(The dog sleeps.) |Cats eat. |[Birds sing!] |“Yes.” |‘No.’ |Fine.",
        '"Stop!" he said. |"Why?" asked the king (or did he?) in the end.',
        'He said "Go home. |Now." and left.',
        'So it ends." |Then came more. |"And more," he said.',
        "a sign says &quot; stop . &quot; |a man waits . |&quot; go ! &quot; says a boy .",
        'he said " go . " |" why ? " asks a boy . |( so it goes . ) |the end .',
        "„Komm!“ |Er kam. |»Warum?« |Darum.",
        "—¿Vienes? —preguntó ella. |— Ты где? — спросил он.",
        "« Viens ! » |Il vient. |« Pourquoi ? », dit-il.",
    ],
)
def test_quotes_and_brackets_stay_with_their_sentences(example):
    check(example)


@pytest.mark.parametrize(
    "example",
    [
        "狗在睡觉。|猫在吃饭！|鸟呢？|好",
        "他说：“好。”|“走吧！”|然后走了。",
        "他问“去吗？”，没人回答。|价格是3.5元!|真的?|对.|好",
        "「はい。」と彼は言った。|本当？！|はい。",
        "我用iPhone!|你呢?|本当？って聞いた。",
        "狗 在 睡觉 。 |猫 在 吃饭 。",
        "ឆ្កែដេក។|ឆ្មាស៊ី។",
    ],
)
def test_scripts_without_spaces_are_cut_after_their_stops(example):
    check(example)


@pytest.mark.parametrize(
    "example",
    [
        "Mr. Smith saw Dr. Who and Prof. Lee vs. Mrs. Jones.",
        "mr. smith saw dr. lee at 7 p.m. on friday, approx. five times.",
        "J. A. Smith met George W. Bush in the U.S. Senate, e.g. The Hill says.",
        "See No. 5 and Fig. 3 of Sept. 11. |No. |We saw a fig. |Good.",
        "Acme Inc. sells pens, ink, etc. to us, etc. |The rest is free.",
        "Come at 7 p.m. |Is that all right? |Take plan B. |It works.",
        "It is 3.5 m long and costs $1.50. |Version 2.0.1 is out.",
        "See https://example.org/a.b?id=7&X=1 or www.example.com. |Mail a.b@example.org. |Bye.",
        "1. Open the door. |2. Close it. |C. Lock it. |IV. Leave.",
        "10 Poles came at 5 pct. of the price.",
        "2024. március 15-én jött.",
        "ดร. สมชาย มา 10.00 น. วันนี้",
        "א. ב. יהושע כתב. |זה טוב.",
        "It weighs 3 kgs. or so.",
        "What did you want? .",
        "... and so it began.",
    ],
)
def test_abbreviations_initials_numbers_and_addresses_are_not_cut(example):
    check(example)


@pytest.mark.parametrize(
    "example",
    [
        "Am 3. Mai wurde er z. B. im 2. Stock bzw. Keller gesehen. |Er wurde 3. |Das war gut.",
        "am 3. mai kam er . |er blieb bis zum 24.12. zu hause .",
        "Vom 8.-10. August kamen 5 Tsd. Gäste zum 100. Geburtstag der BBC. |Gut so.",
        "Das gilt gem. § 5 Abs. 2 BGB, siehe Abb. 3. |Er wohnt Hauptstr. 5 usw. |Das ist alles.",
        "Am 1. Okt. 2020 kam Heinrich VIII. nach Bonn.",
    ],
)
def test_a_language_with_dotted_ordinals_keeps_them(example):
    check(example, "de")


@given(st.lists(st.text("aB1 .!?…\"'()“。好,:&;", max_size=25), max_size=4))
def test_only_spaces_are_lost_and_no_line_sways_another(texts):
    lines = [clean_line(text) for text in texts]
    found = split(lines)
    for line, sentences in zip(lines, found, strict=True):
        assert "".join(sentences).replace(" ", "") == line.replace(" ", "")
        assert all(sentence and sentence == sentence.strip() for sentence in sentences)
        assert [sentences] == split([line])


@pytest.mark.parametrize(
    ("sentences", "line"),
    [
        (["Ja.", "Nein."], "Ja. Nein."),
        (["好。", "他说“走！”", "好!", "对。", "OK。"], "好。他说“走！”好!对。OK。"),
        (["はい。", "コーヒー", "です。"], "はい。コーヒーです。"),
        (["He is Li (李).", "He came."], "He is Li (李). He came."),
        (["价格是5，", "OK。"], "价格是5，OK。"),
        (["好 。", "走 吧 。"], "好 。 走 吧 。"),
        (["네.", "สวัสดี", "ครับ"], "네. สวัสดี ครับ"),
    ],
)
def test_sentences_are_joined_as_their_script_joins_them(sentences, line):
    joined = join_sentences(tf.constant(sentences)[:, None], tf.zeros(len(sentences), tf.int32), 1)
    assert joined[0, 0].numpy().decode() == line
