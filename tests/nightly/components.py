"""No false alarm in 2,000 examples of each component machine: `pytest -n 2` on this file."""

import subprocess
from pathlib import Path

import pytest

from conformance import check

EXAMPLES = 2000
KUBE_SCHEDULER = Path(__file__).parents[2] / "adapters" / "go" / "kube-scheduler"


@pytest.mark.parametrize("machine", ["cache", "preemption", "eviction"])
def test_the_reference(machine):
    check("reference", machine, examples=EXAMPLES, out=f"results/nightly/reference-{machine}")


def test_the_real_cache_of_kube_scheduler():
    subprocess.run(["go", "build", "-o", "kube-scheduler-cache"], cwd=KUBE_SCHEDULER, check=True)
    out = "results/nightly/kube-scheduler-cache"
    check(KUBE_SCHEDULER / "target.toml", "cache", examples=EXAMPLES, out=out)
