"""How far a stage has come, by steps or by the clock, and the learning rate that follows."""

from typing import Any

import keras
from keras.optimizers import schedules

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.training.clock import MAX_RESERVED_SHARE, Clock
from tf_introvnmt.training.cost import overhead_seconds

NEARLY_ZERO = 1e-9  # keeps a division finite when no time or no share is left
LEAST_SHARE = 0.005  # of the budget, which a stage has for its steps however late the run is

# Factors of the peak rate. They are given the run's progress from 0 to 1 in place of a step, since
# a run that ends by the clock does not know its number of steps.
DECAYS_OVER_THE_RUN = {
    "linear": schedules.PolynomialDecay(1.0, decay_steps=1, end_learning_rate=0.0),
    "cosine": schedules.CosineDecay(1.0, decay_steps=1),
}


class InverseSqrtDecay(schedules.LearningRateSchedule):
    """The factor of Vaswani et al. (2017): 1 up to `peak_step`, and then falling as 1 / √step."""

    def __init__(self, peak_step: int) -> None:
        self.peak_step = peak_step

    def __call__(self, step: int) -> Any:
        return keras.ops.minimum(1.0, keras.ops.sqrt(self.peak_step / (step + 1)))

    def get_config(self) -> dict[str, int]:
        return {"peak_step": self.peak_step}


class Schedule:
    """The course of one stage from `progress` (0 to 1) on.

    The stage gets its share of the time that is left, so what an earlier one did not use is not
    lost. The learning rate falls once over the whole run, each stage covering its share of the way.
    A stage with a rate of its own stands outside that, and has a whole decay to itself.
    """

    def __init__(
        self, config: Config, stage: str, clock: Clock, progress: float = 0.0, steps_before: int = 0
    ) -> None:
        stages = stages_of(config)
        self._stage = stages[stage]
        self._training = config.training
        self._clock = clock
        self._peak_rate = self._stage.learning_rate or config.training.learning_rate

        if self._stage.learning_rate is None:
            decaying = {name: each for name, each in stages.items() if each.learning_rate is None}
            self._steps_before = steps_before
        else:
            decaying = {stage: self._stage}
            self._steps_before = 0
        first_stage = next(iter(decaying.values()))
        self._inverse_sqrt = InverseSqrtDecay(peak_step=first_stage.warmup_steps + 1)
        decay_shares = [each.share for each in decaying.values()]
        self._decay_before = sum(decay_shares[: list(decaying).index(stage)]) / sum(decay_shares)
        self._share_of_decay = self._stage.share / sum(decay_shares)

        shares = [each.share for each in stages.values()]
        index = list(stages).index(stage)
        share_left = shares[index] * max(1 - progress, NEARLY_ZERO)
        later_shares = sum(shares[index + 1 :])
        overheads = 0 if clock.counts_only_steps else overhead_seconds(config, list(stages)[index:])
        left = clock.left()
        for_steps = max(left - overheads, left * (1 - MAX_RESERVED_SHARE))
        self._seconds = max(for_steps, NEARLY_ZERO) * share_left / (share_left + later_shares)
        self._least_seconds = min(share_left / sum(shares), LEAST_SHARE) * clock.budget()
        self._began_at = clock.elapsed()
        self._first_progress = progress

    def allow_for_first_step(self) -> None:
        """That step also optimizes the graph. On a slow machine it takes a short stage's time."""
        now = self._clock.elapsed()
        seconds_left = self._began_at + self._seconds - now
        if seconds_left < self._least_seconds:
            self._began_at, self._seconds = now, self._least_seconds

    def progress(self, step: int) -> float:
        """1 when the steps or the time are used up, whichever comes first."""
        time_used = (self._clock.elapsed() - self._began_at) / self._seconds
        by_time = self._first_progress + (1 - self._first_progress) * time_used
        return min(1.0, max(step / self._stage.steps, by_time))

    def learning_rate(self, step: int, progress: float) -> float:
        # Each stage warms up, because each starts its optimizer afresh.
        warmup = min(1, (step + 1) / (self._stage.warmup_steps + 1))
        return self._peak_rate * warmup * self._decay(step, progress)

    def _decay(self, step: int, progress: float) -> float:
        if self._training.decay == "none":
            return 1.0
        if self._training.decay == "inverse_sqrt":
            return float(self._inverse_sqrt(self._steps_before + step))
        run_progress = self._decay_before + self._share_of_decay * progress
        return float(DECAYS_OVER_THE_RUN[self._training.decay](run_progress))
