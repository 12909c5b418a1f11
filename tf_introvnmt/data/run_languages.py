"""The two languages of a run, and the BLEU that suits its target."""

import re

from tf_introvnmt.config.schema import BleuConfig, Config, DataConfig
from tf_introvnmt.data.bleu_tokenizers import tokenizer_for_language
from tf_introvnmt.data.readers.languages import parse_label


def languages(data: DataConfig) -> tuple[str, str] | None:
    """Takes the languages from the corpus's name, `data.langs`, or endings such as train.en's."""
    files = data.files("train")
    if data.name and not files:
        return named_languages(data.name)
    if data.langs:
        return data.langs
    unpacked_names = [re.sub(r"\.(gz|bz2|xz)$", "", name) for name in files]
    endings = [re.search(r"\.([a-z]{2})$", name) for name in unpacked_names]
    codes = list(dict.fromkeys(ending[1] for ending in endings if ending))
    return (codes[0], codes[1]) if len(codes) == 2 else None


def language_codes(data: DataConfig) -> tuple[str, str] | None:
    """The `languages`, unless they are mere headings of columns, such as `src` and `tgt`."""
    given = languages(data)
    return given if given and all(parse_label(name).language for name in given) else None


def named_languages(name: str) -> tuple[str, str]:
    return ("de", "en") if name == "iwslt14" else ("en", "de")


def bleu_settings(config: Config) -> BleuConfig:
    """`config.bleu`, with the tokenizer that the user, the corpus or the target language decides.

    If none of them does, it stays None, and the metrics choose it from the references.
    """
    data = config.data
    tokenize = config.bleu.tokenize
    if tokenize is None and data.name == "multi30k" and not data.files("train"):
        tokenize = "none"  # it comes tokenized
    if tokenize is None and (codes := languages(data)):
        tokenize = tokenizer_for_language(codes[1])
    return BleuConfig(tokenize=tokenize, lowercase=config.bleu.lowercase)
