"""Learning SentencePiece vocabularies."""

import io
import random
from typing import NamedTuple

import sentencepiece

from tf_introvnmt.config import TextConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.pieces import BOS, EOS, FIRST_TEXT_ID, PAD, UNK
from tf_introvnmt.errors import UserError

MAX_SENTENCES = 2_000_000  # a sample of this size gives the same pieces as more would
MAX_SENTENCE_BYTES = 16_384


class Vocabularies(NamedTuple):
    """Serialized SentencePiece models. They are equal if the vocabulary is joint."""

    source: bytes
    target: bytes

    def sizes(self) -> tuple[int, int]:
        return len(pieces_of(self.source)), len(pieces_of(self.target))


def pieces_of(model: bytes) -> list[str]:
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return list(processor.id_to_piece(list(range(len(processor)))))


def learn_vocabularies(corpus: Corpus, config: TextConfig) -> Vocabularies:
    """Learns from a corpus that has been through `clean`, as all text at inference will be."""
    if config.target_vocab_size is None:
        joint = _learn(corpus.sources + corpus.targets, config.vocab_size, "text.vocab_size")
        return Vocabularies(joint, joint)
    return Vocabularies(
        _learn(corpus.sources, config.vocab_size, "text.vocab_size"),
        _learn(corpus.targets, config.target_vocab_size, "text.target_vocab_size"),
    )


def _learn(sentences: list[str], size: int, key: str) -> bytes:
    sentences = [s for s in sentences if 0 < len(s.encode()) <= MAX_SENTENCE_BYTES]
    if not sentences:
        raise UserError(
            "Every line on one side of the corpus is empty or too long to be a sentence. "
            "Put each sentence on a line of its own."
        )
    if len(sentences) > MAX_SENTENCES:
        sentences = random.Random(0).sample(sentences, MAX_SENTENCES)
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    # The default rules would turn "m²" into "m2", and with no rule at all tensorflow-text logs a
    # line each time it loads the model. This rule never applies to clean text.
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=[("\t", " ")])
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=model,
            model_type="bpe",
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
    learned = len(pieces_of(model.getvalue()))
    if learned < size:
        note(f"The corpus has too little text for {key} {size:,}: using {learned:,} pieces.")
    return model.getvalue()
