"""How far a stage has come, by steps or by the clock, and the learning rate that follows."""

import math
import time
from collections.abc import Callable

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.systems import System

MAX_RESERVED_SHARE = 1 / 3  # of the budget, for what follows training


class Clock:
    """Seconds that a run has taken, over all the times it was started, and those it has left."""

    def __init__(
        self, max_minutes: float | None, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._budget = math.inf if max_minutes is None else 60 * max_minutes
        self._now, self._start = now, now()

    def add(self, seconds: float) -> None:
        """Counts time spent before this process began."""
        self._start -= seconds

    def reserve(self, seconds: float) -> None:
        """Keeps time back for what follows training, but no more than a third of the budget."""
        self._budget -= min(seconds, self._budget * MAX_RESERVED_SHARE)

    def covers(self, seconds: float) -> bool:
        """Whether a run that has taken so long has any of its budget left for training."""
        return seconds < self._budget

    def elapsed(self) -> float:
        return self._now() - self._start

    def left(self) -> float:
        return self._budget - self.elapsed()


class Schedule:
    """The course of one stage from `progress` (0 to 1) on.

    The stage gets its share of the time that is left, so what an earlier one did not use is not
    lost. The learning rate falls once over the whole run, each stage covering its share of the way.
    """

    def __init__(
        self,
        config: Config,
        system: System,
        clock: Clock,
        progress: float = 0.0,
        steps_before: int = 0,
    ) -> None:
        stages = stages_of(config)
        shares, index = [stage.share for stage in stages.values()], list(stages).index(system)
        self._stage, self._training, self._clock = stages[system], config.training, clock
        self._from, self._span = sum(shares[:index]) / sum(shares), shares[index] / sum(shares)
        self._steps_before = steps_before
        self._peak_step = next(iter(stages.values())).warmup_steps + 1
        ahead = shares[index] * max(1 - progress, 1e-9)
        self._seconds = max(clock.left(), 1e-9) * ahead / (ahead + sum(shares[index + 1 :]))
        self._began, self._progress_then = clock.elapsed(), progress

    def progress(self, step: int) -> float:
        """1 when the steps or the time are used up, whichever comes first."""
        time_used = (self._clock.elapsed() - self._began) / self._seconds
        by_time = self._progress_then + (1 - self._progress_then) * time_used
        return min(1.0, max(step / self._stage.steps, by_time))

    def learning_rate(self, step: int, progress: float) -> float:
        # Each stage warms up, because each starts Adam afresh.
        rate = self._training.learning_rate * min(1, (step + 1) / (self._stage.warmup_steps + 1))
        if self._training.decay == "linear":
            rate *= 1 - self._from - self._span * progress
        elif self._training.decay == "inverse_sqrt":
            rate *= min(1, math.sqrt(self._peak_step / (self._steps_before + step + 1)))
        return rate
