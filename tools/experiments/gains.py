"""Tries to win BLEU with the judge of a finished run, in search and in training. It resumes.

Each trial of training goes on from the run's vnmt stage for the same minutes of CPU time, which
include making its pairs. The run needs one vocabulary for both sides, and a test set. Use one core.

  taskset -c 0 python -m tools.experiments.gains --model=runs/multi30k --run_dir=runs/gains
"""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.evaluation.metrics import bleu, intervals
from tf_introvnmt.files import write_json
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.storage.folders import CONFIG

start_tensorflow()

from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.models.weights import assign_weights
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import load_weights
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer
from tools.bench.bare_training import trained_translator
from tools.experiments import judge_in_search as search
from tools.experiments.equal_time import hold_to_one_budget
from tools.experiments.tables import table_header, table_row

RATE_SHARE = 0.3  # of the run's peak rate, from which a trial's falls to zero
WARMUP_STEPS = 50
BACKWARD_SHARE = 0.25  # of a trial's minutes
SAMPLES = 4
TEMPERATURE = 0.7
THRESHOLD = 0.5
BATCH_SIZE = 128

Outputs = Sequence[list[str]]  # the translations of the dev set, and of the test set


class Trials:
    def __init__(self, run: Path, seconds: float) -> None:
        self._run = run
        self._seconds = seconds
        self._config = tf_introvnmt.load_config(run / CONFIG, {"stages.vnmt.train_only": []})
        train, self.dev, test = load_splits(self._config)
        if test is None:
            raise app.UsageError(f"The run in {run} has no test set.")
        self.test = test
        self._real = list(train.pairs())
        self.base = tf_introvnmt.load(run / "vnmt")
        self.judge = tf_introvnmt.load(run)
        self._backward: Translator | None = None

    def backward(self) -> Translator:
        """The run's first stage, taught the way back."""
        if self._backward is None:
            pairs = [(target, source) for source, target in self._real]
            deadline = time.process_time() + BACKWARD_SHARE * self._seconds
            self._backward = self._train("rnnsearch", pairs, deadline, rate_share=1)
        return self._backward

    def trained_with(self, more_pairs: Callable[[], list[Pair]]) -> Outputs:
        deadline = time.process_time() + self._seconds
        translator = self._train("vnmt", self._real + more_pairs(), deadline, RATE_SHARE)
        return [translator.translate(corpus.sources) for corpus in (self.dev, self.test)]

    def chosen_by(self, evidence: search.Evidence, over_z: bool = False) -> Outputs:
        return search.tuned_choices(self.base, evidence, self.dev, self.test, over_z)

    def best_samples(self) -> list[Pair]:
        """For a third of the sources, that of D's samples which the judge ranks highest."""
        sources = [source for source, _ in self._real[::3]]
        rows = self.base.sample(sources, SAMPLES, temperature=TEMPERATURE, batch_size=BATCH_SIZE)
        best = search.quality(self.judge)(sources, rows).argmax(1)
        return [(x, row[number].text) for x, row, number in zip(sources, rows, best, strict=True)]

    def own_output(self) -> list[Pair]:
        """Half of the pairs with a new target and half with a new source, if the judge agrees."""
        self._backward = None  # so that this trial pays for it
        sources = [source for source, _ in self._real[::2]]
        targets = [target for _, target in self._real[1::2]]
        new_targets = self.base.translate(sources, beam_size=1, batch_size=BATCH_SIZE)
        new_sources = self.backward().translate(targets, beam_size=1, batch_size=BATCH_SIZE)
        pairs = list(zip(sources + new_sources, new_targets + targets, strict=True))
        scored = zip(pairs, self.judge.try_scoring(pairs, batch_size=BATCH_SIZE), strict=True)
        return [pair for pair, score in scored if score and (score.quality or 0) >= THRESHOLD]

    def _train(
        self, stage: str, pairs: list[Pair], deadline: float, rate_share: float
    ) -> Translator:
        config, folder = self._config, self._run / stage
        vocabularies = load_vocabularies(folder, Manifest.load(folder))
        ids = encode_corpus(Corpus.from_pairs(pairs), vocabularies, config.text)
        trainer = build_trainer(stage, config, vocabularies.sizes(), default_strategy())
        assign_weights(trainer.model, load_weights(folder))
        seconds = deadline - time.process_time()
        if seconds <= 0:
            raise app.UsageError("Making the pairs took all the time. Give more --minutes.")
        for step, batch in enumerate(training_batches(*ids, config.training, config.seed)):
            share_left = (deadline - time.process_time()) / seconds
            if share_left <= 0:
                break
            factor = rate_share * share_left * min(1, (step + 1) / WARMUP_STEPS)
            trainer.train_step(*batch, step, factor * config.training.learning_rate)
        return trained_translator(stage, trainer, vocabularies)


def print_table(folder: Path, trials: Trials, rivals: Mapping[str, Callable[[], Outputs]]) -> None:
    """Runs those `rivals` whose outputs are not yet in `folder`. The first is the control."""
    config = trials.base.manifest.bleu
    print(table_header("Trial", ["Dev BLEU", "Test BLEU", "Test chrF", "p of BLEU"]))
    control = None
    for name, run in rivals.items():
        path = folder / f"{name}.json"
        if not path.exists():
            write_json(path, dict(zip(("dev", "test"), run(), strict=True)))
        outputs = json.loads(path.read_bytes())
        control = control or outputs
        _, scores = intervals([control["test"], outputs["test"]], trials.test.references(), config)
        figures = [bleu(outputs["dev"], trials.dev.references(), config)]
        figures += [scores["BLEU"]["score"], scores["chrF"]["score"]]
        p_value = "" if outputs is control else f"{scores['BLEU']['p_value']:.2f}"
        print(table_row(f"`{name}`", [*(f"{each:.2f}" for each in figures), p_value]), flush=True)


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    folder = Path(options.run_dir)
    hold_to_one_budget(folder, {"model": options.model, "minutes": options.minutes})
    trials = Trials(Path(options.model), 60 * options.minutes)
    in_training = {
        "real_pairs": lambda: trials.trained_with(list),
        "best_samples": lambda: trials.trained_with(trials.best_samples),
        "own_output": lambda: trials.trained_with(trials.own_output),
    }
    in_search = {
        "length": lambda: trials.chosen_by(search.no_evidence),
        "quality": lambda: trials.chosen_by(search.quality(trials.judge)),
        "reading_back": lambda: trials.chosen_by(search.reading_back(trials.backward())),
        "mbr_over_z": lambda: trials.chosen_by(search.agreement(trials.judge), over_z=True),
    }
    for rivals in in_training, in_search:
        print_table(folder, trials, rivals)
        print()


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A finished run of introvnmt.", required=True)
    flags.DEFINE_string("run_dir", None, "It gets each trial's translations.", required=True)
    flags.DEFINE_float("minutes", 8, "Of CPU time, for each trial of training.")
    app.run(main)
