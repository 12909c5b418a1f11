"""Translators that need no model."""

import re
from types import SimpleNamespace

from tf_introvnmt.documents.translating import translate_content
from tf_introvnmt.inference.translator import Hypothesis

# What a real model keeps. All else is a word, which it may change.
KEPT = re.compile(
    r"(https?://\S+|&#?\w+;|%%|%(?:\d\$|\(\w+\))?[-0-9.]*l?[sdfiur]|\{\{[^{}]*\}\}|[$%]?\{[^{}]+\}"
    r"|</?[A-Za-z]\w*(?: [^<>]*=[^<>]*)?/?>)"
)


def shout(text):
    pieces = KEPT.split(text)
    pieces[::2] = map(str.upper, pieces[::2])
    return "".join(pieces)


def backwards(text):
    """Reverses the words of each line, which moves placeholders and crosses tags."""
    return "\n".join(" ".join(reversed(line.split(" "))) for line in shout(text).split("\n"))


def careless(text):
    """Loses every code, and adds the characters that formats care about."""
    return KEPT.sub("", text).upper() + ' 5% {"\\ <&\0 -->'


class FakeClient:
    """Translates by its `script`, and any other text with `otherwise`."""

    def __init__(self, script=(), otherwise=shout, warnings=()):
        self.script = dict(script)
        self.otherwise = otherwise
        self.warnings = dict(warnings)
        self.requests = []

    @property
    def asked(self):
        return [text for request in self.requests for text in request]

    def n_best(self, sentences, n, *, batch_size):
        self.requests.append(list(sentences))
        return [[self._hypothesis(text)] for text in sentences]

    def _hypothesis(self, text):
        hypothesis = Hypothesis(self.script.get(text, self.otherwise(text)), -1.0)
        hypothesis.warnings = self.warnings.get(text, ())
        return hypothesis


class FakeTranslator(FakeClient):
    def __init__(self, script=(), languages=("en", "de"), quality=None, **options):
        super().__init__(script, **options)
        self.quality = quality
        parts = SimpleNamespace(has_z=quality is not None)
        self.manifest = SimpleNamespace(languages=languages, parts=parts)

    def n_best(self, sentences, n, *, batch_size, beam_size=None):
        self.beam_size = beam_size
        return super().n_best(sentences, n, batch_size=batch_size)

    def qualities(self, sources, hypotheses, *, batch_size):
        return [[self.quality.get(source, 0.9)] for source in sources]


def translated(text, name, translator=None):
    """The text of the translated document, and the whole result."""
    result = translate_content(translator or FakeTranslator(), text.encode(), name)
    return result.content.decode(), result
