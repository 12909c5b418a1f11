"""Learning SentencePiece vocabularies."""

import io
from collections.abc import Sequence
from pathlib import Path

import sentencepiece

from tf_introvnmt.config.schema import TargetUnit, TextConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.cache import cached
from tf_introvnmt.data.corpus import Pairs
from tf_introvnmt.data.rare_pieces import without_rare_pieces
from tf_introvnmt.data.sampling import clean_sample
from tf_introvnmt.errors import UserError
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING
from tf_introvnmt.text.extension import unchanging_normalizer
from tf_introvnmt.text.vocabulary import BOS, EOS, FIRST_TEXT_ID, PAD, UNK, Vocabularies, Vocabulary

MAX_SENTENCES = 1_000_000  # for one vocabulary; enough to see even its rarest pieces often
LARGE = 200_000  # pairs, from which on learning takes long enough to be announced
MAX_SENTENCE_BYTES = 16_384
NOTED_SHORTFALL = 0.9  # a few pieces fewer than were asked for, the rare ones, are usual
MODEL_TYPES: dict[TargetUnit, str] = {"subwords": "bpe", "characters": "char"}


def learn_vocabularies(corpus: Pairs, config: TextConfig) -> Vocabularies:
    """Learns from the text as `clean_line` leaves it, as all text at inference will be."""
    source_size = config.vocab_size
    target_size = config.target_vocab_size

    def build(folder: Path) -> None:
        pairs = clean_sample(corpus, MAX_SENTENCES // 2 if config.is_joint else MAX_SENTENCES)
        if len(corpus) > LARGE:
            note(f"Learning the vocabulary from {len(pairs):,} pairs.")
        if config.is_joint:
            source = target = _learn(pairs, source_size, "text.vocab_size")
        else:
            sources = [(text,) for text, _ in pairs]
            targets = [(text,) for _, text in pairs]
            source = _learn(sources, source_size, "text.vocab_size")
            target = _learn(
                targets, target_size or source_size, "text.target_vocab_size", config.target_unit
            )
        (folder / "source").write_bytes(source)
        (folder / "target").write_bytes(target)

    key = (
        corpus.fingerprint(),
        (source_size, target_size),
        config.target_unit,
        DEFAULT_CLEANING,
        sentencepiece.__version__,
    )
    folder = cached("vocabulary", key, build)
    source = Vocabulary((folder / "source").read_bytes())
    target = Vocabulary((folder / "target").read_bytes())
    _note_shortfall(source, source_size, "text.vocab_size")
    if target_size and config.target_unit == "subwords":
        _note_shortfall(target, target_size, "text.target_vocab_size")
    return Vocabularies(source, target)


def _note_shortfall(vocabulary: Vocabulary, size: int, key: str) -> None:
    if len(vocabulary) < NOTED_SHORTFALL * size:
        note(f"Rare pieces are left out of {key} {size:,}: using {len(vocabulary):,} pieces.")


def _learn(
    rows: Sequence[tuple[str, ...]], size: int, key: str, unit: TargetUnit = "subwords"
) -> bytes:
    """A vocabulary for the texts of `rows`, each of which is a pair or one side of a pair."""
    sentences = [s for row in rows for s in row if 0 < len(s.encode()) <= MAX_SENTENCE_BYTES]
    if not sentences:
        raise UserError(
            "Every line on one side of the corpus is empty or too long to be a sentence. "
            "Put each sentence on a line of its own."
        )
    model = io.BytesIO()
    sentencepiece.set_min_log_level(2)
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=model,
            model_type=MODEL_TYPES[unit],
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,  # a character never seen becomes its bytes, not <unk>
            split_digits=True,  # so that no number of the corpus is a piece
            character_coverage=0.9999,
            normalizer=unchanging_normalizer(),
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
    return without_rare_pieces(model.getvalue(), rows)
