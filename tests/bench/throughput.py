"""Steps a second at each level, beside the bare apiserver's write rate, as a Markdown table."""

import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from conformance.cluster.backends import open_cluster
from tests.bench.metering import measure

CLIENTS = 8
RUNS = (("kube-scheduler", "black-box"), ("reference", "black-box"), ("reference", "component"))


def bare_rate(seconds: float) -> float:
    """Writes a second by clients that each create a small pod, change its labels and delete it."""
    with open_cluster("local") as endpoint:
        client, pods = endpoint.client(), "/api/v1/namespaces/bench/pods"
        client.request("POST", "/api/v1/namespaces", {"metadata": {"name": "bench"}})
        spec = {"containers": [{"name": "main", "image": "none"}]}
        labels = {"metadata": {"labels": {"changed": "yes"}}}
        end = time.monotonic() + seconds

        def write(number: int) -> int:
            for turn in count():
                if time.monotonic() > end:
                    break
                name = f"p{number}-{turn}"
                replies = (
                    client.request("POST", pods, {"metadata": {"name": name}, "spec": spec}),
                    client.request(
                        "PATCH", f"{pods}/{name}", labels, "application/merge-patch+json"
                    ),
                    client.request("DELETE", f"{pods}/{name}"),
                )
                assert all(reply.ok for reply in replies), replies
            return 3 * turn

        with ThreadPoolExecutor(CLIENTS) as pool:
            return sum(pool.map(write, range(CLIENTS))) / seconds


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    seconds = parser.parse_args().seconds
    bare = bare_rate(10)
    print(f"Bare apiserver: {bare:.0f} writes a second from {CLIENTS} clients.\n")
    print("| Target | Level | Lanes | Steps/s | Of bare | Harness's share of CPU | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    for target, level in RUNS:
        with tempfile.TemporaryDirectory() as out:
            run = measure(target, "--level", level, "--budget", seconds, "--seed", 1, out=Path(out))
        rate = run.report.stats.steps / run.report.stats.seconds
        cpu = max((each.cpu for each in run.samples), key=lambda cpu: cpu["harness"])
        memory = max(each.memory.total() for each in run.samples)
        setup = run.report.runs[0]
        print(
            f"| {setup.target} | {level} | {setup.workers} | {rate:.0f} | {rate / bare:.1%} "
            f"| {cpu['harness'] / cpu.total():.0%} | {memory / 1e9:.1f} GB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
