"""What is seen of a stage while it trains: the progress bar, TensorBoard curves and warnings."""

import collections
import contextlib
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import tensorflow as tf
from tqdm import tqdm

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note, warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.diagnosis import GENERATED, diagnose, generated_kl

LOG_EVERY = 50  # steps; also the window of every mean that is shown
SECONDS_BETWEEN_LINES = 60  # of progress, where there is no terminal to show a bar


class Monitor:
    """Shows the progress of one stage, and puts the means of its last steps into its `state`.

    Args:
        stage: The stage's name.
        config: The run's config.
        folder: Where the curves are written. With None, as on all workers but the chief, none are.
        state: The stage's state, which the training loop keeps up to date.
        now: Gives the time in seconds.
    """

    def __init__(
        self,
        stage: str,
        config: Config,
        folder: Path | None,
        state: StageState,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._name = stage
        self._settings = config.stage(stage)
        self._state = state
        self._folder = folder
        self._now = now
        self._last_line_at = now()
        self._window: collections.deque[Mapping[str, float]] = collections.deque(maxlen=LOG_EVERY)
        self._times: collections.deque[float] = collections.deque([now()], maxlen=LOG_EVERY + 1)
        self._warned: set[str] = set()
        self._writer = tf.summary.create_noop_writer()
        if folder:
            with self._writing_curves():
                self._writer = tf.summary.create_file_writer(str(folder))
        self._bar = tqdm(
            desc=stage,
            total=1.0,
            initial=state.progress,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            smoothing=0,
            miniters=0,
            leave=False,
            disable=not sys.stderr.isatty(),  # a log file gets whole lines instead
        )

    def record_step(self, metrics: Mapping[str, float]) -> None:
        """Takes in the metrics of one step. Those of a skipped update count in no mean."""
        if math.isfinite(metrics["gradient_norm"]):
            self._window.append(metrics)
            self._times.append(self._now())
        self._bar.set_postfix_str(self._status(), refresh=False)
        self._bar.update(self._state.progress - self._bar.n)
        if self._state.step % LOG_EVERY == 0:
            self._log()
        if self._bar.disable and self._now() - self._last_line_at >= SECONDS_BETWEEN_LINES:
            self._print_line(self._status())

    def record_initial_model(self, bleu: float) -> None:
        """Writes the BLEU of the model that fine-tuning begins with, as the curve's first point."""
        self._write({"dev/bleu": bleu})
        self._print_line(f"the initial model, greedy dev BLEU {bleu:.2f}")
        self._times[0] = self._now()  # or its validation would count as time of the first step

    def record_validation(self, dev: Mapping[str, float]) -> None:
        """Writes the measures of the dev set to the curves, and prints a line with its BLEU."""
        self._log()
        self._write({f"dev/{name}": value for name, value in dev.items() if name != "units"})
        with self._writing_curves():
            self._writer.flush()
        is_best = self._settings.keep == "best" and self._state.best_step == self._state.step
        mark = " (best)" if is_best else ""
        self._print_line(f"{self._status()}, greedy dev BLEU {dev['bleu']:.2f}{mark}")

    def close(self) -> None:
        self._bar.close()
        # Each validation has flushed the curves, and an error here would hide why the stage ends.
        with contextlib.suppress(tf.errors.OpError):
            self._writer.close()

    def _print_line(self, status: str) -> None:
        note(f"{self._name} {self._state.progress:4.0%}: {status}")
        self._last_line_at = self._now()

    @contextlib.contextmanager
    def _writing_curves(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError:
            raise UserError(
                f"Cannot write the curves in {self._folder}. Any checkpoint is whole. Free some "
                "space, or raise the limit on the size of files (ulimit -f), and run the same "
                "command to go on."
            ) from None

    def _means(self) -> dict[str, float]:
        if not self._window:
            return {}
        names = self._window[0].keys()
        means = {name: statistics.fmean(step[name] for step in self._window) for name in names}
        seconds_per_step = (self._times[-1] - self._times[0]) / len(self._window)
        return means | {"tokens_per_second": means["tokens"] / seconds_per_step}

    def _status(self) -> str:
        """The text beside the bar. Cross-entropy is per token there, and each KL per sentence."""
        parts = [f"step {self._state.step:,}"]
        if means := self._means():
            parts.append(f"{means['tokens_per_second']:,.0f} tokens/s")
        if "loss/cross_entropy" in means:  # which a plugin's objective need not have
            tokens_per_sentence = means["tokens"] / means["sentences"]
            parts.append(f"CE {means['loss/cross_entropy'] / tokens_per_sentence:.2f}")
        if "kl/E_real" in means:
            parts.append(f"KL {means['kl/E_real']:.2f}")
        if GENERATED & means.keys():
            parts.append(f"generated KL {generated_kl(means):.2f}")
        if self._state.skipped_updates:
            parts.append(f"{self._state.skipped_updates} updates skipped")
        return ", ".join(parts)

    def _log(self) -> None:
        """Writes the means of the last steps to the curves, and gives each kind of warning once."""
        state = self._state
        state.metrics = self._means()
        self._write(state.metrics | {"skipped_updates": state.skipped_updates})
        warnings = diagnose(self._name, self._settings, state.step, state.metrics)
        for kind, message in warnings.items():
            if kind not in self._warned:
                self._warned.add(kind)
                warn(message)

    def _write(self, scalars: Mapping[str, float]) -> None:
        with self._writing_curves(), self._writer.as_default(step=self._state.step):
            for name, value in scalars.items():
                tf.summary.scalar(name, value)
