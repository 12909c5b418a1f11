"""Builds the model and the trainer of a system on the hardware at hand."""

from pathlib import Path

import keras
import tensorflow as tf

from tf_introvnmt import gpus
from tf_introvnmt.config.schema import Config, is_contrastive
from tf_introvnmt.config.systems import System, parts_of
from tf_introvnmt.console import warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.objectives.adversarial import AdversarialTrainer
from tf_introvnmt.objectives.contrastive import ContrastiveTrainer
from tf_introvnmt.objectives.introspective import IntrospectiveTrainer
from tf_introvnmt.objectives.likelihood import (
    AutoEncodingTrainer,
    LikelihoodTrainer,
    VariationalTrainer,
)
from tf_introvnmt.training.trainer import Trainer

TRAINERS: dict[System, type[Trainer]] = {
    "rnnsearch": LikelihoodTrainer,
    "lstm": LikelihoodTrainer,
    "vnmt": VariationalTrainer,
    "vrnmt": VariationalTrainer,
    "sent": VariationalTrainer,
    "sdec": VariationalTrainer,
    "introvnmt": IntrospectiveTrainer,
    "bpechar": LikelihoodTrainer,
    "recatten": LikelihoodTrainer,
    "convencoder": LikelihoodTrainer,
    "aevnmt": AutoEncodingTrainer,
    "adversarial": AdversarialTrainer,
    "transformer": LikelihoodTrainer,
    "vnmt_transformer": VariationalTrainer,
    "introvnmt_transformer": IntrospectiveTrainer,
}


def build_trainer(
    system: System,
    config: Config,
    vocab_sizes: tuple[int, int],
    strategy: tf.distribute.Strategy,
) -> Trainer:
    """A trainer for a new model, whose weights depend on `config.seed` alone."""
    _check_hardware(config, strategy)
    keras.utils.set_random_seed(config.seed)
    policy = "mixed_bfloat16" if precision(config) == "bfloat16" else "float32"
    parts = parts_of(system, config.base_system)
    with strategy.scope():
        model = TranslationModel(parts, config.model, vocab_sizes, dtype=policy)
    if _has_gpu() and config.training.cudnn and not config.training.jit_compile:
        model.inferer.use_cudnn()
    stage = getattr(config.stages, system)
    trainer = ContrastiveTrainer if is_contrastive(stage) else TRAINERS[system]
    return trainer(model, config, stage, strategy)


def precision(config: Config) -> str:
    if config.training.precision != "auto":
        return config.training.precision
    return "bfloat16" if _has_bfloat16() else "float32"


def _check_hardware(config: Config, strategy: tf.distribute.Strategy) -> None:
    if config.training.jit_compile and strategy.num_replicas_in_sync > 1 and not _has_gpu():
        raise UserError(
            "XLA can compile a step for several workers or devices only if they are GPUs, and "
            "these are CPUs. Unset training.jit_compile in a new run, or train in one process."
        )
    if config.training.precision == "bfloat16" and gpus.has_gpu_older_than(gpus.AMPERE):
        warn(
            "A GPU here has a compute capability below 8.0, so it has no bfloat16 instructions. "
            "Training will be slow or fail. Set training.precision=auto in a new run."
        )


def _has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def _has_bfloat16() -> bool:
    """Whether the hardware has bfloat16 instructions. Emulated, it is slower than float32."""
    if capabilities := gpus.compute_capabilities():
        return all(each is not None and each >= gpus.AMPERE for each in capabilities)
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu.read_text().split())
