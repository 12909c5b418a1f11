"""How the page and the report learn and name a model's languages."""

import json

import pytest

from tf_introvnmt.serving.preview.languages import describe_languages
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.recorded_languages import with_recorded_languages


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("deu", ("German", "de", "ltr")),
        ("pt_BR", ("Portuguese (Brazil)", "pt-BR", "ltr")),
        ("German (Austria)", ("German", "de", "ltr")),
        ("ar", ("Arabic", "ar", "rtl")),
        ("grc", ("Ancient Greek", "grc", "auto")),
        ("qqq", ("qqq", "", "auto")),
    ],
)
def test_a_code_gives_a_name_a_tag_and_a_direction(code, wanted):
    assert describe_languages(("en", code))["target"] == wanted


def test_the_manifest_counts_first_then_the_card_and_then_the_run(stored_run, tmp_path):
    stage = stored_run / "introvnmt"
    older = Manifest.load(stage)
    newer = older.model_copy(update={"languages": ("fr", "it")})
    assert with_recorded_languages(newer, stage).languages == ("fr", "it")
    assert with_recorded_languages(older, stage).languages == ("en", "de")

    card = tmp_path / "assets.extra/card.json"
    card.parent.mkdir()
    card.write_text(json.dumps({"languages": {"source": "cs", "target": "uk"}}))
    assert with_recorded_languages(older, tmp_path).languages == ("cs", "uk")
    for useless in '{"languages": {"source": "src", "target": null}}', "[]", "{":
        card.write_text(useless)
        assert with_recorded_languages(older, tmp_path).languages is None
