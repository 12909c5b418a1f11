"""Writes tests/stored/pretrained.zip: tiny random models in each layout, and their logits.

Run it in the environment of transformers.txt. Then run it with --keras where transformers 4 and
TensorFlow are installed, to add the one model whose weights are a tf_model.h5.
"""

import argparse
import io
import json
import random
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import transformers

ARCHIVE = Path(__file__).parents[2] / "tests/stored/pretrained.zip"
WORDS = {
    "en": "the a dog cat sees finds big small house 2 m translate English to German French : .",
    "de": "der ein Hund Katze sieht findet große kleine Haus schön Bär O A sterreich 2 m .",
}
# The last is long enough to reach the furthest bucket of relative positions.
PAIRS = (
    ("the dog sees a cat.", "der Hund sieht ein Katze."),
    ("a big house", "ein große Haus"),
    ("the cat finds a small dog " * 5 + "2 m.", "der Bär findet ein kleine Hund " * 5 + "2 m."),
)

T5_SIZES = {"d_model": 16, "d_ff": 24, "num_layers": 2, "decoder_start_token_id": 0}
T5_LAYOUTS: dict[str, dict[str, Any]] = {
    "t5": {"d_kv": 8, "num_heads": 2},
    "flan": {
        **{"d_kv": 4, "num_heads": 3, "num_decoder_layers": 1, "feed_forward_proj": "gated-gelu"},
        **{"relative_attention_num_buckets": 8, "relative_attention_max_distance": 16},
        "tie_word_embeddings": False,
    },
}
MARIAN_SIZES = {
    **{"d_model": 16, "encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 24},
    **{"decoder_layers": 2, "decoder_attention_heads": 2, "decoder_ffn_dim": 24},
    **{"activation_function": "swish", "scale_embedding": True, "max_position_embeddings": 128},
}
MARIAN_LAYOUTS: dict[str, dict[str, Any]] = {
    "marian": {},
    "marian-tc-big": {"activation_function": "relu"},
    "marian-separate": {
        **{"decoder_layers": 1, "decoder_attention_heads": 4, "decoder_ffn_dim": 8},
        **{"activation_function": "gelu", "scale_embedding": False},
        "share_encoder_decoder_embeddings": False,
    },
}


def learn_sentencepiece(path: Path, languages: list[str], **ids: Any) -> list[str]:
    """Writes a model that, like T5's, lacks some letters and folds ² into 2. Gives its pieces."""
    choices = random.Random(1)
    words = [word for language in languages for word in WORDS[language].split()]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(" ".join(choices.choices(words, k=6)) for _ in range(300)),
        model_writer=model,
        vocab_size=70,
        hard_vocab_limit=False,
        normalizer=sentencepiece.SentencePieceNormalizer(
            norm_map=[("²", "2")],
            add_dummy_prefix=True,
            escape_whitespaces=True,
            remove_extra_whitespaces=True,
        ),
        minloglevel=2,
        **ids,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(number) for number in range(len(processor))]


