"""The devices of all the processes of a job, and how those processes agree."""

import contextlib
import functools
import hashlib
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.interruption import immediate_interruption


def join_team() -> "Team":
    """This process's team. With several workers, it waits until all have come."""
    task = this_task()
    if task.total == 1:
        return Team(default_strategy())
    note(f"Worker {task.number} of {task.total} is waiting for the others.")
    with immediate_interruption():
        strategy = default_strategy()
    return Team(strategy)


def default_strategy() -> tf.distribute.Strategy:
    """Mirrors over the workers of TF_CONFIG, or over the visible GPUs, or else runs on the CPU."""
    if this_task().total > 1:
        return _across_workers()
    gpus = [gpu.name for gpu in tf.config.list_logical_devices("GPU")]
    return mirrored_over(*gpus) if gpus else mirrored_over("/cpu:0")


@functools.cache
def mirrored_over(*devices: str) -> tf.distribute.MirroredStrategy:
    """Gives the one strategy that this process has for those devices.

    A new strategy would number its all-reduces from the start again, and TensorFlow would then
    confuse them with those of an earlier run in the same process.
    """
    return tf.distribute.MirroredStrategy(list(devices))


@functools.cache
def _across_workers() -> tf.distribute.MultiWorkerMirroredStrategy:
    # Left to choose, TensorFlow sends the gradients of GPUs through host memory and gRPC.
    implementations = tf.distribute.experimental.CommunicationImplementation
    has_gpus = bool(tf.config.get_visible_devices("GPU"))
    options = tf.distribute.experimental.CommunicationOptions(
        implementation=implementations.NCCL if has_gpus else implementations.AUTO
    )
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
    except (tf.errors.OpError, RuntimeError) as error:
        first_line = str(error).partition("\n")[0]
        raise UserError(
            f"This worker cannot join the others ({first_line:.200}). Check that its port in "
            "TF_CONFIG is free, and that TensorFlow has run nothing before."
        ) from None


class Team:
    """The processes that train one run together.

    Every process must make the same calls, in the same order. For a process that is alone, they
    cost nothing.
    """

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self._task = this_task()
        self.is_chief = self._task.number == 0
        self.is_alone = self._task.total == 1

        @tf.function(input_signature=[tf.TensorSpec([None, None], tf.float64)], autograph=False)
        def mean(values: tf.Tensor) -> tf.Tensor:
            return strategy.reduce("MEAN", strategy.run(tf.identity, (values,)), None)

        self._mean = mean

    def devices(self) -> str:
        """This process's devices, as in "GPU:0, GPU:1"."""
        names = self.strategy.extended.worker_devices
        return ", ".join(name.rpartition("device:")[2] for name in names)

    def gather(self, *values: float) -> np.ndarray:
        """Waits until all have come this far, and gives their values [processes, len(values)]."""
        if self.is_alone:
            return np.array([values], np.float64)
        # Each process fills in only its own row, so the mean over all devices holds every row,
        # scaled by that process's share of the devices. A last column of ones reveals the share.
        table = np.zeros([self._task.total, len(values) + 1])
        table[self._task.number] = *values, 1
        means = self._mean(table).numpy()
        scaled_values, shares = means[:, :-1], means[:, -1:]
        return np.asarray(scaled_values / shares)

    def chiefs(self, array: np.ndarray) -> np.ndarray:
        """The chief's version of an `array` that every process has."""
        return np.asarray(self.gather(*array.flat)[0], array.dtype).reshape(array.shape)

    def check_same(self, what: str, value: object, remedy: str) -> None:
        """Refuses to go on unless `value` has the same `repr` in every process."""
        digest = int.from_bytes(hashlib.sha256(repr(value).encode()).digest()[:4])
        digests = self.gather(digest)[:, 0].round()
        if len(set(digests)) > 1:
            raise UserError(f"The workers do not have the same {what}. {remedy}")

    @contextlib.contextmanager
    def reporting_lost_workers(self) -> Iterator[None]:
        """Turns TensorFlow's errors for a worker that is gone into one message."""
        try:
            yield
        except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError):
            if self.is_alone:
                raise
            raise UserError(
                "A worker has stopped, or cannot be reached. Start the same command on every "
                "worker again, and the run goes on from its last checkpoint."
            ) from None
