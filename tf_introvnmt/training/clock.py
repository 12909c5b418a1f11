"""The time that a run has taken, and what is left of `max_minutes`."""

import math
import time
from collections.abc import Callable

MAX_RESERVED_SHARE = 1 / 3  # of the budget, for what follows training


class Clock:
    """Counts the seconds that a run has taken, over all the times that it was started.

    Attributes:
        counts_only_steps: Whether `now` leaves out tracing and validation, so that no time need be
            kept back for those.
    """

    def __init__(
        self,
        max_minutes: float | None,
        now: Callable[[], float] = time.monotonic,
        counts_only_steps: bool = False,
    ) -> None:
        self.counts_only_steps = counts_only_steps
        self._budget = math.inf if max_minutes is None else 60 * max_minutes
        self._now = now
        self._start = now()

    def add(self, seconds: float) -> None:
        """Counts time spent before this process began."""
        self._start -= seconds

    def reserve(self, seconds: float) -> None:
        """Keeps time back for what follows training, but no more than a third of the budget."""
        self._budget -= min(seconds, self._budget * MAX_RESERVED_SHARE)

    def budget(self) -> float:
        """The seconds that the whole run has for training. They may be infinite."""
        return self._budget

    def elapsed(self) -> float:
        """The seconds that the run has taken so far."""
        return self._now() - self._start

    def left(self) -> float:
        """The seconds that are left for training. Without a budget they are infinite."""
        return self._budget - self.elapsed()
