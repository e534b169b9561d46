"""What chance decided in an example, written into its steps so that a replay goes the same way."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from conformance.findings.edits import Steps
from conformance.history.calls import Bind, Call, written_name
from conformance.history.entries import Ended, Stepped
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.invariants.catalogue import Failure
from strategies.steps import CreatePod, Intercept


def without_ties(failure: Failure) -> Steps:
    """Pods are born where the subject put them, and intercepts name the writes that they met.

    An intercept does so only if another write of its kind came in the same step.
    """
    line, steps = timeline(failure.history), failure.steps
    starts = [position for position, _ in failure.history.each(Stepped)]

    def during(exchange: Exchange[Call]) -> int:
        return bisect_left(starts, exchange.position) - 1

    for bind in line.exchanges(Bind):
        number = during(bind)
        step = steps[number] if 0 <= number < len(steps) - 1 else None
        if (
            isinstance(step, CreatePod)
            and step.pod == bind.call.pod
            and bind.succeeded
            and not (bind.held or step.spec.claims or step.spec.volumes)
            and len(line.truth(bind.position).nodes) > 1
        ):
            steps[number] = replace(step, node=bind.call.node)
    for number, intercept, met in intercepted(line):
        alike = (each for each in line.every_exchange() if each.call.write == intercept.write)
        names = {written_name(each.call) for each in alike if during(each) == during(met)}
        if len(names) > 1 and number < len(steps):
            steps[number] = replace(intercept, pod=written_name(met.call) or None)
    return steps


def intercepted(line: Timeline) -> Iterator[tuple[int, Intercept, Exchange[Call]]]:
    """Each intercept that met a write, with its number in the trace and that write."""
    writes = {each.position: each for each in line.every_exchange()}
    armed: dict[int, Intercept] = {}
    taken = 0
    for position, entry in enumerate(line.entries):
        if isinstance(entry, Ended):
            return
        if isinstance(entry, Stepped):
            if isinstance(entry.step, Intercept):
                armed[taken] = entry.step
            taken += 1
        elif write := writes.get(position):
            kind, name = write.call.write, written_name(write.call)
            for number in [at for at, each in armed.items() if each.meets(kind, name)][:1]:
                yield number, armed.pop(number), write
