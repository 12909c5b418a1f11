"""Builds the model and the trainer of a system on the hardware at hand."""

from pathlib import Path

import keras
import tensorflow as tf

from tf_introvnmt.catalog import System, parts_of
from tf_introvnmt.config import Config, is_contrastive
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.training.adversarial import AdversarialTrainer
from tf_introvnmt.training.contrastive import ContrastiveTrainer
from tf_introvnmt.training.introspective import IntrospectiveTrainer
from tf_introvnmt.training.likelihood import (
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


def _has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def _has_bfloat16() -> bool:
    """Whether the hardware has bfloat16 instructions. Emulated, it is slower than float32."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu.read_text().split())
