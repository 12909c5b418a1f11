"""The preview's page, in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.serving.attention_maps import labels_after_scrolling
from tf_introvnmt.serving.preview.app import MAX_REQUEST_BYTES

SENTENCE = "You see the dog."

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)


@pytest.fixture
def page(browser, preview):
    """The page, which must load nothing from elsewhere and raise no error."""
    page, urls, errors = browser.new_page(), [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(preview)
    yield page
    page.close()
    assert all(url.startswith(f"{preview}/") for url in urls)
    assert not errors


def translate(page, text):
    page.locator("#source").fill(text)
    page.keyboard.press("Enter")


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label("Document").set_input_files(file)
    page.get_by_role("button", name="Translate the document").press("Enter")


def script(page, route, **answer):
    page.route(f"**/page/{route}", lambda request: request.fulfill(json=answer))


def test_it_shows_the_translation_alternatives_attention_and_quality(page, translator):
    translate(page, SENTENCE)
    ((best,),) = translator.n_best([SENTENCE], 1, details=True)
    target = page.get_by_label("Translation")
    expect(target).to_have_value(best.text)
    assert page.locator("th[scope=row]").all_text_contents() == best.details.tokens
    weights = page.locator("tbody td").evaluate_all("cells => cells.map(cell => +cell.title)")
    assert weights == pytest.approx([w for row in best.details.attention for w in row], abs=0.006)

    edited = "Die Katze hört den Mann."
    own, other = translator.score([SENTENCE] * 2, [best.text, edited])
    expect(page.locator("output")).to_have_text(f"{own.quality:.3f}")
    target.fill(edited)
    expect(page.locator("output")).to_have_text(f"{other.quality:.3f}")
    target.fill(" ")
    expect(page.get_by_text("There is nothing to judge")).to_be_visible()
    expect(page.locator("output")).to_be_hidden()

    buttons = page.locator("#alternatives button")
    expect(buttons.first).to_have_text(best.text)
    texts = buttons.all_text_contents()
    assert len(set(texts)) == len(texts) >= 5
    assert {sample.text for sample in translator.sample([SENTENCE], 10)[0]} <= set(texts)
    buttons.last.press("Enter")
    expect(target).to_have_value(texts[-1])
    expect(page.locator("output")).to_be_visible()


def test_on_a_phone_lines_stay_lines_and_the_map_keeps_its_labels(page, translator):
    page.set_viewport_size({"width": 320, "height": 560})
    lines = [f"{SENTENCE} " * 4 + "My cat hears you.", "", f"  {SENTENCE} My cat hears you."]
    page.locator("#source").fill(f"{lines[0]}\n")
    page.keyboard.press("Shift+Enter")
    page.keyboard.insert_text(lines[2])
    page.keyboard.press("Enter")
    first, last = translator.translate([lines[0], lines[2]])
    expect(page.get_by_label("Translation")).to_have_value(f"{first}\n\n{last}")
    assert page.locator("#alternatives button").first.inner_text() == f"{first}\n\n{last}"

    assert page.evaluate("document.documentElement.scrollWidth") == 320
    box = page.get_by_role("region", name="Attention")
    assert labels_after_scrolling(box) == {"column": "in view", "row": "in view"}


def test_it_names_the_languages_or_says_that_they_are_unknown(page, servable, monkeypatch):
    manifest = servable.translator.manifest
    for codes, sentence, direction in [
        (None, "This model does not record its languages.", "auto"),
        (("en", "ar"), "Translates English into Arabic.", "rtl"),
    ]:
        changed = manifest.model_copy(update={"languages": codes})
        monkeypatch.setattr(servable.translator, "manifest", changed)
        page.reload()
        expect(page.locator("header")).to_contain_text(sentence)
        expect(page.locator("#target")).to_have_attribute("dir", direction)
    expect(page.locator("#target")).to_have_attribute("lang", "ar")


def test_the_warnings_are_those_of_the_chosen_translation(page):
    own = {"text": "Hallo {name}", "origin": "", "warnings": ["The place of {name} is a guess."]}
    other = {"text": "Hi {name}", "origin": "", "warnings": []}
    script(page, "translate", translation=own["text"], warnings=own["warnings"], details=None)
    script(page, "alternatives", alternatives=[own, other], note="")
    script(page, "score", log_prob=-1, tokens=2, words=[], source_words=[], warnings=[])
    translate(page, "Hello {name}")
    target = page.get_by_label("Translation")
    expect(target).to_have_accessible_description(re.compile("is a guess"))
    page.get_by_role("button", name=other["text"]).press("Enter")
    expect(target).to_have_value(other["text"])
    expect(page.locator("#warnings")).to_be_empty()


def test_doubtful_words_are_underlined_where_they_stand_until_the_next_edit(page):
    def word(text, start, risk):
        return {"text": text, "start": start, "end": start + len(text), "risk": risk}

    script(page, "translate", translation="😀 Hallo <b>Welt", warnings=[], details=None)
    script(page, "alternatives", alternatives=[{"text": "x", "origin": "", "warnings": []}])
    words = [word("😀", 0, 0), word("Hallo", 2, 0.1), word("<b>Welt", 8, 0.9)]
    judged = {"words": words, "source_words": [word("dear", 6, 0.8)], "warnings": ["Check it."]}
    script(page, "score", log_prob=-1, tokens=2, **judged)
    translate(page, "Hello dear world")
    expect(page.locator("#underlines mark")).to_have_text(["<b>Welt"])
    assert page.locator("#underlines").text_content() == "😀 Hallo <b>Welt\n"
    assert page.locator("#underlines").bounding_box() == page.locator("#target").bounding_box()
    expect(page.locator("#marked-source mark")).to_have_text(["dear"])
    target = page.get_by_label("Translation")
    expect(target).to_have_accessible_description(re.compile("Doubtful: <b>Welt.*Check it"))

    script(page, "score", log_prob=-1, tokens=2, words=[], source_words=[], warnings=[])
    target.fill("Hallo, liebe Welt")
    expect(page.locator("#omissions")).to_be_hidden()
    expect(page.locator("#underlines mark")).to_have_count(0)
    expect(page.locator("#warnings")).to_be_empty()


def test_markup_from_the_user_or_the_model_stays_text(page):
    markup = "<img src=x onerror=alert(1)><b>bold"
    details = {"source_tokens": [markup], "tokens": [markup], "attention": [[1]]}
    alternative = {"text": markup, "origin": markup, "warnings": [markup]}
    script(page, "translate", translation=markup, warnings=[markup], details=details)
    script(page, "alternatives", alternatives=[alternative], note=markup)
    script(page, "score", error=markup)
    script(page, "document?*", name=markup, content="", translated=1, kept=0, notes=[markup])
    translate(page, markup)
    upload(page, f"{markup}.json", "{}")
    expect(page.get_by_text(markup)).to_have_count(10)
    expect(page.locator("img, b")).to_have_count(0)


def test_whatever_gives_no_result_is_explained(page):
    status = page.locator("#text-status")
    translate(page, "My cat hears you. " * 60)
    expect(page.get_by_text("is not shown for so long a text")).to_be_visible()
    translate(page, "a" * 2001)
    expect(status).to_contain_text("over 2,000 characters")
    expect(page.locator("#result")).to_be_hidden()
    translate(page, " \n\N{ZERO WIDTH SPACE} ")
    expect(status).to_contain_text("There is nothing to translate")

    no_tokens = {"source_tokens": [], "tokens": [], "attention": []}
    script(page, "translate", translation="42", warnings=[], details=no_tokens)
    translate(page, "42")
    expect(page.get_by_text("was copied")).to_be_visible()
    script(page, "translate", translation="", warnings=[], details=None)
    translate(page, SENTENCE)
    expect(status).to_contain_text("translation is empty")
    page.route("**/page/translate", lambda route: route.abort())
    translate(page, SENTENCE)
    expect(status).to_contain_text("does not answer")


def test_a_document_comes_back_translated_or_with_the_reason(page, translator, tmp_path):
    status = page.locator("#document-status")
    expect(page.locator("#formats")).to_contain_text("up to 2 MB")
    page.get_by_role("button", name="Translate the document").click()
    expect(status).to_contain_text("Choose a file first")

    upload(page, "menü & more.json", json.dumps({"pets": {"dog": SENTENCE}}))
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("link", name="Download menü & more.").press("Enter")
    translated = json.loads(download.value.path().read_bytes())
    assert translated == {"pets": {"dog": translator.translate([SENTENCE])[0]}}

    upload(page, "menu.json", '{\n"dog": ')
    expect(status).to_contain_text("Line 2 of menu.json")
    expect(page.get_by_role("link")).to_be_hidden()

    large = tmp_path / "large.json"
    large.write_text("{}".ljust(MAX_REQUEST_BYTES + 1))
    page.get_by_label("Document").set_input_files(large)
    page.get_by_role("button", name="Translate the document").click()
    expect(status).to_contain_text("large.json is over 2,000,000 bytes")


def test_translations_follow_the_examples_until_they_are_cleared(page, translator):
    examples = [(SENTENCE, "Du siehst den Hund."), ("You hear the cat.", "Du hörst die Katze.")]
    translate(page, SENTENCE)
    expect(page.get_by_label("Translation")).to_be_visible()
    page.get_by_text("Style", exact=True).click()
    page.get_by_label("Example sources").fill("\n\n".join(source for source, _ in examples))
    follow = page.get_by_role("button", name="Follow these examples")
    follow.click()
    expect(page.get_by_text("The sources have 2 lines, and the targets 0.")).to_be_visible()

    page.get_by_label("Example targets").fill("\n".join(target for _, target in examples))
    with page.expect_response("**/page/translate?style=*") as styled:
        follow.click()
    ((wanted,),) = translator.like(examples).n_best([SENTENCE], 1, details=True)
    log_probs = styled.value.json()["details"]["log_probs"]
    assert log_probs == pytest.approx(wanted.details.log_probs, abs=1e-4)
    expect(page.get_by_text("Style: like 2 examples")).to_be_visible()

    with page.expect_response("**/page/translate") as plain:
        page.get_by_role("button", name="Follow none").click()
    assert plain.value.json()["details"]["log_probs"] != pytest.approx(log_probs, abs=1e-4)
