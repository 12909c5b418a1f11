"""The preview's page, in headless Chromium."""

import pytest
from playwright.sync_api import expect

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
    page.get_by_label("Sentence").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("form")).to_have_attribute("aria-busy", "false")


def test_it_shows_the_translation_alternatives_attention_and_quality(page, translator):
    translate(page, SENTENCE)
    ((best,),) = translator.n_best([SENTENCE], 1, details=True)
    expect(page.get_by_label("Translation")).to_have_value(best.text)
    samples = {sample.text for sample in translator.sample([SENTENCE], 10)[0]}
    assert set(page.locator("#samples button").all_text_contents()) == samples
    assert page.locator("th[scope=row]").all_text_contents() == best.details.tokens
    weights = page.locator("td").evaluate_all("cells => cells.map(cell => +cell.title)")
    assert weights == pytest.approx([w for row in best.details.attention for w in row], abs=0.006)

    edited = "Die Katze hört den Mann."
    own, other = translator.score([SENTENCE] * 2, [best.text, edited])
    expect(page.locator("output")).to_have_text(f"{own.quality:.3f}")
    page.get_by_label("Translation").fill(edited)
    expect(page.locator("output")).to_have_text(f"{other.quality:.3f}")
    page.locator("#samples button").first.click()
    assert page.get_by_label("Translation").input_value() in samples


def test_markup_from_the_user_or_the_model_stays_text(page):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    details = {"source_tokens": [markup], "tokens": [markup], "attention": [[1]]}
    answer = {"system": markup, "translation": markup, "samples": [[markup, 1]], "details": details}
    page.route("**/page/translate", lambda route: route.fulfill(json=answer))
    page.route("**/page/score", lambda route: route.fulfill(json={"error": markup}))
    translate(page, markup)
    expect(page.get_by_text(markup)).to_have_count(5)
    expect(page.locator("img, b")).to_have_count(0)


def test_a_long_line_a_refusal_and_a_dead_server_are_each_explained(page):
    translate(page, "My cat hears you. " * 60)
    expect(page.get_by_text("is not shown for so long a text")).to_be_visible()
    translate(page, "a" * 2001)
    expect(page.get_by_role("alert")).to_contain_text("over 2,000 characters")
    expect(page.locator("main")).to_be_hidden()
    page.route("**/page/translate", lambda route: route.abort())
    translate(page, SENTENCE)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
