"""Has transformers translate sentences, for `compare.py` to compare with.

It runs in an environment of its own, made from transformers.txt, and imports nothing of ours.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

BATCH_SIZE = 32
ROWS_WITH_LOGITS = 24


def translate(model: Any, tokenizer: Any, sources: list[str], **options: Any) -> list[list[int]]:
    """The ids written for each source, without the one that starts the decoder."""
    order = sorted(range(len(sources)), key=lambda row: len(sources[row]))
    written = {}
    for first in range(0, len(order), BATCH_SIZE):
        rows = order[first : first + BATCH_SIZE]
        inputs = tokenizer([sources[row] for row in rows], padding=True, return_tensors="pt")
        limit = 3 * inputs.input_ids.shape[1] + 10
        outputs = model.generate(**inputs, max_new_tokens=limit, do_sample=False, **options)
        for row, ids in zip(rows, outputs[:, 1:].tolist(), strict=True):
            ends = tokenizer.eos_token_id in ids
            written[row] = ids[: ids.index(tokenizer.eos_token_id) + 1] if ends else ids
    return [written[row] for row in range(len(sources))]


def logits_of(model: Any, source: list[int], target: list[int]) -> np.ndarray:
    """[T, V], with the `target` given."""
    with torch.no_grad():
        outputs = model(input_ids=torch.tensor([source]), labels=torch.tensor([target]))
    return np.asarray(outputs.logits[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="ORG/NAME, or a folder.")
    parser.add_argument("--prefix", default="translate English to German: ")
    parser.add_argument("--input", type=Path, required=True, help="A sentence per line.")
    parser.add_argument("--beam_size", type=int, default=1)
    parser.add_argument("--output", type=Path, required=True, help="A new folder.")
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(options.model).eval()
    sentences = options.input.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    sources = [options.prefix + sentence for sentence in sentences]
    search = {"num_beams": options.beam_size, "early_stopping": options.beam_size > 1}
    written = translate(model, tokenizer, sources, **search)
    source_ids = tokenizer(sources).input_ids

    options.output.mkdir(parents=True)
    rows = [
        {
            "source": sentence,
            "source_pieces": tokenizer.convert_ids_to_tokens(source),
            "pieces": tokenizer.convert_ids_to_tokens(target),
            "translation": tokenizer.decode(target, skip_special_tokens=True),
        }
        for sentence, source, target in zip(sentences, source_ids, written, strict=True)
    ]
    found = {"version": transformers.__version__, "ids": tokenizer.get_vocab(), "rows": rows}
    (options.output / "rows.json").write_text(json.dumps(found))
    pairs = list(zip(source_ids, written, strict=True))[:ROWS_WITH_LOGITS]
    np.savez(options.output / "logits.npz", *(logits_of(model, *pair) for pair in pairs))


if __name__ == "__main__":
    main()
