"""Many clients at once, each sending one sentence at a time, with every answer checked.

python -m tools.serving.load_test --server=http://localhost:8501 --input=dev.en
"""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from absl import app, flags

from tf_introvnmt import Client, UserError
from tf_introvnmt.data.lines import read_lines


def measure(server: str, lines: Sequence[str], clients: int) -> dict[str, float]:
    """Deals the `lines` out. An answer is wrong if it is not what the line gets in a batch."""
    with Client(server) as client:
        right = dict(zip(lines, client.translate(lines), strict=True))
    seconds = []
    lost = []
    wrong = []

    def send(own: Sequence[str]) -> None:
        with Client(server, retries=0) as client:  # a retry would hide a lost request
            for line in own:
                sent = time.perf_counter()
                try:
                    if client.translate([line]) != [right[line]]:
                        wrong.append(line)
                except UserError:
                    lost.append(line)
                seconds.append(time.perf_counter() - sent)

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, (lines[i::clients] for i in range(clients))))
    elapsed = time.perf_counter() - start
    return {
        "requests": len(seconds),
        "lost": len(lost),
        "wrong": len(wrong),
        "requests_per_second": round(len(seconds) / elapsed, 1),
        **{f"p{p}_ms": round(1000 * float(np.percentile(seconds, p))) for p in (50, 99)},
    }


def main(_: list[str]) -> None:
    values = flags.FLAGS
    print(json.dumps(measure(values.server, list(read_lines(values.input)), values.clients)))


if __name__ == "__main__":
    flags.DEFINE_string("server", None, "A URL, as for translate --server.", required=True)
    flags.DEFINE_string("input", None, "The sentences; each is one request.", required=True)
    flags.DEFINE_integer("clients", 32, "How many send at once.", lower_bound=1)
    app.run(main)
