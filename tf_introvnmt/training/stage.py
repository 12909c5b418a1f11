"""The training loop of one stage: steps, validation, checkpoints and early stopping."""

import contextlib
import dataclasses
import math
from pathlib import Path

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.systems import System
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.preparation import EncodedCorpus
from tf_introvnmt.data.vocabulary_learning import Vocabularies
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.introspection import inferer_aucs
from tf_introvnmt.evaluation.latents import diagnostics, some_pairs
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE, Translator
from tf_introvnmt.models.model import Weights
from tf_introvnmt.quality import calibration
from tf_introvnmt.runtime import release_memory
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.folders import BEST, find_stage
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import inference_model, save_vocabularies
from tf_introvnmt.text.rules import TextRules
from tf_introvnmt.training.checkpoint import (
    StageState,
    keep_for_averaging,
    read_state,
    restore_checkpoint,
    save_checkpoint,
)
from tf_introvnmt.training.diagnosis import warmup_steps
from tf_introvnmt.training.hardware import build_trainer
from tf_introvnmt.training.interruption import deferred_interruption
from tf_introvnmt.training.monitor import Monitor
from tf_introvnmt.training.schedule import Clock, Schedule
from tf_introvnmt.training.team import Team

MAX_SKIPS_IN_A_ROW = 20
VALIDATION_BATCH_SIZE = 128
# Enough to follow a curve in a second or two; `evaluate` takes more of both.
DIAGNOSED_PAIRS, DIAGNOSED_DRAWS = 256, 4


@dataclasses.dataclass(frozen=True)
class Run:
    """What the stages of a run have in common."""

    config: Config
    folder: Path
    vocabularies: Vocabularies
    text_rules: TextRules
    train: EncodedCorpus
    dev: Corpus
    clock: Clock
    team: Team


