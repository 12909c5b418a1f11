from tests.documents.fakes import FakeTranslator
from tf_introvnmt.documents.translating import translate_content

CODE = "<style>\n.menu a {\n  color: red }\n</style>\n<!-- a\nnote -->\n\n"
LINK = '<a class="big"\n   title="order now">the dog</a>'


def test_the_model_gets_each_tag_whole_and_no_row_without_text():
    asked = []

    def model(text):
        asked.append(text)
        return text.replace("the dog", "der Hund")

    page = f"{CODE}{LINK}\n<p>the dog</p>\n"
    result = translate_content(FakeTranslator(otherwise=model), page.encode(), "page.html")
    assert result.content.decode() == page.replace("the dog", "der Hund")
    assert asked == [LINK, "<p>the dog</p>"]
