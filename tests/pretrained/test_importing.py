"""What the import takes, what it refuses, and that a pretrained model goes wherever ours do."""

import json
import shutil

import h5py
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import tf_introvnmt
from tests.helpers import write_lines
from tf_introvnmt import UserError
from tf_introvnmt.cli.main import run
from tf_introvnmt.pretrained.locating import locate_for_corpus, locate_for_tuning, locate_model
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.manifest import Manifest, Origin

QUERY = "encoder.block.1.layer.0.SelfAttention.q.weight"


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def change_weights(folder, change):
    path = folder / "model.safetensors"
    weights = safetensors.numpy.load(path.read_bytes())
    change(weights)
    safetensors.numpy.save_file(weights, path)


def weights_of(folder):
    return load_arrays(locate_model(folder) / "best.npz")


def prefix_of(stage):
    return Manifest.load(stage).vocabulary.source_prefix


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop(QUERY), f"lacks the weight {QUERY}"),
        (lambda weights: weights.update(adapter=np.zeros(2)), "no place for adapter"),
        (lambda weights: weights.update({QUERY: np.zeros([2, 3])}), r"shape \(2, 3\)"),
        (lambda weights: weights.update({QUERY: weights[QUERY] * np.inf}), "not finite"),
        (
            lambda weights: weights.update(
                {"encoder.embed_tokens.weight": -weights["shared.weight"]}
            ),
            "embed_tokens.weight differ",
        ),
    ],
)
def test_weights_that_are_not_exactly_the_models_are_refused(change, message, copy_of):
    folder = copy_of("t5")
    change_weights(folder, change)
    with pytest.raises(UserError, match=message):
        locate_model(folder)


