"""A `Translator`'s main methods, answered by a server."""

import time
from collections.abc import Iterable
from typing import Any, Self

import pydantic

from tf_introvnmt.errors import UserError
from tf_introvnmt.inference import checks
from tf_introvnmt.inference.request_batches import batches, side_by_side
from tf_introvnmt.inference.translator import (
    DEFAULT_BATCH_SIZE,
    DEFAULT_SEED,
    Hypothesis,
    grouped_samples,
)
from tf_introvnmt.quality.pair_score import PairScore
from tf_introvnmt.runtime import import_tensorflow
from tf_introvnmt.serving.client.address import Address
from tf_introvnmt.serving.client.halves import halves, rejoined
from tf_introvnmt.serving.client.transport import Cause, Columns, Failure, Transport
from tf_introvnmt.serving.protocol import MAX_ROWS, REFUSED, SEED_STRIDE

DEFAULT_TIMEOUT = 60.0
DEFAULT_RETRIES = 4
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0  # seconds before a retry; each pause doubles the last


class _Best(pydantic.BaseModel):
    translation: str
    score: float

    def hypotheses(self) -> list[Hypothesis]:
        return [Hypothesis(self.translation, self.score)]


class _Beam(pydantic.BaseModel):
    translations: list[str] = pydantic.Field(min_length=1)
    scores: list[float] = pydantic.Field(min_length=1)

    def hypotheses(self) -> list[Hypothesis]:
        return list(map(Hypothesis, self.translations, self.scores))


_ROWS = {"serving_default": _Best, "n_best": _Beam, "sample": _Best, "score": PairScore}


class Client:
    """A model on TF Serving, or on `introvnmt serve`. Results come in the order of the sentences.

    Args:
        url: `http://HOST:8501/v1/models/NAME` or `grpc://HOST:8500/NAME`, or `https` and `grpcs`
            for TLS. `/versions/N` or `/labels/L` may follow.
        timeout: Seconds to wait for a batch.
        retries: Further tries of a batch while the server is down or busy.
    """

    def __init__(
        self, url: str, *, timeout: float = DEFAULT_TIMEOUT, retries: int = DEFAULT_RETRIES
    ) -> None:
        checks.check_range("timeout", timeout, 0.001, 86_400, whole=False)
        checks.check_range("retries", retries, 0, 100)
        self._address, self._timeout, self._retries = Address.parse(url), timeout, retries
        self._transport = _connect(self._address)

    def translate(
        self, sentences: Iterable[str], *, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> list[str]:
        """One translation for each sentence."""
        return [best.text for (best,) in self.n_best(sentences, 1, batch_size=batch_size)]

    def n_best(
        self, sentences: Iterable[str], n: int, *, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> list[list[Hypothesis]]:
        """The `n` best hypotheses for each sentence, of as many as the export's beam holds."""
        checks.check_search_sizes(n, None, batch_size)
        lines = checks.checked_lines(sentences)
        found = self._decode("n_best" if n > 1 else "serving_default", {"text": lines}, batch_size)
        if found and len(found[0]) < n:
            raise UserError(
                f"The served model has a beam of {len(found[0])}, so it cannot give the {n} best. "
                "Ask for fewer, or translate with --model."
            )
        return [beam[:n] for beam in found]

    def sample(
        self,
        sentences: Iterable[str],
        n: int,
        *,
        seed: int = DEFAULT_SEED,
        mbr: bool = False,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[list[Hypothesis]]:
        """The `n` samples for each sentence that `Translator.sample` gives with that seed."""
        checks.check_search_sizes(1, None, batch_size)
        checks.check_sampling(n, seed, 1, None)
        lines = checks.checked_lines(sentences)
        inputs: Columns = {
            "text": [line for line in lines for _ in range(n)],
            "seed": [int(seed) + i * SEED_STRIDE for _ in lines for i in range(n)],
        }
        return grouped_samples(self._decode("sample", inputs, batch_size), n, mbr)

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> list[PairScore]:
        """How well each target translates its source, in the model's judgement."""
        checks.check_search_sizes(1, None, batch_size)
        x, y = checks.checked_pairs(sources, targets)
        scores: list[PairScore] = self._ask("score", {"source": x, "target": y}, batch_size)
        for number, score in enumerate(scores, 1):
            if score.log_prob <= REFUSED:
                raise UserError(
                    f"Pair {number} is over the server's limit, which is at most "
                    f"{checks.MAX_SCORED_PIECES:,} pieces a side. Split it first."
                )
        return scores

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decode(self, signature: str, inputs: Columns, batch_size: int) -> list[list[Hypothesis]]:
        """Each row's hypotheses. A line that the server finds too long is sent again in halves."""
        found = [row.hypotheses() for row in self._ask(signature, inputs, batch_size)]
        for row, line in enumerate(inputs["text"]):
            if found[row][0].score <= REFUSED and len(line) > 1:
                again = {name: [column[row]] * 2 for name, column in inputs.items()}
                sources = halves(line)
                beams = self._decode(signature, again | {"text": list(sources)}, batch_size)
                found[row] = [rejoined(sources, *both) for both in zip(*beams, strict=True)]
        return found

    def _ask(self, signature: str, inputs: Columns, batch_size: int) -> list[Any]:
        """The signature's output for each row of `inputs`."""
        texts = [column for name, column in inputs.items() if name != "seed"]
        results: list[Any] = [None] * len(texts[0])

        def ask(rows: list[int]) -> None:
            batch = {name: [column[i] for i in rows] for name, column in inputs.items()}
            answers = _as_rows(self._predict(signature, batch), _ROWS[signature], len(rows))
            for row, answer in zip(rows, answers, strict=True):
                results[row] = answer

        try:
            side_by_side(ask, batches(min(batch_size, MAX_ROWS), *texts))
        except Failure as failure:
            facts = {"server": self._address, "name": self._address.name, "detail": failure.detail}
            raise UserError(failure.cause.value.format(**facts)) from None
        return results

    def _predict(self, signature: str, batch: Columns) -> Any:
        for retry in range(self._retries):
            try:
                return self._transport.predict(signature, batch, self._timeout)
            except Failure as failure:
                if failure.cause is not Cause.UNAVAILABLE:
                    raise
            time.sleep(min(FIRST_PAUSE * 2**retry, LONGEST_PAUSE))
        return self._transport.predict(signature, batch, self._timeout)


def _as_rows(outputs: Any, row_type: Any, count: int) -> list[Any]:
    try:
        values = zip(*outputs.values(), strict=True)
        rows = [dict(zip(outputs, row, strict=True)) for row in values]
        if len(rows) == count:
            return list(map(pydantic.TypeAdapter(row_type).validate_python, rows))
    except (AttributeError, TypeError, ValueError):
        pass
    raise Failure(Cause.STRANGER, "it gave other outputs")


def _connect(address: Address) -> Transport:
    """Imports the one library that is needed. No connection is made until the first request."""
    if address.scheme.startswith("http"):
        from tf_introvnmt.serving.client.rest import RestTransport

        return RestTransport(address)
    import_tensorflow()
    from tf_introvnmt.serving.client.rpc import GrpcTransport

    return GrpcTransport(address)
