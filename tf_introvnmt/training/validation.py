"""Measures a stage's model on the dev set, and keeps it if it is the best so far."""

import math

from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.evaluation.introspection import inferer_aucs
from tf_introvnmt.evaluation.latents import diagnostics, some_pairs
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.evaluation.translating import batch_size_for, translate_held_out
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.models.weights import Weights, assign_weights
from tf_introvnmt.storage.arrays import save_arrays
from tf_introvnmt.storage.folders import BEST, JUDGE
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.stages import inference_model
from tf_introvnmt.training.checkpoint import keep_for_averaging
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.cost import is_brief

BATCH_SIZE = 128
# Enough to follow a curve in a second or two; `evaluate` takes more of both.
DIAGNOSED_PAIRS = 256
DIAGNOSED_DRAWS = 4
# Of `training.validation_sentences`. A diagnosed pair costs as much as ten greedy translations.
DIAGNOSED_SHARE = 0.1
MIN_DIAGNOSED_PAIRS = 20


class Validator:
    """It runs the graph that users will, on a float32 copy of the model."""

    def __init__(self, run: RunContext, manifest: Manifest) -> None:
        self._run = run
        self.manifest = manifest
        self._folder = run.folder / manifest.system
        self._settings = run.config.stage(manifest.system)
        self._graph = _graph_for(run, manifest)
        self._translator = Translator(self._graph, manifest)

    def validate(self, weights: Weights, state: StageState) -> dict[str, float]:
        """Gives greedy `bleu` and the measures of z, and notes in `state` if it is the best."""
        assign_weights(self._graph.model, weights)
        score = self.greedy_bleu(self._translator)

        if most := self._run.config.training.keep_checkpoints:
            keep_for_averaging(self._folder, weights, state.step, most)
        to_beat = self._score_to_beat(state)
        state.stale_validations = 0 if score > to_beat else state.stale_validations + 1
        if score >= to_beat:  # on a tie the later model has had more training
            self._keep(weights)
            state.best_bleu, state.best_step = score, state.step

        if is_brief(self._run.config, self.manifest.system):
            return {"bleu": score}
        pairs = self._diagnosed_pairs()
        seed = self._run.config.seed
        batch_size = batch_size_for(len(pairs))
        return {
            "bleu": score,
            **diagnostics(self._translator, pairs, DIAGNOSED_DRAWS, seed, batch_size),
            **inferer_aucs(self._translator, pairs, seed, batch_size),
        }

    def keep_if_better(self, weights: Weights, step: int, state: StageState) -> float:
        """Gives the greedy BLEU of that `step`'s `weights`, and keeps them if it is the best."""
        assign_weights(self._graph.model, weights)
        score = self.greedy_bleu(self._translator)
        if score > self._score_to_beat(state):
            self._keep(weights)
            state.best_bleu, state.best_step = score, step
        return score

    def greedy_bleu(self, translator: Translator) -> float:
        """In a run of both directions it is their mean. One that `translator` lacks counts 0."""
        dev = self._run.dev
        forward = _greedy_bleu(translator, dev, self.manifest)
        if not self.manifest.has_both_directions:
            return forward
        if not translator.manifest.has_both_directions:
            return forward / 2
        backward = _greedy_bleu(translator.reversed(), dev.reversed(), self.manifest.reversed())
        return (forward + backward) / 2

    def _diagnosed_pairs(self) -> list[Pair]:
        most = DIAGNOSED_PAIRS
        if limit := self._run.config.training.validation_sentences:
            most = min(most, max(int(DIAGNOSED_SHARE * limit), MIN_DIAGNOSED_PAIRS))
        return some_pairs(self._run.dev.all_pairs(), most, self.manifest)

    def _score_to_beat(self, state: StageState) -> float:
        # If the best model has been lost, its score must not keep a later one from being stored.
        has_rival = self._settings.keep == "best" and (self._folder / BEST).exists()
        return state.best_bleu if has_rival and state.best_bleu is not None else -math.inf

    def _keep(self, weights: Weights) -> None:
        """Stores the weights, without any judge or calibration that was fitted to earlier ones."""
        (self._folder / JUDGE).unlink(missing_ok=True)
        self.manifest.save(self._folder)
        save_arrays(self._folder / BEST, weights)


def _graph_for(run: RunContext, manifest: Manifest) -> InferenceGraph:
    """Tracing one takes longer than the steps of a brief stage, so stages share it if they can."""
    if manifest.parts not in run.traced:
        run.traced.clear()
        model = inference_model(manifest, run.vocabularies)
        run.traced[manifest.parts] = InferenceGraph(model, run.vocabularies, manifest)
    return run.traced[manifest.parts]


def _greedy_bleu(translator: Translator, dev: Corpus, manifest: Manifest) -> float:
    translations = translate_held_out(translator, dev.sources, beam_size=1, batch_size=BATCH_SIZE)
    return bleu(translations, dev.references(), manifest.bleu)
