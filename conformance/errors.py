"""Blame is a type: each way that a run can go wrong has its own exception and exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class SchedcheckError(Exception):
    """An error whose message is all that the user needs: it is printed without a traceback."""

    exit_code = 3


class InputError(SchedcheckError):
    """The user's command line or file is wrong. The message names the file, field and fix."""

    exit_code = 2


class HarnessError(SchedcheckError):
    """The cluster or the harness failed. This says nothing about the subject."""


class RejectedStepError(HarnessError):
    """The apiserver found a step's object invalid. In a user's trace, that is bad input."""


class InternalError(SchedcheckError):
    """A part of the harness raised an exception. It ends the run, and nobody else is blamed."""


class SubjectError(SchedcheckError):
    """The subject did not start, or never did its job, so there is nothing to judge."""


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not one of `choices`, with the likeliest fix."""
    names = sorted(choices)
    close = get_close_matches(name, names, n=1)
    fix = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return f"unknown {what} {name!r}: {fix}"
