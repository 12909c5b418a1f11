"""The processes of one job, as TF_CONFIG lists them. Without it there is one, the chief."""

import json
import os
from typing import Any, NamedTuple

from tf_introvnmt.errors import UserError

ROLES = "chief", "worker"


class Task(NamedTuple):
    number: int  # 0 is the chief, which alone writes to the run's folder
    total: int


def this_task() -> Task:
    """This process's place among those of the job.

    Raises:
        UserError: TF_CONFIG is malformed, or does not list this process.
    """
    try:
        return _task_in(json.loads(os.environ.get("TF_CONFIG") or "{}"))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UserError(
            'TF_CONFIG does not list workers with this one among them. Write it as {"cluster": '
            '{"worker": ["HOST:PORT", ...]}, "task": {"type": "worker", "index": 0}}, or unset it.'
        ) from None


def _task_in(tf_config: Any) -> Task:
    cluster = tf_config.get("cluster")
    if not cluster:
        return Task(0, 1)
    for role, addresses in cluster.items():
        if role not in ROLES or not isinstance(addresses, list):
            raise ValueError(role)
    tasks = [(role, index) for role in ROLES for index in range(len(cluster.get(role, [])))]
    own = tf_config["task"]["type"], tf_config["task"]["index"]
    return Task(tasks.index(own), len(tasks))
