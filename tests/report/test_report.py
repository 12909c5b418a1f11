"""The report of the stored run, in headless Chromium."""

import pytest
import tensorflow as tf

from tests.conftest import unpack_stored_run
from tests.helpers import write_lines
from tests.serving.attention_maps import labels_after_scrolling
from tf_introvnmt import api, load
from tf_introvnmt.cli.main import run
from tf_introvnmt.console import recording
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.report.findings import Scope, examine
from tf_introvnmt.report.page import check_corpus
from tf_introvnmt.storage.manifest import Manifest

MARKUP = '</td><img src=x onerror="document.title=1"><script>document.title=1</script> {{ 7 * 7 }}'
DEV = demo_splits().dev
SOURCES = [*DEV.sources[:5], MARKUP, "", DEV.sources[5]]
# The fifth reference is wrong, or the beam's output would have no mistake to be charted.
TARGETS = [*DEV.targets[:4], DEV.targets[6], MARKUP, "", ""]


def write_curves(folder, steps, names, value=1.0):
    writer = tf.summary.create_file_writer(str(folder))
    with writer.as_default():
        for step in steps:
            for name in names:
                tf.summary.scalar(name, value / step, step)
    writer.close()


@pytest.fixture(scope="module")
def page(browser, translator, translator_without_z, tmp_path_factory):
    """The page, which must load nothing but itself and raise no error."""
    scratch = tmp_path_factory.mktemp("report")
    folder = unpack_stored_run(scratch).rename(scratch / "<b>run")
    write_curves(folder / "rnnsearch", [1, 2], ["dev/bleu"])
    write_curves(folder / "introvnmt", [1, 2], ["dev/bleu", "kl/E_real", "kl/E_x", "dev/auc_beam"])
    x, y = write_lines(scratch / "<i>.en", SOURCES), write_lines(scratch / "de", TARGETS)
    traced = {"rnnsearch": translator_without_z, "introvnmt": translator}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "load", lambda stage, _: traced.get(stage.name) or load(stage))
        assert run(["report", f"--run_dir={folder}", f"--source={x}", f"--target={y}"]) == 0
    page, urls, errors = browser.new_page(), [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((folder / "report.html").as_uri())
    yield page
    page.close()
    assert (len(urls), errors) == (1, [])


@pytest.mark.slow
def test_it_has_each_stage_s_score_and_translations(page, translator):
    assert page.locator("#scores tbody th").all_inner_texts() == ["rnnsearch", "vnmt", "introvnmt"]
    translations = translator.translate(SOURCES)
    score = bleu(translations, [[target] for target in TARGETS], translator.manifest.bleu)
    assert f"{score:.2f} ± " in page.locator("#scores tr").last.inner_text()
    source, reference, *_, last = (
        page.locator("#examples tbody").first.locator("td").all_inner_texts()
    )
    row = SOURCES.index(source)
    assert (reference, last) == (TARGETS[row], translations[row])
    assert page.locator("#final").inner_text() == "This run is not finished."
    assert "6 sentences, with a beam" in page.inner_text("body")
    assert "1 more has a blank reference" in page.inner_text("body")


@pytest.mark.slow
def test_every_chart_and_map_is_drawn(page):
    titles = [title.partition(":")[0] for title in page.locator("figcaption").all_inner_texts()]
    assert titles[:3] == ["Greedy dev BLEU", "KL in training, nats per sentence", "AUC on dev"]
    assert titles[3:] == ["Beam output", "Samples", "Misaligned"]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    cells = page.locator("#attention tr").nth(1).locator("td")
    weights = cells.evaluate_all("all => all.map(td => +td.style.getPropertyValue('--weight'))")
    assert sum(weights) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
def test_the_least_trusted_come_first_and_text_stays_text(page):
    heads = page.locator("#doubts tr:nth-child(3) th").all_inner_texts()
    assert len(heads) == 6
    assert heads == sorted(heads)
    assert MARKUP in page.locator("#doubts td").all_inner_texts()
    assert page.title() == "<b>run: introvnmt"
    assert "<i>.en" in page.inner_text("body")
    assert page.locator("script, td img, i, h1 b").count() == 0


@pytest.mark.slow
def test_it_names_the_languages_that_an_older_run_recorded(page, stored_run):
    assert Manifest.load(stored_run / "introvnmt").languages is None
    assert page.locator("#languages").inner_text() == "Translates English into German."
    cells = page.locator("#doubts tbody").first.locator("td")
    assert cells.evaluate_all("all => all.map(td => td.lang)") == ["en", "de", "de"]


@pytest.mark.slow
def test_in_a_small_window_only_a_map_scrolls_and_its_labels_stay(page):
    page.set_viewport_size({"width": 320, "height": 120})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.locator("#doubts td").first.bounding_box()["width"] > 250
    box = page.get_by_role("region", name="Attention map").last
    box.evaluate("box => box.style.width = '100px'")  # for the demo's short sentences
    assert labels_after_scrolling(box) == {"column": "in view", "row": "in view"}


@pytest.mark.slow
def test_what_is_amiss_with_the_corpus_is_said(stored_run, translator):
    swapped = Corpus(DEV.targets[:20], ["", *DEV.sources[1:20]])
    with recording() as notes:
        check_corpus(stored_run, translator, swapped, "news.en")
    blank, warning = notes
    assert "In news.en, 1 of 20 sentences has a blank reference" in blank
    assert "news.en seem to be swapped" in warning


@pytest.mark.slow
def test_a_narrower_scope_leaves_out_stages_and_kls_but_not_the_judge(stored_run, translator):
    stages = [stored_run / name for name in ("rnnsearch", "vnmt", "introvnmt")]
    scope = Scope(sentences=6, unscored_stages=["rnnsearch", "vnmt"], has_kls=False)
    found = examine(stages, translator, DEV, scope)
    assert (found.sentences, list(found.scores), found.verdicts) == (6, ["introvnmt"], {})
    assert len(found.doubts) == 6


def test_curves_keep_a_step_s_last_value_and_survive_a_torn_record(tmp_path):
    write_curves(tmp_path, [1, 2, 4], ["loss"])
    (first,) = tmp_path.iterdir()
    first.write_bytes(first.read_bytes()[:-3])
    write_curves(tmp_path, [2, 8], ["loss"], value=4.0)
    assert read_curves(tmp_path) == {"loss": {1: 1, 2: 2, 8: 0.5}}
