"""Signatures: the facts by which a bug is recognised. The first of them is its trigger.

Each is a pattern. It matches a fact that starts with its parts, where `*` stands for any part and
`a|b` for either.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from conformance.findings.edits import Steps, edited
from conformance.findings.fact import Fact
from conformance.findings.step_fields import field_paths
from strategies.steps import Change, CreatePod
from strategies.steps.trace import AnyStep, Trace

Signature = Sequence[str]
# The trigger of a race inside the subject, which no step causes. It is taken out by trying again,
# with whatever further wake-up the facts under `race/` allow.
RACE = "race"


def matching(pattern: str, facts: Iterable[Fact]) -> list[Fact]:
    matches = _compiled(pattern).match
    return [fact for fact in facts if matches(fact.text)]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    options = (part.split("|") for part in pattern.split("/"))
    parts = ("[^/]*" if "*" in some else "|".join(map(re.escape, some)) for some in options)
    return re.compile("/".join(f"(?:{part})" for part in parts) + r"(?:/|\Z)")


def contained(signature: Signature, facts: Sequence[Fact]) -> bool:
    return all(pattern == RACE or matching(pattern, facts) for pattern in signature)


def without_trigger(signature: Signature, facts: Sequence[Fact], steps: Steps) -> list[AnyStep]:
    """The steps with every instance of the trigger taken out."""
    return edited(steps, filter(None, (each.without for each in matching(signature[0], facts))))


def sign(facts: Sequence[Fact]) -> tuple[str, ...]:
    """The signature of a reduced failure: all of its facts, since each step in it is needed.

    Those under `race/` say how to try again, and nothing of what happened.
    """
    return tuple(dict.fromkeys(fact.text for fact in facts if not matching(RACE, [fact])))


def signature_of(trace: Trace) -> Signature:
    """A trace's own signature, or else as much of one as its steps and its cause tell."""
    if trace.signature:
        return trace.signature
    fields = [
        "/".join(("field", "*" if isinstance(step, CreatePod) else step.do, *path))
        for step in trace.steps
        for path in field_paths(step)
    ]
    faults_first = sorted(trace.steps, key=lambda step: not isinstance(step, Change))[::-1]
    symptom = [f"symptom/{trace.cause}"] if trace.cause else []
    return tuple(dict.fromkeys([*(f"step/{each.do}" for each in faults_first), *fields, *symptom]))
