"""Child processes and temporary folders that do not outlive us, even if we are killed.

Each has a guard: a shell that blocks reading a pipe whose other end only we hold. However we end,
the kernel closes that pipe, and the guard cleans up. Unlike PR_SET_PDEATHSIG, this reaches
grandchildren, does not depend on which thread started the child, and works beyond Linux.
"""

import errno
import os
import resource
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from conformance.errors import HarnessError
from conformance.masking import masked

_TAIL_BYTES = 64 * 1024
_KILL_GROUP = "kill -s KILL 0"
# The processes that write there are dying at the same moment, hence the second attempt.
_REMOVE_FOLDER = 'rm -rf -- "$1"; sleep 0.2; rm -rf -- "$1"'


@contextmanager
def _enough_files() -> Iterator[None]:
    """Keep our own want of file descriptors from being blamed on the program that we start."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EMFILE, errno.ENFILE):
            raise
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        raise HarnessError(
            f"too many open files to start a process (the limit is {limit}): "
            "raise it with `ulimit -n`, or use fewer --workers"
        ) from error


@_enough_files()
def _guard(action: str, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP INT TERM; read _; {action}", "schedcheck", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={**os.environ, "PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
        process_group=0,
    )


def _dismiss(guard: subprocess.Popen[bytes]) -> None:
    """Kill a guard and its group. Until it is reaped, no other group can take its number."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(guard.pid, signal.SIGKILL)
    guard.communicate()


class Process:
    """A running program, in a process group of its own that ends as a whole.

    Its output is appended to `log`; with `pipes`, only its standard error is. `env` is its whole
    environment, and ours by default. A program that cannot be started raises OSError.
    """

    def __init__(
        self,
        argv: Sequence[str | os.PathLike[str]],
        *,
        log: Path | None = None,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pipes: bool = False,
    ) -> None:
        self._log = log
        self._guard = _guard(_KILL_GROUP)
        try:
            with _enough_files(), ExitStack() as files:
                output = files.enter_context(log.open("ab")) if log else subprocess.DEVNULL
                self._child = subprocess.Popen(
                    argv,
                    stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
                    stdout=subprocess.PIPE if pipes else output,
                    stderr=output,
                    env=env,
                    cwd=cwd,
                    process_group=self._guard.pid,
                )
        except BaseException:
            _dismiss(self._guard)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def stdin(self) -> IO[bytes]:
        assert self._child.stdin, "started without pipes"
        return self._child.stdin

    @property
    def stdout(self) -> IO[bytes]:
        assert self._child.stdout, "started without pipes"
        return self._child.stdout

    def exit_code(self) -> int | None:
        """None while it runs, and minus the signal's number if one ended it."""
        return self._child.poll()

    def wait(self, timeout: float) -> int | None:
        """The exit code, or None if it still runs after `timeout` seconds."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout)
        return self.exit_code()

    def stop(self, grace: float = 0) -> None:
        """Kill it and all that it started; with `grace`, send SIGTERM that many seconds before."""
        if self._guard.returncode is not None:
            return
        if grace:
            self._child.terminate()
            self.wait(grace)
        _dismiss(self._guard)
        self._child.kill()  # It may have left the group.
        self._child.wait()
        for pipe in filter(None, (self._child.stdin, self._child.stdout)):
            with suppress(OSError):
                pipe.close()

    def failure(self, name: str) -> str | None:
        """How it has ended, in words, or None while it runs."""
        if (code := self.exit_code()) is None:
            return None
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        tail = self.log_tail(8) if code >= 0 else ""
        return f"{name} {how}" + (f". The end of its log:\n{tail}" if tail else "")

    def log_tail(self, lines: int = 30) -> str:
        return last_lines(self._log, lines) if self._log else ""


def log_end(log: Path, limit: int, start: int = 0) -> tuple[str, int]:
    """The last whole lines after `start` that fit in `limit` bytes, and how many bytes are cut.

    Secrets are masked. Part of a line is never given, since it might hold part of a secret.
    """
    try:
        with log.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            too_long = size - start > limit
            file.seek(size - limit - 1 if too_long else start)
            data = file.read(size - file.tell()) if size > start else b""
    except OSError:
        return "", 0
    if too_long:
        data = data.partition(b"\n")[2]
    return masked(data.decode(errors="replace")), size - start - len(data) if too_long else 0


def last_lines(log: Path, lines: int) -> str:
    return "\n".join(log_end(log, _TAIL_BYTES)[0].splitlines()[-lines:])


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder in `parent`, by default the system's place for temporary files."""
    folder = Path(parent or tempfile.gettempdir(), f"schedcheck-{secrets.token_urlsafe(6)}")
    folder = folder.absolute()
    with ExitStack() as cleanup:
        # The guard comes first, so that the folder is never without one.
        cleanup.callback(_dismiss, _guard(_REMOVE_FOLDER, str(folder)))
        folder.mkdir(mode=0o700)
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


@contextmanager
def last_will(module: str, *arguments: str) -> Iterator[None]:
    """Run `python -m module` if we are killed inside this block, and not otherwise."""
    guard = _guard('exec "$@"', sys.executable, "-P", "-m", module, *arguments)
    try:
        yield
    finally:
        _dismiss(guard)
