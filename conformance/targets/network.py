"""A network namespace for a subject whose ports cannot be closed or moved."""

import sys
from pathlib import Path

from conformance.errors import HarnessError
from conformance.processes import Process

TUNNEL = (sys.executable, "-I", "-S", str(Path(__file__).with_name("tunnel.py")))


class Network:
    """A namespace with only a loopback interface, on which `port` leads to that port outside."""

    def __init__(self, port: int, folder: Path) -> None:
        self._tunnel = Process(
            (*TUNNEL, "open", str(port)), log=folder / "tunnel.log", env={}, cwd=folder, pipes=True
        )
        said = self._tunnel.stdout.readline().decode().strip()
        if not said.isdigit():
            self.close()
            raise HarnessError(
                f"isolate_network: no network namespace could be made ({said or 'no answer'}), so "
                "the subject was not started. It needs Linux, and root or user namespaces: see "
                "the sysctls user.max_user_namespaces and "
                "kernel.apparmor_restrict_unprivileged_userns"
            )
        self._holder = said

    def inside(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        """The command that runs `argv` in the namespace, or fails without running it."""
        return (*TUNNEL, "enter", self._holder, *argv)

    def close(self) -> None:
        self._tunnel.stop()
