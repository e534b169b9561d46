"""The limit on open files, which otherwise shows as a time-out or as the subject's fault."""

import errno
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager

from conformance.errors import HarnessError

SYMPTOM = "too many open files"
# With fewer than this to spare, the proxy may have turned one of the subject's calls away.
_SPARE = 8


def advice() -> str:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (
        f"The limit on open files is {limit}: raise it, as with `ulimit -n {max(4096, 2 * limit)}`."
    )


def exhausted() -> HarnessError:
    return HarnessError(f"schedcheck has {SYMPTOM}. {advice()}")


def caused(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, is the want of a file descriptor."""
    while error and getattr(error, "errno", None) != errno.EMFILE:
        error = error.__cause__ or error.__context__
    return error is not None


def check() -> None:
    """Raise if this process is at its limit, or nearly."""
    spare: list[int] = []
    try:
        with named():
            while len(spare) < _SPARE:
                spare.append(os.open(os.devnull, os.O_RDONLY))
    finally:
        for descriptor in spare:
            os.close(descriptor)


@contextmanager
def named() -> Iterator[None]:
    """Replace an error that the limit has caused by one that says so."""
    try:
        yield
    except Exception as error:
        if caused(error):
            raise exhausted() from error
        raise
