"""The training loop of one stage: steps, validations, checkpoints and when to stop."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import keras
import numpy as np

from tf_introvnmt.console import note, warn
from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.weights import Weights
from tf_introvnmt.runtime import release_memory
from tf_introvnmt.serving.loading import load_translator
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.vocabularies import save_vocabularies
from tf_introvnmt.training.callbacks import StageCallbacks, epochs_in
from tf_introvnmt.training.checkpoint import read_state, save_checkpoint
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.diagnosis import warmup_steps
from tf_introvnmt.training.guard import undo_if_worse, with_z_left_out_as_before
from tf_introvnmt.training.interruption import deferred_interruption
from tf_introvnmt.training.monitor import Monitor
from tf_introvnmt.training.schedule import Schedule
from tf_introvnmt.training.starting import earlier_stages, mixed, start_or_resume, starting_weights
from tf_introvnmt.training.trainer import build_trainer
from tf_introvnmt.training.validation import Validator

MAX_CONSECUTIVE_SKIPS = 20
MAX_UNSAVED_SECONDS = 300  # where validations, which also save, lie further apart


class Outcome(NamedTuple):
    state: StageState
    is_stopped: bool  # by a callback


class Stage:
    """One stage of a run, set to go on from its checkpoint or from the stage before it."""

    def __init__(
        self, run: RunContext, name: str, callbacks: Sequence[keras.callbacks.Callback] = ()
    ) -> None:
        self.run = run
        self.name = name
        self.settings = run.config.stage(name)
        self.folder = run.folder / name
        self.trainer = build_trainer(name, run.config, run.vocabularies.sizes(), run.team.strategy)
        self.state = start_or_resume(run, name, self.trainer)
        initial = Manifest.load(run.initial) if run.initial else None
        manifest = Manifest.of(name, run.config, run.vocabularies, run.text_rules, initial)
        if self.state.step == 0 and run.team.is_chief:
            self.folder.mkdir(exist_ok=True)
            manifest.save(self.folder)
            save_vocabularies(self.folder, run.vocabularies)
        self.validator = Validator(run, manifest)
        self.callbacks = StageCallbacks(
            callbacks, self.trainer, name, self.state, self._epochs_before()
        )
        self._consecutive_skips = 0
        self._saved_at = time.monotonic()

    def train(self) -> Outcome:
        """Trains until the steps, the time or the patience run out, or a callback says stop.

        Raises:
            KeyboardInterrupt: After Ctrl-C or SIGTERM, once the checkpoint is saved.
            UserError: Training has diverged.
        """
        run, state = self.run, self.state
        note(self._description())
        batches = self._batches()
        self.trainer.train_step.get_concrete_function()  # traced before the schedule is fitted
        monitor = Monitor(self.name, run.config, self.folder if run.team.is_chief else None, state)
        self._measure_initial_model(monitor)
        release_memory()
        schedule = Schedule(run.config, self.name, run.clock, state.progress, state.steps_before)

        with (
            contextlib.closing(monitor),
            deferred_interruption() as interruption,
            self.callbacks.training(),
        ):
            for steps_taken, (source, target) in enumerate(batches):
                metrics = self._step(source, target, schedule)
                if steps_taken == 0:  # which has also optimized the graph
                    release_memory()
                    schedule.allow_for_first_step()
                is_interrupted, is_stopped = self._agree(schedule, interruption)
                monitor.record_step(metrics)

                is_last = state.progress == 1 or is_stopped
                is_due = state.step % self.settings.validate_every == 0
                should_validate = is_last or (is_due and self._consecutive_skips == 0)
                if should_validate or is_interrupted:
                    self.trainer.settle()
                    if run.team.is_chief:
                        self._validate_and_save(monitor, should_validate)
                    is_interrupted, is_stopped = self._agree(None, interruption)
                elif run.team.is_chief and self._is_checkpoint_overdue():
                    self._save()
                if state.finished or is_interrupted:
                    break

        if is_interrupted:
            note(f"Stopped at step {state.step:,}. Run the same command to go on.")
            raise KeyboardInterrupt
        self._explain_early_end(is_stopped)
        return Outcome(state, is_stopped)

    def _description(self) -> str:
        model = self.trainer.model
        frozen = sum(math.prod(weight.shape) for weight in model.non_trainable_weights)
        return (
            f"{self.name}: up to {self.settings.steps:,} steps of the {self.settings.objective} "
            f"objective, on {model.count_params():,} weights"
            + (f", of which {frozen:,} are frozen." if frozen else ".")
        )

    def _measure_initial_model(self, monitor: Monitor) -> None:
        """Its score is the first point of the run's curve, and the least that a stage may keep."""
        run, state = self.run, self.state
        is_start_of_run = state.step == 0 and not earlier_stages(run, self.name)
        if run.initial and is_start_of_run and run.team.is_chief:
            initial = load_translator(run.initial, languages=self.validator.manifest.languages)
            state.initial_bleu = self.validator.greedy_bleu(initial)
            monitor.record_initial_model(state.initial_bleu)

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        config = self.run.config
        # Each stage gets an order of its own, so that short stages do not see the same batches.
        seed = config.seed * 100 + len(earlier_stages(self.run, self.name))
        return training_batches(*self.run.train, config.training, seed, self.state.step)

    def _step(self, source: np.ndarray, target: np.ndarray, schedule: Schedule) -> dict[str, float]:
        state = self.state
        self.callbacks.before_step()
        rate = schedule.learning_rate(state.step, state.progress)
        results = self.trainer.step(source, target, state.step, rate)
        metrics = {name: float(value) for name, value in results.items()}
        state.step += 1

        if math.isfinite(metrics["gradient_norm"]):
            self._consecutive_skips = 0
        else:  # the optimizer has changed nothing
            state.skipped_updates += 1
            self._consecutive_skips += 1
        if self._consecutive_skips == MAX_CONSECUTIVE_SKIPS:
            raise self._diverged()
        self.callbacks.after_step(metrics)
        return metrics

    def _agree(self, schedule: Schedule | None, interruption: threading.Event) -> tuple[bool, bool]:
        """Whether any worker is interrupted, and whether a callback says stop.

        All the workers also take over the clock that is furthest on, and the chief's `finished`.
        """
        state = self.state
        progress = schedule.progress(state.step) if schedule else state.progress
        own = progress, state.finished, interruption.is_set(), self.callbacks.want_to_stop
        progress, is_finished, is_interrupted, is_stopped = self.run.team.gather(*own).max(axis=0)
        state.progress, state.finished = float(progress), bool(is_finished)
        return bool(is_interrupted), bool(is_stopped)

    def _validate_and_save(self, monitor: Monitor, should_validate: bool) -> None:
        if not should_validate:
            self._save()
            return
        state = self.state
        with self._explaining_failed_writes():
            dev = self.validator.validate(self._weights_to_keep(), state)
        monitor.record_validation(dev)
        state.finished = state.progress == 1 or state.stale_validations >= self.settings.patience
        try:
            self.callbacks.after_validation(dev)
            state.finished |= self.callbacks.want_to_stop
        finally:  # a callback's error must not cost the steps since the last checkpoint
            if state.finished:
                with self._explaining_failed_writes():
                    undo_if_worse(self.run, self.name, self.validator, state)
            self._save()

    def _weights_to_keep(self) -> Weights:
        weights = with_z_left_out_as_before(self.run, self.name, self.trainer.averaged_weights())
        share = self.settings.mix_with_start
        start = starting_weights(self.run, self.name) if share else None
        return mixed(weights, start, share) if start else weights

    def _is_checkpoint_overdue(self) -> bool:
        unsaved_seconds = time.monotonic() - self._saved_at
        is_whole = self._consecutive_skips == 0 and not self.trainer.has_pending
        return unsaved_seconds > MAX_UNSAVED_SECONDS and is_whole

    def _save(self) -> None:
        self.state.run_seconds = self.run.clock.elapsed()
        with self._explaining_failed_writes():
            save_checkpoint(self.folder, self.trainer.state(), self.state)
        self._saved_at = time.monotonic()

    def _epochs_before(self) -> int:
        return sum(
            epochs_in(self.run.config.stage(stage.name), read_state(stage).step)
            for stage in earlier_stages(self.run, self.name)
        )

    def _explain_early_end(self, is_stopped: bool) -> None:
        step = self.state.step
        warmup = warmup_steps(self.settings)
        if is_stopped:
            note(f"{self.name}: stopped by a callback at step {step:,}.")
        elif self.state.progress < 1:
            note(f"{self.name}: stopped early, as dev BLEU has ceased to rise.")
        elif step < min(self.settings.steps, warmup):
            warn(
                f"{self.name} ran out of time at step {step:,}, before its warm-up of {warmup:,} "
                "steps was over. To train it further, run the same command with a larger "
                "--max_minutes."
            )

    @contextlib.contextmanager
    def _explaining_failed_writes(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot save step {self.state.step:,} in {self.folder}: {error.strerror}. Any "
                "checkpoint before it is whole. Free some space, and run the same command to go on."
            ) from None

    def _diverged(self) -> UserError:
        return UserError(
            f"Training has diverged: {MAX_CONSECUTIVE_SKIPS} gradients in a row were not finite, "
            f"up to step {self.state.step:,} of {self.name}. The checkpoints in {self.folder} are "
            "untouched. Start a new run with a lower training.learning_rate."
        )
