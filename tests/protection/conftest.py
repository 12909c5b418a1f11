"""A real inference graph around a scripted model, which writes and attends as a test tells it."""

import dataclasses

import numpy as np
import pytest
import regex
import tensorflow as tf

from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.protection.alignment import Attention
from tf_introvnmt.protection.terms import term_table
from tf_introvnmt.storage.stages import load_stage
from tf_introvnmt.text.vocabulary import EOS

BEAM = 2
WORD = regex.compile(r"\p{Han}|\w+|\S")
GERMAN = {
    **{"the": "der", "dog": "Hund", "sees": "sieht", "cat": "Katze", "king": "König"},
    **{"big": "große", "today": "heute", "at": "um", "costs": "kostet", "and": "und"},
}


def word_for_word(source):
    return regex.sub(r"\p{L}+", lambda word: GERMAN.get(word[0].lower(), word[0]), source)


@dataclasses.dataclass
class Script:
    """`writes` gives a source's hypotheses, best first, and `links` the source of a target word."""

    writes: object = word_for_word
    links: dict = dataclasses.field(default_factory=dict)
    random: np.random.Generator | None = None  # if there is one, attention is noise
    read: list = dataclasses.field(default_factory=list)

    def hypotheses(self, source):
        self.read.append(source)
        written = self.writes(source) if callable(self.writes) else self.writes
        texts = [written] if isinstance(written, str) else list(written)
        return (texts * BEAM)[:BEAM]

    def weights(self, source_words, target_words):
        if self.random:
            return self.random.random([len(target_words), len(source_words)]) ** 8
        return 0.001 + np.array(
            [
                [
                    target == word_for_word(each) or self.links.get(target) == each
                    for each in source_words
                ]
                for target in target_words
            ]
        ).reshape(len(target_words), len(source_words))


class ScriptedGraph(InferenceGraph):
    script = Script()

    def _translate_in_chunks(self, segments, rows, draw, settings):
        def search(sources):
            texts = [text for each in sources for text in self.script.hypotheses(each.decode())]
            ids = [[*row, EOS] for row in self.target_tokenizer.vocabulary.encode(texts)]
            scores = [-0.1 * (rank + 1) for _ in sources for rank in range(BEAM)]
            pieces = [piece for row in ids for piece in row]
            return np.int32(pieces), np.int64(list(map(len, ids))), np.float32(scores)

        sources = self.source_tokenizer.decode(segments)
        results = tf.numpy_function(search, [sources], [tf.int32, tf.int64, tf.float32])
        pieces, lengths, scores = (tf.ensure_shape(each, [None]) for each in results)
        return tf.RaggedTensor.from_row_lengths(pieces, lengths), scores

    def _max_lengths(self, segments):
        return tf.fill([segments.nrows()], 400)

    def _attend(self, sources, targets):
        def attend(sources, targets):
            source_words, source_bytes = _words_and_bytes(sources)
            target_words, target_bytes = _words_and_bytes(targets)
            weights = np.zeros([len(sources), target_bytes.shape[1], source_bytes.shape[1]], "f")
            for own, source, target in zip(weights, source_words, target_words, strict=True):
                own[: len(target), : len(source)] = self.script.weights(source, target)
            return weights, source_bytes, target_bytes

        results = tf.numpy_function(attend, [sources, targets], [tf.float32, tf.int32, tf.int32])
        shapes = [None, None, None], [None, None, 2], [None, None, 2]
        return Attention(*map(tf.ensure_shape, results, shapes))


def _words_and_bytes(texts):
    found = [list(WORD.finditer(text.decode())) for text in texts]
    places = np.zeros([len(texts), max(map(len, found)), 2], np.int32)
    for row, words in enumerate(found):
        for column, word in enumerate(words):
            places[row, column] = [len(word.string[:end].encode()) for end in word.span()]
    return [[word[0] for word in words] for words in found], places


@pytest.fixture(scope="session")
def graph(stored_run):
    model, vocabularies, manifest = load_stage(stored_run / "rnnsearch")
    rules = manifest.text.model_copy(update={"converted_units": ("miles",)})
    search = manifest.search.model_copy(update={"beam_size": BEAM})
    changes = {"text": rules, "search": search, "max_length": 120}
    return ScriptedGraph(model, vocabularies, manifest.model_copy(update=changes))


@pytest.fixture(scope="session")
def scripted(graph):
    """Gives the best hypothesis of each row, or of one string, from a model with that `Script`."""

    def translate(rows, *script, glossary=None, **more_script):
        graph.script = Script(*script, **more_script)
        translator = Translator(graph, graph.manifest, term_table(glossary or {}))
        if isinstance(rows, str):
            return translator.n_best([rows], 1)[0][0]
        return [best for (best,) in translator.n_best(rows, 1)]

    return translate
