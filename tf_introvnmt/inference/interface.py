"""The functions of an inference graph, whether it was built from a stage or loaded from an export.

They are always called with named arguments. Each gives a dict of tensors, with a row for each row
of its inputs. An export's model.json lists those that it has, under `functions`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tf_introvnmt.config.systems import Parts

if TYPE_CHECKING:
    import tensorflow as tf

Results = dict[str, "tf.Tensor"]

SEARCH_RESULTS = "translations", "scores", "warnings"


class Graph(Protocol):
    """Three arguments say which z a row gets: its epsilon is `z` plus `spread` times noise.

    `z` [B, L, Z] is in the prior's units, and L may be 0. `seeds` [B] fix each row's noise.
    """

    @property
    def reverse(self) -> "Graph":
        """The graph of the other direction, in a model that has both. It has no glossary."""

    def terms(self) -> Results:
        """The glossary that the graph was made with, which may be empty, as `decode` takes one."""

    def search(
        self,
        *,
        text: Sequence[str],
        terms: Results,
        count: int,
        beam_size: int,
        length_penalty: float,
    ) -> Results:
        """The `translations`, `scores` and `warnings` of `decode`, with z at its prior's mean."""

    def decode(
        self,
        *,
        text: Sequence[str],
        terms: Results,
        count: int,
        z: np.ndarray,
        seeds: np.ndarray,
        spread: float,
        temperature: float,
        beam_size: int,
        length_penalty: float,
    ) -> Results:
        """The `translations` [B, K] of `text` [B] and their `scores` [B, K], best first.

        K is `count`, up to the beam's size. With a `temperature` above 0 the words are drawn, not
        searched for, and K is 1. The `warnings` [B, K] of a translation are the lines of a string.

        Each sentence is translated alone, and one that is too long in several segments. A row's
        score is the mean of its segments', and that of a blank row is 0. For `explain` there are
        also the `lines` [N] of the segments that are not copied, which are their rows, their
        `source_ids` [N, (pieces)], and the `ids` [N K, (pieces)] that each gives to its row's k-th
        translation, before that is mended.
        """

    def explain(
        self,
        *,
        source: np.ndarray,
        ids: np.ndarray,
        z: np.ndarray,
        seeds: np.ndarray,
        spread: float,
    ) -> Results:
        """What the model saw as it gave `ids` [B, T] for the ids `source` [B, S].

        That is the `source_tokens`, the `tokens`, their `log_probs` and the `attention` [B, T, S].
        """

    def judge(self, *, source: Sequence[str], target: Sequence[str], terms: Results) -> Results:
        """Each row's `log_prob` and `tokens` and, with a z, its `kl` and `quality`.

        A row is scored as it is translated, sentence by sentence. It gets the sums of their
        scores, and the quality of its worst sentence. Its `words` and its `source_words` are each
        a JSON array, and its `warnings` are the lines of a string.
        """

    def count_pieces(self, *, source: Sequence[str], target: Sequence[str]) -> Results:
        """The pieces [B] on the longer side of each `row`, and of its longest `sentence`."""

    def reconstruct(
        self, *, source: Sequence[str], target: Sequence[str], seeds: np.ndarray, spread: float
    ) -> Results:
        """One draw of each pair's z from the posterior or, with a `spread` of 0, its mean.

        It gives the importance `log_weight`, the `kl`, the numbers of `tokens` and of `latents`,
        the posteriors' `raw_mean` [B, L, Z], and their `mean` and `stddev` in the prior's units.
        """


def functions_of(parts: Parts) -> tuple[str, ...]:
    """The functions that a new graph of such a model has."""
    always = "terms", "search", "decode", "explain", "judge", "count_pieces"
    return (*always, "reconstruct") if parts.has_z else always
