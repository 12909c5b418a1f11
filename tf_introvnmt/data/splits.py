"""The training, dev and test sets that a config asks for."""

import re

from tf_introvnmt.config import BleuConfig, Config, DataConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Corpus, Splits, hold_out, read_corpus
from tf_introvnmt.data.grammar import demo_splits
from tf_introvnmt.data.multi30k import multi30k_splits
from tf_introvnmt.data.tatoeba import tatoeba_splits
from tf_introvnmt.errors import UserError

NAMED = {"demo": demo_splits, "multi30k": multi30k_splits, "tatoeba": tatoeba_splits}


def load_splits(config: Config) -> Splits:
    """Files win over `data.name`, and a corpus of one's own takes none of the named splits."""
    data = config.data

    def read(source: str | None, target: str | None) -> Corpus | None:
        return (
            None if source is None or target is None else read_corpus(source, target, data.encoding)
        )

    train = read(data.source, data.target)
    dev, test = read(data.dev_source, data.dev_target), read(data.test_source, data.test_target)
    if train is None:
        if data.name is None:
            raise UserError("This config names no corpus. Give one with --source and --target.")
        named = NAMED[data.name]()
        if data.name == "demo":
            note("The demo corpus is synthetic: its scores say nothing about real text.")
        return Splits(named.train, dev or named.dev, test or named.test)
    if dev is None:
        train, dev = hold_out(train, data.held_out, config.seed)
        note(f"No dev set was given, so {len(dev):,} sentences are held out as one.")
    return Splits(train, dev, test)


def languages(data: DataConfig) -> tuple[str, str] | None:
    """`data.langs`, or those of the named corpus, or of files named like train.en and train.de."""
    if data.langs or (data.name and not data.source):
        return data.langs or ("en", "de")
    endings = (
        re.search(r"\.([a-z]{2})$", (f or "").removesuffix(".gz"))
        for f in (data.source, data.target)
    )
    source, target = (ending and ending[1] for ending in endings)
    return (source, target) if source and target and source != target else None


def bleu_settings(config: Config) -> BleuConfig:
    """`config.bleu` with its tokenizer decided: Multi30k comes tokenized, raw text does not."""
    is_tokenized = config.data.name == "multi30k" and config.data.source is None
    tokenize = config.bleu.tokenize or ("none" if is_tokenized else "13a")
    return BleuConfig(tokenize=tokenize, lowercase=config.bleu.lowercase)
