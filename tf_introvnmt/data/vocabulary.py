"""Learning SentencePiece vocabularies."""

import io
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sentencepiece

from tf_introvnmt.config import TargetUnit, TextConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.cache import cached
from tf_introvnmt.data.corpus import Pairs
from tf_introvnmt.data.pieces import BOS, EOS, FIRST_TEXT_ID, PAD, UNK
from tf_introvnmt.data.selection import clean_line
from tf_introvnmt.errors import UserError

MAX_SENTENCES = 1_000_000  # for one vocabulary; enough to see even its rarest pieces often
LARGE = 200_000  # pairs, from which on learning takes long enough to be announced
MAX_SENTENCE_BYTES = 16_384
MODEL_TYPES: dict[TargetUnit, str] = {"subwords": "bpe", "characters": "char"}


class Vocabularies(NamedTuple):
    """Serialized SentencePiece models. They are equal if the vocabulary is joint."""

    source: bytes
    target: bytes

    def sizes(self) -> tuple[int, int]:
        return len(pieces_of(self.source)), len(pieces_of(self.target))


def pieces_of(model: bytes) -> list[str]:
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return list(processor.id_to_piece(list(range(len(processor)))))


def learn_vocabularies(corpus: Pairs, config: TextConfig) -> Vocabularies:
    """Learns from the text as `clean_line` leaves it, as all text at inference will be."""
    sizes, unit = (config.vocab_size, config.target_vocab_size), config.target_unit

    def build(folder: Path) -> None:
        sources, targets = _sample(corpus, MAX_SENTENCES // 2 if config.is_joint else MAX_SENTENCES)
        if len(corpus) > LARGE:
            note(f"Learning the vocabulary from {len(sources):,} pairs.")
        if config.is_joint:
            source = target = _learn(sources + targets, sizes[0], "text.vocab_size")
        else:
            source = _learn(sources, sizes[0], "text.vocab_size")
            target = _learn(targets, sizes[1] or sizes[0], "text.target_vocab_size", unit)
        for name, model in zip(Vocabularies._fields, (source, target), strict=True):
            (folder / name).write_bytes(model)

    inputs = corpus.fingerprint(), sizes, unit, sentencepiece.__version__
    folder = cached("vocabulary", inputs, build)
    learned = Vocabularies(*((folder / name).read_bytes() for name in Vocabularies._fields))
    wanted = {"vocab_size": sizes[0], "target_vocab_size": unit == "subwords" and sizes[1]}
    for (key, size), got in zip(wanted.items(), learned.sizes(), strict=True):
        if size and got < size:
            note(f"The corpus has too little text for text.{key} {size:,}: using {got:,} pieces.")
    return learned


def _sample(corpus: Pairs, most: int) -> tuple[list[str], list[str]]:
    """The clean sources and targets of at most this many pairs, from all over the corpus."""
    is_chosen = np.random.default_rng(0).permutation(len(corpus)) < most
    sources, targets = [], []
    for source, target in itertools.compress(corpus.pairs(), is_chosen):
        sources.append(clean_line(source))
        targets.append(clean_line(target))
    return sources, targets


def _learn(sentences: list[str], size: int, key: str, unit: TargetUnit = "subwords") -> bytes:
    sentences = [s for s in sentences if 0 < len(s.encode()) <= MAX_SENTENCE_BYTES]
    if not sentences:
        raise UserError(
            "Every line on one side of the corpus is empty or too long to be a sentence. "
            "Put each sentence on a line of its own."
        )
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    # The default rules would turn "m²" into "m2", and with no rule at all tensorflow-text logs a
    # line each time it loads the model. This rule never applies to clean text.
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=[("\t", " ")])
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=model,
            model_type=MODEL_TYPES[unit],
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,  # a character never seen becomes its bytes, not <unk>
            character_coverage=0.9999,
            normalizer=normalizer,
            max_sentence_length=MAX_SENTENCE_BYTES,
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
        )
    except (RuntimeError, ValueError) as error:
        needed = FIRST_TEXT_ID + 256 + len(set().union(*sentences, " "))
        if size >= needed:
            raise
        raise UserError(
            f"{key} is {size}, too small to hold the 256 bytes and this corpus's characters. "
            f"Set it to {needed} or more."
        ) from error
    return model.getvalue()
