"""The processes of one job, as TF_CONFIG lists them. Without it there is one, the chief."""

import json
import os
from typing import NamedTuple

from tf_introvnmt.errors import UserError

ROLES = "chief", "worker"


class Task(NamedTuple):
    number: int  # 0 is the chief, which alone writes to the run's folder
    total: int


def this_task() -> Task:
    try:
        settings = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not (cluster := settings.get("cluster")):
            return Task(0, 1)
        lists = [cluster.get(role, []) for role in ROLES]
        tasks = [(role, i) for role in ROLES for i in range(len(cluster.get(role, [])))]
        if cluster.keys() <= set(ROLES) and all(isinstance(each, list) for each in lists):
            return Task(
                tasks.index((settings["task"]["type"], settings["task"]["index"])), len(tasks)
            )
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise UserError(
        'TF_CONFIG does not list workers with this one among them. Write it as {"cluster": '
        '{"worker": ["HOST:PORT", ...]}, "task": {"type": "worker", "index": 0}}, or unset it.'
    )
