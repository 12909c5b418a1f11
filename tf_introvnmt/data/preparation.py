"""From a training corpus to the ids that are trained on, with an account of what is left out."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_introvnmt.config import TextConfig
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.tokenizer import Tokenizer, clean, with_eos
from tf_introvnmt.data.vocabulary import Vocabularies
from tf_introvnmt.errors import UserError

CHUNK = 10_000  # lines an op, which bounds the memory that tokenizing takes

EncodedCorpus = tuple[tf.RaggedTensor, tf.RaggedTensor]


def clean_corpus(corpus: Corpus) -> Corpus:
    def clean_side(lines: list[str]) -> list[str]:
        return [line.decode() for chunk in _chunks(lines) for line in clean(chunk).numpy()]

    return Corpus(clean_side(corpus.sources), clean_side(corpus.targets))


def encode_corpus(corpus: Corpus, vocabularies: Vocabularies, config: TextConfig) -> EncodedCorpus:
    """The source and target ids, with EOS, of the pairs that are fit to train on."""
    source = _encode(corpus.sources, Tokenizer(vocabularies.source))
    target = _encode(corpus.targets, Tokenizer(vocabularies.target))
    lengths = np.stack([source.row_lengths(), target.row_lengths()]) - 1
    faults = {
        "with an empty side": lengths.min(axis=0) == 0,
        f"over text.max_length={config.max_length} pieces": lengths.max(axis=0) > config.max_length,
    }
    if config.max_words is not None:
        words = np.array([max(len(s.split()), len(t.split())) for s, t in corpus.pairs()])
        faults[f"over text.max_words={config.max_words} words"] = words > config.max_words

    keep, reasons = np.ones(len(corpus), bool), []
    for reason, has_fault in faults.items():
        if dropped := np.count_nonzero(keep & has_fault):
            reasons.append(f"{dropped:,} {reason}")
        keep &= ~has_fault
    account = f"Kept {keep.sum():,} of {len(corpus):,} training pairs"
    account += f"; dropped {' and '.join(reasons)}." if reasons else "."
    remedy = "Check that each line holds one sentence, or raise the limit with --set."
    if not keep.any():
        raise UserError(f"{account} {remedy}")
    if keep.mean() < 0.5:
        warn(f"{account} {remedy}")
    else:
        note(account)
    rows = np.flatnonzero(keep)
    return tf.gather(source, rows), tf.gather(target, rows)


def _encode(lines: list[str], tokenizer: Tokenizer) -> tf.RaggedTensor:
    return tf.concat([with_eos(tokenizer.encode(chunk)) for chunk in _chunks(lines)], axis=0)


def _chunks(lines: list[str]) -> Iterator[tf.Tensor]:
    return (tf.constant(lines[i : i + CHUNK]) for i in range(0, len(lines), CHUNK))