class Stage:
    """One system of a run, set to go on from its checkpoint or from the stage before it."""

    def __init__(self, run: Run, system: System) -> None:
        config, stages = run.config, stages_of(run.config)
        self.run, self.system, self.settings = run, system, stages[system]
        self.folder = run.folder / system
        self.state = read_state(self.folder)
        self.trainer = build_trainer(system, config, run.vocabularies.sizes(), run.team.strategy)
        self.manifest = Manifest.of(system, config, run.text_rules)
        earlier = list(stages)[: list(stages).index(system)]
        if self.state.step > 0:
            restore_checkpoint(self.folder, self.trainer)
            note(f"{system}: resuming at step {self.state.step:,}.")
        else:
            if earlier:
                before = read_state(run.folder / earlier[-1])
                self.state.steps_before = before.steps_before + before.step
            if earlier or config.init_from is not None:
                start = run.folder / earlier[-1] if earlier else find_stage(config.init_from or "")
                self.trainer.model.warm_start(load_arrays(start / BEST))
            if run.team.is_chief:
                self.folder.mkdir(exist_ok=True)
                self.manifest.save(self.folder)
                save_vocabularies(self.folder, run.vocabularies)
        # Validation runs the graph that users will, on a float32 copy of the model.
        model = inference_model(self.manifest, run.vocabularies)
        self.graph = InferenceGraph(model, run.vocabularies, self.manifest)

    def train(self) -> StageState:
        """Trains until the steps, the time or the patience run out.

        Raises:
            KeyboardInterrupt: After Ctrl-C or SIGTERM, once the checkpoint is saved.
            UserError: Training has diverged.
        """
        run, config, state = self.run, self.run.config, self.state
        # Each stage gets an order of its own, so that short stages do not see the same batches.
        seed = config.seed * 100 + list(stages_of(config)).index(self.system)
        batches = training_batches(*run.train, config.training, seed, state.step)
        self.trainer.train_step.get_concrete_function()  # traced before the schedule is fitted
        release_memory()
        schedule = Schedule(config, self.system, run.clock, state.progress, state.steps_before)
        monitor = Monitor(self.system, config, self.folder if run.team.is_chief else None, state)
        first_step, skips_in_a_row = state.step, 0
        with contextlib.closing(monitor), deferred_interruption() as interruption:
            for source, target in batches:
                rate = schedule.learning_rate(state.step, state.progress)
                results = self.trainer.train_step(source, target, state.step, rate)
                metrics = {name: float(value) for name, value in results.items()}
                if state.step == first_step:  # which also optimized the graph
                    release_memory()
                state.step += 1
                # All go by the clock that is furthest on, and stop if one is asked to.
                shared = run.team.gather(schedule.progress(state.step), interruption.is_set())
                state.progress, is_stopping = shared.max(axis=0).tolist()

                skipped = not math.isfinite(metrics["gradient_norm"])
                state.skipped_updates += skipped
                skips_in_a_row = skips_in_a_row + 1 if skipped else 0
                if skips_in_a_row == MAX_SKIPS_IN_A_ROW:
                    raise self._diverged()
                monitor.record_step(metrics)

                due = state.step % self.settings.validate_every == 0 and not skipped
                if due or state.progress == 1 or is_stopping:
                    if run.team.is_chief:
                        self._checkpoint(monitor if due or state.progress == 1 else None)
                    shared = run.team.gather(state.finished, interruption.is_set())
                    state.finished, is_stopping = map(bool, shared.max(axis=0))
                if state.finished or is_stopping:
                    break
        if is_stopping:
            note(f"Stopped at step {state.step:,}. Run the same command to go on.")
            raise KeyboardInterrupt
        if state.progress < 1:
            note(f"{self.system}: stopped early, as dev BLEU has ceased to rise.")
        elif state.step < min(self.settings.steps, warmup_steps(self.settings)):
            warn(
                f"{self.system} ran out of time at step {state.step:,}, before its warm-up of "
                f"{warmup_steps(self.settings):,} steps was over. To train it further, run the "
                "same command with a larger --max_minutes."
            )
        return state

    def _validate(self) -> dict[str, float]:
        """Measures dev BLEU, keeps the model if it is the best, and decides whether to go on."""
        state, dev, weights = self.state, self.run.dev, self.trainer.average.named_weights()
        self.graph.model.assign_weights(weights)
        translator = Translator(self.graph, self.manifest)
        translations = translator.translate(
            dev.sources, beam_size=1, batch_size=VALIDATION_BATCH_SIZE
        )
        score = bleu(translations, dev.references(), self.manifest.bleu)
        if most := self.run.config.training.keep_checkpoints:
            keep_for_averaging(self.folder, weights, state.step, most)
        # If the best model has been lost, its score must not keep a later one from being stored.
        has_rival = self.settings.keep == "best" and (self.folder / BEST).exists()
        best = state.best_bleu if has_rival and state.best_bleu is not None else -math.inf
        state.stale_validations = 0 if score > best else state.stale_validations + 1
        if score >= best:  # on a tie the later model has had more training
            self._keep(weights)
            state.best_bleu, state.best_step = score, state.step
        state.finished = state.progress == 1 or state.stale_validations >= self.settings.patience
        pairs = some_pairs(dev.all_pairs(), DIAGNOSED_PAIRS, self.manifest)
        options = self.run.config.seed, DEFAULT_BATCH_SIZE
        return {
            "bleu": score,
            **diagnostics(translator, self.manifest, pairs, DIAGNOSED_DRAWS, *options),
            **inferer_aucs(translator, self.manifest, pairs, *options),
        }

    def _keep(self, weights: Weights) -> None:
        """Stores the weights that `graph` holds, and the calibration of their `quality`."""
        if not self.manifest.parts.has_z:
            return save_arrays(self.folder / BEST, weights)
        sound = some_pairs(self.run.dev.all_pairs(), calibration.MAX_PAIRS, self.manifest)
        fitted = calibration.calibrate(self.graph, sound, self.run.config.seed)
        save_arrays(self.folder / BEST, weights)
        self.manifest.model_copy(update={"calibration": fitted}).save(self.folder)

    def _checkpoint(self, validation: Monitor | None) -> None:
        try:
            if validation:
                validation.record_validation(self._validate())
            self.state.run_seconds = self.run.clock.elapsed()
            save_checkpoint(self.folder, self.trainer, self.state)
        except OSError as error:
            raise UserError(
                f"Cannot save step {self.state.step:,} in {self.folder}: {error.strerror}. Any "
                "checkpoint before it is whole. Free some space, and run the same command to go on."
            ) from None

    def _diverged(self) -> UserError:
        return UserError(
            f"Training has diverged: {MAX_SKIPS_IN_A_ROW} gradients in a row were not finite, up "
            f"to step {self.state.step:,} of {self.system}. The checkpoints in {self.folder} are "
            "untouched. Start a new run with a lower training.learning_rate."
        )
