import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt import load_config
from tf_introvnmt.data.bleu_tokenizers import Writing, writing_of
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.errors import UserError

GERMAN = "Der müde König sieht heute den alten Lehrer."
CHINESE = "疲倦的国王看见年老的老师。"


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ([GERMAN], Writing.SPACED),
        (["थका हुआ राजा बूढ़े शिक्षक को देखता है।"], Writing.SPACED),
        (["Nhà vua mệt mỏi nhìn thấy thầy giáo."], Writing.SPACED),
        (["Er wohnt seit vielen Jahren in Peking (北京)."], Writing.SPACED),
        ([GERMAN] * 9 + [CHINESE], Writing.SPACED),
        ([GERMAN] + ["Ja.", "Danke!"] * 4, Writing.SPACED),
        ([CHINESE], Writing.CHINESE),
        (["疲倦 的 国王 看见 年老 的 老师 。"], Writing.CHINESE),
        (["请先在 Microsoft Windows 上安装 TensorFlow。"], Writing.CHINESE),
        (["피곤한 왕이 늙은 선생님을 봅니다."], Writing.KOREAN),
        (["東京都知事は新型列車を視察した。"], Writing.UNSPACED),
        (["กษัตริย์เห็นครู และครูเห็นแมว"], Writing.UNSPACED),
        (["ንጉሡ፡አስተማሪውን፡ያያል፡አስተማሪውም፡ድመቷን፡ዛሬ፡ጠዋት፡ያያል።"], Writing.UNSPACED),
        (["Hauptplatine", "weiße Maus", "Drucker"], Writing.TERMS),
    ],
)
def test_the_way_of_writing_is_told_from_the_text(lines, wanted):
    assert writing_of(lines) is wanted


@given(st.lists(st.text("a 王のก한.", max_size=40), max_size=5))
def test_neither_order_nor_repetition_sways_the_choice(lines):
    assert writing_of(lines) is writing_of(lines[::-1] * 2)


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"data.langs": "en,zh"}, "zh"),
        ({"data.langs": "en,zh-TW"}, "zh"),
        ({"data.langs": "English,Chinese"}, "zh"),
        ({"data.langs": "eng,jpn"}, "char"),
        *(({"data.langs": f"en,{code}"}, "char") for code in ("th", "km", "lo", "my", "bo", "ko")),
        ({"data.langs": "zh,en"}, None),
        ({"data.langs": "en,ja-Latn"}, None),
        ({"data.langs": "question,answer"}, None),
        ({"data.langs": "en,zh", "bleu.tokenize": "13a"}, "13a"),
        ({"data.corpus": None, "data.source": "a.en.gz", "data.target": "a.zh.gz"}, "zh"),
    ],
)
def test_the_user_or_else_the_target_language_decides(settings, wanted):
    config = load_config("multi30k", {"data.corpus": "pairs.tsv"} | settings)
    assert bleu_settings(config).tokenize == wanted


@pytest.mark.parametrize(("language", "module"), [("ja", "ipadic"), ("ko", "mecab_ko")])
def test_a_missing_mecab_is_named_before_the_corpus_is_read(language, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    config = load_config("demo", {"bleu.tokenize": f"{language}-mecab", "data.corpus": "nowhere"})
    with pytest.raises(UserError, match=rf"pip install 'sacrebleu\[{language}\]'"):
        load_splits(config)
