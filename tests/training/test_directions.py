"""`training.both_directions`, from the ids that are trained on to each way of choosing one."""

import json

import numpy as np
import pytest

import tf_introvnmt
from tests.helpers import write_lines
from tf_introvnmt import load_config
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.pretrained.locating import check_corpus_direction, locate_for_corpus
from tf_introvnmt.storage.manifest import Manifest, VocabularyDetails
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.text.vocabulary import BOS, Vocabularies, Vocabulary
from tf_introvnmt.training.directions import with_directions
from tf_introvnmt.training.resolution import resolve_config

pytestmark = pytest.mark.slow

ENGLISH = "The dog sees the cat."
GERMAN = "Der Hund sieht die Katze."
BOTH = {"training.both_directions": True}


@pytest.fixture
def stage(judged_run):
    return judged_run / "vnmt"


@pytest.fixture
def vocabularies(stage):
    return load_vocabularies(stage, Manifest.load(stage))


def test_each_pair_is_trained_on_both_ways_and_the_way_back_is_marked(vocabularies):
    corpus = Corpus([ENGLISH], [GERMAN])
    source, target = encode_corpus(corpus, vocabularies, load_config("demo").text)
    english, german = ([*ids, 3] for ids in vocabularies.source.encode([ENGLISH, GERMAN]))
    assert source.ids.tolist() == [*english, BOS, *german]
    assert target.ids.tolist() == [*german, *english]


def test_a_synthetic_source_is_never_a_target(vocabularies):
    real, whole = Corpus([ENGLISH], [GERMAN]), Corpus([ENGLISH, "A dog."], [GERMAN, "Ein Hund."])
    _, target = encode_corpus(whole, vocabularies, load_config("demo").text, reversible=real)
    rows = target.padded(np.arange(len(target.lengths())))
    assert list(map(vocabularies.target.decode, rows)) == [GERMAN, "Ein Hund.", ENGLISH]


def test_t5_is_told_the_way_back_in_words(vocabularies):
    model = vocabularies.source.model
    t5 = Vocabularies(Vocabulary(model, prefix="translate English to German: "), Vocabulary(model))
    both = with_directions(t5, load_config("demo", BOTH))
    assert both.reversed().source.prefix == "translate German to English: "
    assert both.reversed().reversed() == both
    assert with_directions(both, load_config("demo")) == t5


def test_a_model_that_kept_only_its_second_direction_gets_another_prefix_back(vocabularies):
    one_way = with_directions(vocabularies.reversed(), load_config("demo"))
    both = with_directions(one_way, load_config("demo", BOTH))
    assert (both.source.prefix_ids, both.reversed().source.prefix_ids) == ([BOS], [])


def test_the_reversed_manifest_describes_the_reversed_model(stage, vocabularies):
    manifest = Manifest.load(stage)
    reverse = manifest.reversed()
    assert reverse.languages == ("de", "en")
    assert reverse.vocabulary == VocabularyDetails.of(vocabularies.reversed())
    assert reverse.text.source == manifest.text.target != manifest.text.source
    assert reverse.reversed() == manifest


def test_langs_choose_the_direction_of_a_corpus_and_of_a_held_out_set(stage):
    for langs in None, ("src", "tgt"), ("en", "hypothesis"):
        assert locate_for_corpus(stage, langs).manifest().languages == ("en", "de")
    for langs in ("German", "en-GB"), ("de", "hypothesis"), ("source", "en"):
        assert locate_for_corpus(stage, langs).manifest().languages == ("de", "en")
    variants = Manifest.load(stage).model_copy(update={"languages": ("pt-PT", "pt-BR")})
    assert variants.is_reverse(("pt-BR", "pt"))
    assert not variants.is_reverse(("pt", "pt-BR"))
    assert held_out_set(stage, "dev", ("de", "en")).sources == demo_splits().dev.targets
    with pytest.raises(UserError, match="translates en,de and de,en, and not en,fr"):
        tf_introvnmt.load(stage, "en,fr")


def test_a_corpus_in_other_languages_is_not_scored_in_silence(run_copy, capsys):
    stage = run_copy / "vnmt"
    Manifest.load(stage).model_copy(update={"languages": ("en", "de")}).save(stage)
    model = locate_for_corpus(stage, None)
    for harmless in ("en-GB", "German"), ("src", "tgt"):
        check_corpus_direction("M", model, harmless)
    assert not capsys.readouterr().err
    check_corpus_direction("M", model, ("en", "fr"))
    assert "M translates en,de, and --langs is en,fr" in capsys.readouterr().err
    with pytest.raises(UserError, match="in the model's order"):
        check_corpus_direction("M", model, ("de", "en"))


def test_tuning_keeps_both_directions_unless_it_is_told_not_to(stage):
    for settings, is_kept in ({}, True), ({"training.both_directions": False}, False):
        config = load_config("demo", {"init_from": str(stage), **settings})
        assert resolve_config(config, stage).training.both_directions == is_kept


def test_what_cannot_have_both_directions_is_refused(tmp_path, translator):
    with pytest.raises(UserError, match="both_directions needs one vocabulary"):
        load_config("demo", {**BOTH, "text.target_vocab_size": 500})
    corpus = write_lines(tmp_path / "pairs.tsv", [f"{ENGLISH}\t{GERMAN}"] * 30)
    with pytest.raises(UserError, match="--langs=en,de"):
        tf_introvnmt.train(load_config("demo", {**BOTH, "data.corpus": corpus}), tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(UserError, match="translates one way"):
        translator.reversed()


def test_translate_takes_the_direction_of_langs(judged_run, tmp_path, capsys):
    text = write_lines(tmp_path / "in.de", [GERMAN])
    assert run(["translate", f"--model={judged_run}", "--langs=de,en", f"--input={text}"]) == 0
    assert capsys.readouterr().out == f"{ENGLISH}\n"


@pytest.mark.long
def test_an_export_serves_both_directions_and_judges_as_its_run_does(judged_run, judged, tmp_path):
    export = tf_introvnmt.export(judged_run, tmp_path, langs="de,en")
    card = json.loads((export / "assets.extra/card.json").read_bytes())
    assert card["languages"] == {"source": "de", "target": "en"}

    loaded = tf_introvnmt.load(export)
    signatures = loaded._graph.signatures
    assert set(signatures) == set(card["signatures"])
    assert signatures["serving_default"](text=[GERMAN])["translation"] == [ENGLISH]
    assert signatures["reverse_serving_default"](text=[ENGLISH])["translation"] == [GERMAN]
    assert loaded.reversed().reversed().translate([GERMAN]) == [ENGLISH]

    wrong = GERMAN.replace("Katze", "Frau")
    (wanted,) = judged.score([ENGLISH], [wrong])
    found = signatures["reverse_score"](source=[ENGLISH], target=[wrong])
    assert float(found["quality"][0]) == pytest.approx(wanted.quality, abs=1e-4)
    risks = [word["risk"] for word in json.loads(found["words"].numpy()[0])]
    assert risks == pytest.approx([word.risk for word in wanted.words], abs=1e-3)
