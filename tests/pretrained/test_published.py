"""The published models themselves. Each test is skipped where its model cannot be downloaded."""

import pytest

import tf_introvnmt
from tf_introvnmt import UserError
from tf_introvnmt.pretrained.locating import locate_model
from tf_introvnmt.storage.manifest import Manifest

pytestmark = pytest.mark.slow


def downloaded(address):
    try:
        return locate_model(address, "en,de")
    except UserError as error:
        if str(error).startswith("Cannot get"):
            pytest.skip(str(error))
        raise


@pytest.mark.long
def test_t5_small_translates_as_it_does_in_transformers_and_writes_no_unknown_piece(eagerly):
    stage = downloaded("hf://google-t5/t5-small")
    assert Manifest.load(stage).origin.licence == "apache-2.0"
    sources = ["The house is wonderful.", "The doctors in Egypt made changes."]
    plain, with_umlauts = tf_introvnmt.load(stage).translate(sources, beam_size=1)
    assert plain == "Das Haus ist wunderbar."
    assert not any(mark in with_umlauts for mark in ("⁇", "<", " rzte", " gypten"))


@pytest.mark.long
def test_opus_mt_translates():
    stage = downloaded("hf://Helsinki-NLP/opus-mt-en-de")
    assert Manifest.load(stage).origin.licence == "cc-by-4.0"
    assert tf_introvnmt.load(stage).translate(["The house is small."]) == ["Das Haus ist klein."]
