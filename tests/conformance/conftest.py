"""A command in the background on a terminal of its own, and what it leaves behind."""

import json
import os
import pty
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest


class Background:
    """Its temporary files go to `temporary`, which also marks every process that it starts."""

    def __init__(self, command, cwd, temporary, env, eventually):
        self.cwd, self.temporary, self._eventually = cwd, temporary, eventually
        self._written = bytearray()
        terminal, inside = pty.openpty()
        own = {"TMPDIR": str(temporary), "TERM": "xterm", "COLUMNS": "200"}
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env={**os.environ, **own, **env},
            stdin=subprocess.DEVNULL,
            stdout=inside,
            stderr=inside,
            process_group=0,
        )
        os.close(inside)
        self._reader = threading.Thread(target=self._read, args=[terminal], daemon=True)
        self._reader.start()

    @property
    def output(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self._written.decode(errors="replace"))

    def await_output(self, pattern):
        self._eventually(lambda: re.search(pattern, self.output) or self.process.poll() is not None)
        assert re.search(pattern, self.output), self.output

    def await_search(self):
        self.await_output(r"[1-9]\d* examples?, \d+ steps?")

    def find(self, word):
        """One of its descendants, by a word of the command line. A fork comes before its parent."""
        below = psutil.Process(self.process.pid).children(recursive=True)
        for each in reversed(below):
            with suppress(psutil.Error):
                if any(word in part for part in each.cmdline()):
                    return each
        raise AssertionError(f"no {word} among {below}")

    def finish(self):
        code = self.process.wait(timeout=300)
        self._reader.join(timeout=60)
        return code

    def report(self, out="results"):
        return json.loads((self.cwd / out / "report.json").read_text())

    def leftovers(self):
        alive = []
        for each in psutil.process_iter():
            with suppress(psutil.Error):
                if each.environ().get("TMPDIR", "").startswith(str(self.temporary)):
                    alive.append(each.cmdline())
        return alive + list(self.temporary.iterdir())

    def await_nothing_left(self):
        with suppress(AssertionError):
            self._eventually(lambda: not self.leftovers(), timeout=30)
        assert self.leftovers() == []

    def _read(self, terminal):
        with suppress(OSError), open(terminal, "rb", buffering=0) as stream:
            while data := stream.read(65536):
                self._written += data


@pytest.fixture
def background(tmp_path, eventually):
    """Start `schedcheck` with these arguments. `under(temporary)` gives a command to wrap it in."""
    started = []

    def start(*arguments, env={}, under=lambda _: (), module="conformance.cli"):  # noqa: B006
        temporary = Path(tempfile.mkdtemp(prefix="t", dir=tmp_path))
        command = [*under(temporary), sys.executable, "-P", "-m", module, *arguments]
        started.append(Background(command, tmp_path, temporary, env, eventually))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
