"""The settings of a run without a config, chosen from the corpus, the budget and the machine.

The speeds here are rough. They decide the model's size and how often it is validated, and the
clock alone decides when a stage ends.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

from tf_introvnmt.config.dotted_keys import flatten, nest
from tf_introvnmt.config.loading import config_of
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.sampling import clean_sample
from tf_introvnmt.runtime import start_tensorflow, usable_cores
from tf_introvnmt.storage.folders import CONFIG, RUN, has_begun
from tf_introvnmt.storage.records import read_record
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.cost import approximate_weights
from tf_introvnmt.training.stage_choices import Settings, pretrained_stages, usual_stages

SAMPLED_PAIRS = 2000
CHARACTERS_PER_TOKEN = 4
# Target tokens per second, times the model's weights.
CORE_SPEED = 7e9
GPU_SPEED = 6e11
MAX_USEFUL_CORES = 8
MAX_SYNTHETIC_PER_REAL = 10
MIN_SCORED_SENTENCES = 100
USUAL_VOCAB_SIZE = 6000
NVIDIA_DRIVER = Path("/dev/nvidiactl")


class Size(NamedTuple):
    """A model from nothing, and what it needs to do better than the next smaller one."""

    width: int
    weights: float
    learning_rate: float
    min_pairs: int
    min_tokens: float  # that the budget must allow it to train on


SIZES = (
    Size(width=128, weights=1.5e6, learning_rate=0.005, min_pairs=0, min_tokens=0),
    Size(width=192, weights=2.7e6, learning_rate=0.004, min_pairs=10_000, min_tokens=8e6),
    Size(width=256, weights=4.5e6, learning_rate=0.003, min_pairs=25_000, min_tokens=15e6),
    Size(width=512, weights=20e6, learning_rate=0.0015, min_pairs=100_000, min_tokens=30e6),
)


class Job(NamedTuple):
    """What there is to train on, and with."""

    pairs: int
    tokens: float  # of all the targets
    characters: int  # how many different ones there are
    minutes: float
    cores: int
    has_gpu: bool

    def affordable_tokens(self, weights: float) -> float:
        """How many the budget lets a model of that size train on."""
        speed = GPU_SPEED if self.has_gpu else CORE_SPEED * min(self.cores, MAX_USEFUL_CORES)
        return 60 * self.minutes * speed / weights


def with_recorded_settings(config: Config, run: Path) -> Config:
    """Without a config file, a run that has begun goes on with the settings that it has."""
    if config.given is None or not has_begun(run) or not (run / RUN).exists():
        return config
    recorded = flatten(read_record(run / RUN).config.model_dump())
    return config_of(nest(recorded | config.given))


def with_chosen_dev_size(config: Config, given: Settings) -> Config:
    """A pretrained model is slow to score, so with little time it holds out a smaller dev set."""
    if config.model.pretrained_pieces is None or "data.held_out" in given:
        return config
    size = _affordable_sentences(config.max_minutes or math.inf, 25, config.data.held_out)
    return config.model_copy(update={"data": config.data.model_copy(update={"held_out": size})})


def with_chosen_settings(
    config: Config,
    given: Settings,
    splits: Splits,
    monolingual_lines: int = 0,
    teachers_minutes: float = 0,
) -> Config:
    """The resolved `config`, with our choice for each key that is not `given`. It prints those."""
    job = _job_of(config, splits, monolingual_lines, teachers_minutes)
    chosen = {key: value for key, value in choose(config, job).items() if key not in given}
    for name in stages_of(config):
        warmup = f"stages.{name}.warmup_steps"
        if f"stages.{name}.steps" in given and warmup in chosen:
            chosen[warmup] = min(chosen[warmup], config.stage(name).steps // 10)
    budget = f"{config.max_minutes:g} minutes" if config.max_minutes else "no limit of time"
    machine = "a GPU" if job.has_gpu else f"{job.cores} {'core' if job.cores == 1 else 'cores'}"
    lines = [f"  {section}: {values}" for section, values in _by_section(chosen).items()]
    note(
        f"No --config was given. For {len(splits.train):,} pairs, a dev set of "
        f"{len(splits.dev):,}, {budget} and {machine}, these settings are chosen. The run's "
        f"{CONFIG} has them all."
    )
    for line in lines:
        note(line)
    # A stage's other defaults depend on its objective, so they are filled in anew.
    of_stages = {key: value for key, value in given.items() if key.startswith("stages.")}
    return config_of(nest(flatten(config.model_dump(exclude={"stages"})) | chosen | of_stages))


def choose(config: Config, job: Job) -> Settings:
    """The settings that suit `job`. Any initial model has already put its sizes into `config`."""
    if config.model.pretrained_pieces is not None:
        return _for_a_pretrained_model(config, job)
    if config.init_from is not None:
        return _for_our_own_model(config, job)
    return _from_nothing(config, job)


def _for_a_pretrained_model(config: Config, job: Job) -> Settings:
    is_t5 = config.model.transformer.positions == "relative"
    batch_tokens = 4096 if job.has_gpu else 640
    affordable = job.affordable_tokens(approximate_weights(config))
    tokens = 4 * job.tokens
    epochs = min(tokens, affordable) / job.tokens
    tokens_per_step = 0.75 * batch_tokens  # the rest is padding, or a longer source
    settings = {
        "text.max_length": 200,
        "text.max_repeats": 4,
        "model.dropout": 0.1 if epochs > 3 else 0.0,
        "training.batch_size": batch_tokens // 8,
        "training.batch_tokens": batch_tokens,
        "training.learning_rate": 0.002 if is_t5 else 0.0001,  # T5's weights are far larger
        # For the way back, all of the encoder must learn to read the target's language.
        "training.freeze": [] if config.training.both_directions else _lower_encoder(config),
        "training.label_smoothing": 0.0,
        "training.average_steps": 20,
        "training.validation_sentences": _affordable_sentences(
            job.minutes, 10, 2000 if job.has_gpu else 300
        ),
        "search.beam_size": 4,
    }
    steps = max(tokens / tokens_per_step, 40)
    return settings | pretrained_stages(config, steps, affordable, tokens_per_step)


def _affordable_sentences(minutes: float, per_minute: int, most: int) -> int:
    return int(min(max(minutes * per_minute, MIN_SCORED_SENTENCES), most))


def _lower_encoder(config: Config) -> list[str]:
    """Its first half. To tune that too is slower, and does no better."""
    sublayers = "self_attention", "feedforward"
    layers = range(config.model.layers // 2)
    return [f"encoder/{sublayer}_{layer}" for layer in layers for sublayer in sublayers]


def _for_our_own_model(config: Config, job: Job) -> Settings:
    affordable = job.affordable_tokens(approximate_weights(config))
    batch_size = 32
    tokens_per_step = batch_size * job.tokens / job.pairs
    settings = {
        "model.dropout": _dropout(epochs=min(10, affordable / job.tokens)),
        "training.batch_size": batch_size,
        "training.batch_tokens": 1536,
        "training.learning_rate": 0.001,
    }
    steps = max(10 * job.pairs / batch_size, 100)
    return settings | usual_stages(config, steps, affordable, tokens_per_step, validations=6)


def _from_nothing(config: Config, job: Job) -> Settings:
    *_, size = (
        size
        for size in SIZES
        if job.pairs >= size.min_pairs and job.affordable_tokens(size.weights) >= size.min_tokens
    )
    affordable = job.affordable_tokens(size.weights)
    batch_size = _batch_size(job, size)
    tokens_per_step = batch_size * job.tokens / job.pairs
    steps = min(max(30 * job.pairs / batch_size, 1000), 300_000)
    # A piece must be seen often enough to be learned, and the output layer is most of the work.
    vocab_size = min(max(8 * math.sqrt(job.tokens), 1000), max(24 * size.width, USUAL_VOCAB_SIZE))
    settings = {
        "text.vocab_size": max(int(round(vocab_size, -2)), 2 * job.characters + 300),
        **_model_of_size(config, size),
        "model.dropout": _dropout(epochs=min(steps * tokens_per_step, affordable) / job.tokens),
        "training.batch_size": batch_size,
        "training.batch_tokens": 24 * batch_size,
        "training.optimizer": "muon" if config.parts().backbone == "transformer" else "adamw",
        "training.learning_rate": size.learning_rate,
        "training.weight_decay": 0.1,
    }
    return settings | usual_stages(config, steps, affordable, tokens_per_step, validations=8)


def _batch_size(job: Job, size: Size) -> int:
    """An update of the weights costs the same for any batch, so a wider model takes larger ones."""
    if job.pairs < 5000:
        return 32
    return 256 if job.has_gpu and job.pairs > 100_000 else 3 * size.width // 8


def _model_of_size(config: Config, size: Size) -> Settings:
    width = size.width
    if config.parts().backbone == "transformer":  # which needs more updates, and so is narrower
        narrower = max(width // 2, SIZES[0].width)
        return {
            "model.embedding_size": narrower,
            "model.feedforward_size": 4 * narrower,
            "model.layers": 2 if width < 512 else 4,
            "model.shared_embedding": config.text.is_joint,
        }
    return {
        "model.embedding_size": width,
        "model.encoder_size": width,
        "model.decoder_size": width,
        "model.attention_size": width // 2,
        "model.readout": "rms_norm",
        "model.shared_embedding": config.text.is_joint,
    }


def _dropout(epochs: float) -> float:
    """A model that sees each pair only a few times cannot learn them by heart."""
    return 0.3 if epochs > 20 else 0.2 if epochs > 4 else 0.1


def _job_of(config: Config, splits: Splits, monolingual_lines: int, teachers_minutes: float) -> Job:
    sample = clean_sample(splits.train, SAMPLED_PAIRS)
    characters_per_target = sum(len(target) for _, target in sample) / max(len(sample), 1)
    if config.max_minutes:  # which may well end the translating of a larger text
        monolingual_lines = min(monolingual_lines, MAX_SYNTHETIC_PER_REAL * len(splits.train))
    directions = 2 if config.training.both_directions else 1
    pairs = directions * max(len(splits.train) + monolingual_lines, 1)
    share = 1 - config.back_translation.share if monolingual_lines else 1
    minutes = share * (config.max_minutes or math.inf)
    # Workers must all make the same choices. They have equally many GPUs, but any cores.
    is_alone = this_task().total == 1
    return Job(
        pairs=pairs,
        tokens=pairs * (1 + characters_per_target / CHARACTERS_PER_TOKEN),
        characters=len({character for pair in sample for text in pair for character in text}),
        minutes=max(minutes - teachers_minutes, minutes / 10),  # a teacher may overrun its share
        cores=usable_cores() if is_alone else MAX_USEFUL_CORES,
        has_gpu=_has_gpu(),
    )


def _has_gpu() -> bool:
    """TensorFlow is asked only where there is a driver, since importing it takes seconds."""
    if not NVIDIA_DRIVER.exists():
        return False
    start_tensorflow()
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def _by_section(settings: Settings) -> dict[str, str]:
    sections: dict[str, list[str]] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        sections.setdefault(section, []).append(f"{name}={_spelt(value)}")
    return {section: ", ".join(values) for section, values in sections.items()}


def _spelt(value: Any) -> str:
    return f"[{', '.join(value)}]" if isinstance(value, list) else str(value)