@pytest.mark.parametrize(
    ("layout", "changes", "message"),
    [
        ("t5", {"model_type": "bart"}, "architecture is bart. Give a T5 or a Marian"),
        ("t5", {"feed_forward_proj": "gated-mish"}, "activation is mish"),
        ("t5", {"d_model": "wide"}, "'d_model' has a wrong value"),
        ("t5", {"num_layers": 1}, "no place for encoder.block.1"),
        ("t5", {"num_layers": 10**9}, "lacks the weight encoder.block.2"),
        ("t5", {"tie_word_embeddings": False}, "lacks the weight lm_head.weight"),
        ("marian", {"decoder_start_token_id": 5000}, "the id 5000"),
        ("marian", {"encoder_attention_heads": 3}, "3 heads"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(layout, changes, message, copy_of):
    folder = copy_of(layout)
    change_json(folder / "config.json", **changes)
    with pytest.raises(UserError, match=message):
        locate_model(folder)


@pytest.mark.parametrize(
    ("layout", "file"),
    [
        *(("t5", file) for file in ("config.json", "spiece.model", "model.safetensors")),
        *(("marian-keras", file) for file in ("vocab.json", "target.spm", "tf_model.h5")),
    ],
)
def test_a_file_that_is_cut_short_or_missing_is_named(layout, file, copy_of):
    path = copy_of(layout) / file
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(UserError, match=f"its {file} .* Download or save the model again"):
        locate_model(path.parent)
    if file != "config.json":
        path.unlink()
        with pytest.raises(UserError, match=f"has no .*{file}"):
            locate_model(path.parent)


def test_a_pickle_is_never_read(copy_of):
    folder = copy_of("marian")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"pytorch_model\.bin is never read.*save_pretrained"):
        locate_model(folder)


def test_keras_weights_may_not_be_read_from_another_file(copy_of):
    folder = copy_of("marian-keras")
    with h5py.File(folder / "tf_model.h5", "a") as file:
        file.create_dataset("more", [4], "f4", external=[(str(folder / "vocab.json"), 0, 16)])
    with pytest.raises(UserError, match="points into another file"):
        locate_model(folder)


def test_shards_in_bfloat16_give_the_weights_of_one_file(copy_of):
    folder = copy_of("t5")
    whole = weights_of(folder)
    stored = list(safetensors.numpy.load((folder / "model.safetensors").read_bytes()).items())
    (folder / "model.safetensors").unlink()
    for number in 1, 2:
        shard = {name: array.astype(ml_dtypes.bfloat16) for name, array in stored[number - 1 :: 2]}
        safetensors.numpy.save_file(shard, folder / f"model-0000{number}-of-00002.safetensors")
    for name, weight in weights_of(folder).items():
        np.testing.assert_allclose(weight, whole[name], rtol=2**-8)


def test_a_folder_is_imported_once_and_again_when_it_changes(copy_of):
    folder = copy_of("t5")
    first = locate_model(folder)
    assert locate_model(folder) == first
    change_weights(folder, lambda weights: weights.update({QUERY: 2 * weights[QUERY]}))
    name = "model/inferer/encoder/self_attention_1/query/kernel"
    np.testing.assert_allclose(weights_of(folder)[name], 2 * load_arrays(first / "best.npz")[name])


@pytest.mark.parametrize(
    ("layout", "langs", "prefix"),
    [
        ("t5", None, "translate English to German: "),
        ("t5", "en,fr", "translate English to French: "),
        ("t5", ("en-GB", "Romanian"), "translate English to Romanian: "),
        ("marian", "eng,deu", ""),
        ("marian-tc-big", None, ">>deu<<"),
        ("marian-tc-big", "en,nl", ">>nld<<"),
    ],
)
def test_langs_chooses_the_direction(layout, langs, prefix, checkpoints):
    assert prefix_of(locate_model(checkpoints / layout, langs)) == prefix


@pytest.mark.parametrize(
    ("layout", "langs", "message"),
    [
        ("t5", "de,en", "en,de; en,fr; en,ro.*teach it this one"),
        (
            "t5",
            "en,ja",
            r"en,de; en,fr; en,ro\. Give one of those with --langs, or another model\.",
        ),
        ("marian", "de,en", "Its directions are: en,de"),
        ("marian-tc-big", "en,fr", "en,deu; en,nld"),
    ],
)
def test_a_direction_that_the_model_lacks_is_refused(layout, langs, message, checkpoints):
    with pytest.raises(UserError, match=message):
        locate_model(checkpoints / layout, langs)


def test_t5_can_be_tuned_on_the_way_back_but_not_on_a_language_that_it_never_saw(checkpoints):
    stage = locate_for_tuning(checkpoints / "t5", ("de", "en"))
    assert prefix_of(stage) == "translate German to English: "
    with pytest.raises(UserError, match="cannot translate en,ja"):
        locate_for_tuning(checkpoints / "t5", ("en", "ja"))


def test_a_corpus_gives_the_direction_unless_its_langs_are_mere_headings(checkpoints):
    folder = checkpoints / "marian-tc-big"
    for headings in ("src", "tgt"), ("first", "second"), ("en", "Target"):
        assert prefix_of(locate_for_corpus(folder, headings).folder) == ">>deu<<"
    with pytest.raises(UserError, match="cannot translate en,pob"):
        locate_for_corpus(folder, ("en", "pob"))


def test_a_marian_model_for_a_group_of_languages_takes_any_source(copy_of):
    folder = copy_of("marian")
    change_json(folder / "tokenizer_config.json", source_lang="mul")
    assert Manifest.load(locate_model(folder, "fi,de")).languages == ("fi", "de")


def test_a_model_of_ours_refuses_another_direction(checkpoints, tmp_path):
    stage = shutil.copytree(locate_model(checkpoints / "marian"), tmp_path / "stage")
    assert locate_model(stage, "English,de-AT") == stage
    with pytest.raises(UserError, match="translates en,de, and not de,en"):
        tf_introvnmt.load(stage, langs="de,en")


@pytest.mark.slow
def test_a_symbol_that_the_vocabulary_lacks_is_kept(checkpoints):
    translator = tf_introvnmt.load(checkpoints / "t5", langs="en,de")
    assert "≤" in translator.translate(["the dog ≤ a cat"], beam_size=1)[0]


def test_the_origin_of_a_local_model_has_its_licence_and_not_its_path(checkpoints):
    origin = Manifest.load(locate_model(checkpoints / "flan")).origin
    assert origin == Origin(name="flan", revision=None, licence="mit")


@pytest.mark.slow
@pytest.mark.long
def test_the_commands_take_a_pretrained_model_in_the_direction_of_their_corpus(
    checkpoints, tmp_path, capsys
):
    model = f"--model={checkpoints / 'marian-tc-big'}"
    source = write_lines(tmp_path / "text.en", ["the dog sees a cat."])
    german, dutch = (write_lines(tmp_path / name, ["ein Hund"]) for name in ("text.de", "text.nl"))
    scores = []
    for target in german, dutch:
        assert run(["score", model, f"--source={source}", f"--target={target}"]) == 0
        scores.append(capsys.readouterr().out)
    assert scores[0] != scores[1]

    assert run(["translate", model, "--langs=en,nl", f"--input={source}"]) == 0
    translation = capsys.readouterr().out
    assert translation.strip()
    assert not any(mark in translation for mark in ("⁇", "<unk>", "<pad>", ">>"))
    assert run(["evaluate", model, "--langs=en,fr", f"--source={source}", f"--target={dutch}"]) == 1
    assert "cannot translate en,fr" in capsys.readouterr().err
