"""Starts local workers by forking one process that has imported the harness.

A worker that imports it itself takes seconds of CPU time, and shares no memory with the others.
execnet can only start a command, so it is given fork_client.py, which hands its pipes over.
"""

import gc
import importlib
import marshal
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from conformance.errors import HarnessError
from conformance.run.signals import hold_interrupt

_CLIENT = Path(__file__).with_name("fork_client.py")
# Relative, to stay within the limit on a socket's path.
_SOCKET = "workers"
_IMPORTED = ("conformance.plugin", "conformance.run.worker", "xdist.plugin", "xdist.remote")


@contextmanager
def fork_server(folder: Path) -> Iterator[str]:
    """Gives the execnet spec of a worker. The server listens in `folder`, which must be private."""
    command = [sys.executable, "-P", "-u", "-m", __name__, str(folder)]
    hold_interrupt(True)
    try:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    finally:
        hold_interrupt(False)
    with server:
        try:
            if not (server.stdout and server.stdout.readline()):
                raise HarnessError("the process that starts the lanes did not start")
            client = [sys.executable, "-I", "-S", str(_CLIENT), str(folder), _SOCKET]
            yield f"popen//python={shlex.join(client)}"
        finally:
            server.kill()


def _serve(folder: str) -> None:
    """Fork for each client, until standard input closes."""
    listener = socket.socket(socket.AF_UNIX)
    with chdir(folder):
        listener.bind(_SOCKET)
    listener.listen()
    print("listening")
    for module in _IMPORTED:
        importlib.import_module(module)
    # A collection would write to every page, and so end the sharing.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return _work(client)
    return None


def _work(client: socket.socket) -> None:
    """Do what the client was started for, with its pipes and its environment."""
    for own, pipe in enumerate(socket.recv_fds(client, 1, 2)[1]):
        os.dup2(pipe, own)
        os.close(pipe)
    with client.makefile("rb") as sent:
        code, environment = marshal.load(sent)
    os.environ.clear()
    os.environ.update(environment)
    # `python -c` runs it in the main module, and execnet's code relies on that.
    exec(code, vars(sys.modules["__main__"]))


if __name__ == "__main__":
    _serve(sys.argv[1])
