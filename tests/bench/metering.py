"""Runs the command line, and samples what its processes use."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from conformance.findings.coordination import Coordination
from reports import Report, read_report

ROLES = ("harness", "cluster", "subjects")
_PROGRESS = re.compile(r"([\d,]+) steps in ([\d,.]+) s")


@dataclass(frozen=True)
class Sample:
    """The seconds of `cpu` used so far, and the bytes of `memory`, by each of the `ROLES`."""

    at: float
    cpu: Counter[str]
    memory: Counter[str]
    disk: int


@dataclass(frozen=True)
class Measured:
    """`progress` has each (seconds of search, steps) that the run printed."""

    report: Report
    samples: list[Sample]
    progress: list[tuple[float, int]]


def measure(
    *arguments: object,
    out: Path,
    env: Mapping[str, str] = {},
    enough: Callable[[], bool] = lambda: False,
) -> Measured:
    """`schedcheck run`, whose search is ended early once `enough` says so."""
    command = [sys.executable, "-P", "-m", "conformance.cli", "run", *map(str, arguments)]
    samples, progress, began = [], [], time.monotonic()
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as scratch,
        psutil.Popen(
            [*command, "--out", out],
            env={**os.environ, **env, "TMPDIR": scratch},
            stdout=subprocess.PIPE,
            text=True,
        ) as run,
    ):

        def listen() -> None:
            for line in run.stdout:
                if found := _PROGRESS.search(line):
                    steps, seconds = (each.replace(",", "") for each in found.groups())
                    progress.append((float(seconds), int(steps)))

        listener = threading.Thread(target=listen)
        listener.start()
        while run.poll() is None:
            with suppress(psutil.Error, OSError):
                samples.append(_sample(run, Path(scratch), time.monotonic() - began))
            if enough():
                for folder in Path(scratch).glob("schedcheck-*"):
                    Coordination(folder).stop()
            time.sleep(5)
        listener.join()
    return Measured(read_report(out), samples, progress)


def _sample(run: psutil.Process, scratch: Path, at: float) -> Sample:
    cpu, memory = Counter[str](), Counter[str]()
    for process in (run, *run.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            forked = "conformance.run.fork_server" in process.cmdline()
            role = "harness" if forked or run.pid in (process.pid, process.ppid()) else "subjects"
            role = "cluster" if process.name() in ("kube-apiserver", "etcd") else role
            cpu[role] += times.user + times.system
            if process is not run:
                cpu["subjects"] += times.children_user + times.children_system
            # Proportional size: pages that processes share are counted once.
            memory[role] += process.memory_full_info().pss
    disk = 0
    for file in scratch.rglob("*"):
        with suppress(OSError):
            disk += file.lstat().st_blocks * 512
    return Sample(at, cpu, memory, disk)