def write_t5(folder: Path) -> None:
    spiece = folder / "spiece.model"
    pieces = learn_sentencepiece(spiece, ["en", "de"], pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    sentinels = 4
    config = transformers.T5Config(
        vocab_size=len(pieces) + sentinels, **T5_SIZES, **T5_LAYOUTS[folder.name]
    )
    model = transformers.T5ForConditionalGeneration(config)
    if folder.name == "flan":
        model.lm_head.weight = type(model.lm_head.weight)(model.lm_head.weight.clone())
    encode = sentencepiece.SentencePieceProcessor(model_file=str(spiece)).encode
    prefix = "translate English to German: "
    pairs = [([*encode(prefix + source), 1], [*encode(target), 1]) for source, target in PAIRS]
    ids = {piece: number for number, piece in enumerate(pieces)}
    save_with_logits(model, folder, pairs, ids, ids)


def write_marian_tokenizer(folder: Path) -> tuple[Any, dict[str, int], dict[str, int]]:
    """Gives the tokenizer, and the ids of its source's and its target's pieces."""
    source = learn_sentencepiece(folder / "source.spm", ["en"])[3:]
    target = learn_sentencepiece(folder / "target.spm", ["de"])[3:]
    is_separate = folder.name == "marian-separate"
    source_pieces = ["</s>", "<unk>", *(source if is_separate else sorted({*source, *target}))]
    if folder.name == "marian-tc-big":  # in which the reserved pieces stand among the others
        source_pieces = sorted([*source_pieces, ">>deu<<", ">>nld<<"])
    target_pieces = ["</s>", "<unk>", *target] if is_separate else source_pieces
    source_ids, target_ids = (
        {piece: number for number, piece in enumerate([*pieces, "<pad>"])}
        for pieces in (source_pieces, target_pieces)
    )
    (folder / "vocab.json").write_text(json.dumps(source_ids))
    if is_separate:
        (folder / "target_vocab.json").write_text(json.dumps(target_ids))
    tokenizer = transformers.MarianTokenizer(
        *(str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")),
        target_vocab_file=str(folder / "target_vocab.json") if is_separate else None,
        source_lang="en",
        target_lang="de",
        separate_vocabs=is_separate,
    )
    tokenizer.save_pretrained(folder)
    return tokenizer, source_ids, target_ids


def write_marian(folder: Path) -> None:
    tokenizer, source_ids, target_ids = write_marian_tokenizer(folder)
    config = transformers.MarianConfig(
        vocab_size=len(source_ids),
        decoder_vocab_size=len(target_ids),
        pad_token_id=min(source_ids["<pad>"], target_ids["<pad>"]),
        decoder_start_token_id=target_ids["<pad>"],
        eos_token_id=target_ids["</s>"],
        forced_eos_token_id=target_ids["</s>"],
        **MARIAN_SIZES | MARIAN_LAYOUTS[folder.name],
    )
    prefix = ">>deu<< " if ">>deu<<" in source_ids else ""
    encoded = [tokenizer(prefix + source, text_target=target) for source, target in PAIRS]
    pairs = [(each.input_ids, each.labels) for each in encoded]
    save_with_logits(transformers.MarianMTModel(config), folder, pairs, source_ids, target_ids)


def save_with_logits(
    model: Any,
    folder: Path,
    pairs: list[tuple[list[int], list[int]]],
    source_ids: dict[str, int],
    target_ids: dict[str, int],
) -> None:
    """Makes every weight random, biases and scales too, so that none can be left out unseen."""
    import torch

    torch.manual_seed(1)
    is_half = folder.name == "marian-tc-big"
    weights = dict(model.named_parameters()) | dict(model.named_buffers())
    with torch.no_grad():
        for name, weight in weights.items():
            if "embed_positions" not in name:
                weight.add_(0.2 * torch.randn_like(weight))
                weight.copy_(weight.half() if is_half else weight)
        model.eval()
        logits = [
            model(input_ids=torch.tensor([source]), labels=torch.tensor([target])).logits[0].numpy()
            for source, target in pairs
        ]
    (model.half() if is_half else model).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: mit\n---\nRandom weights, for tests.\n")
    expected = {"text": PAIRS, "ids": pairs, "source_ids": source_ids, "target_ids": target_ids}
    (folder / "expected.json").write_text(json.dumps(expected))
    np.savez(folder / "logits.npz", *logits)


def add_keras_copy(root: Path) -> None:
    """The model `marian` as TFMarianMTModel saves it. Its logits are the same."""
    folder = root / "marian-keras"
    shutil.copytree(root / "marian", folder, ignore=shutil.ignore_patterns("*.safetensors"))
    model = transformers.TFMarianMTModel.from_pretrained(root / "marian")
    model.save_pretrained(folder, safe_serialization=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keras", action="store_true", help="Add the model with a tf_model.h5.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if options.keras:
            shutil.unpack_archive(ARCHIVE, root)
            add_keras_copy(root)
        else:
            for name in *T5_LAYOUTS, *MARIAN_LAYOUTS:
                transformers.set_seed(1)
                (root / name).mkdir()
                (write_t5 if name in T5_LAYOUTS else write_marian)(root / name)
        shutil.make_archive(str(ARCHIVE.with_suffix("")), "zip", root)


if __name__ == "__main__":
    main()
