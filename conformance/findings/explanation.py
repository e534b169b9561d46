"""Turns a failure into what reports show: its steps with their effects, a timeline, node usage."""

from collections.abc import Iterator

from conformance.history import History
from conformance.history.calls import Bind, Call, Event, OtherWrite, StatusWrite
from conformance.history.entries import (
    Arrived,
    Delivered,
    Died,
    Ended,
    Relisted,
    Stepped,
    Stored,
    Waited,
)
from conformance.history.timeline import Exchange, Timeline, timeline
from conformance.invariants.catalogue import Failure
from conformance.invariants.client_behaviour import INVALID
from conformance.invariants.models.assumptions import with_assumptions
from conformance.invariants.models.revisions import rewrites
from reference_impl.constraints.requests import amounts, quantity, requests
from reference_impl.objects import Claim, Volume, VolumeClaim
from reports.model import Mark, NodeUsage, StepLine


def step_lines(failure: Failure) -> list[StepLine]:
    line, end = timeline(failure.history), failure.violation.position
    exchanges = {each.position: each for each in line.every_exchange()}
    lines: list[StepLine] = []
    ended, written = False, dict(_writes_to_claims(failure.history))
    for position, entry in enumerate(line.entries[: end + 1]):
        effect = entry.remark
        if isinstance(entry, Stepped):
            lines.append(StepLine(text=str(entry.step)))
        elif isinstance(entry, Arrived) and _matters(exchanges[position]):
            effect = _call(exchanges[position])
        elif isinstance(entry, Died):
            effect = "no answer" if entry.code is None else f"exit with code {entry.code}"
        elif position in written:
            effect = written[position]
        elif isinstance(entry, Stored) and entry.pod and entry.pod.placeholder and not ended:
            first = line.births[entry.pod.uid][0] == position
            effect = f"the subject creates {entry.pod.name}" if first else effect
        elif isinstance(entry, Stored) and entry.pod and ended:
            effect = _closing(line, position, entry)
        ended |= isinstance(entry, Ended)
        if effect and lines and effect not in lines[-1].effects:
            lines[-1].effects.append(effect)
    return lines


def _writes_to_claims(history: History) -> Iterator[tuple[int, str]]:
    for write in rewrites(history, Claim):
        if write.after.held != write.before.held:
            given = " ".join(f"{pool}/{name}" for _, pool, name in sorted(write.after.held))
            yield write.position, f"{write.after.name} gets {given or 'no devices'}"
    for chosen in rewrites(history, Volume):
        yield chosen.position, f"{chosen.after.name} is chosen for {chosen.after.claim}"
    for placed in rewrites(history, VolumeClaim):
        yield placed.position, f"{placed.after.selected_node} is selected for {placed.after.name}"


def _matters(exchange: Exchange[Call]) -> bool:
    call = exchange.call
    if isinstance(call, Event):
        return call.means is not None
    if isinstance(call, OtherWrite):
        return _meddled(exchange) or _invalid(exchange)
    if not isinstance(call, StatusWrite) or call.nominates or call.marks_victim:
        return True
    return _meddled(exchange) or (call.unschedulable and exchange.applied) or _invalid(exchange)


def _meddled(exchange: Exchange[Call]) -> bool:
    return exchange.held or (exchange.answer is not None and exchange.answer.outcome != "pass")


def _invalid(exchange: Exchange[Call]) -> bool:
    return exchange.answer is not None and exchange.answer.status in INVALID


def _call(exchange: Exchange[Call]) -> str:
    call, answer = exchange.call, exchange.answer
    if exchange.held or answer is None:
        return f"{call}: held" if exchange.held else str(call)
    if exchange.succeeded:
        return f"{call.pod} is bound to {call.node}" if isinstance(call, Bind) else str(call)
    return f"{call}: {answer.status} {answer.message}".strip()


def _closing(line: Timeline, position: int, stored: Stored) -> str:
    """What the harness did by itself, after the last step."""
    assert stored.pod
    pod = stored.pod
    if stored.deleted:
        return f"at the end, {pod.name} is {'reaped' if pod.node else 'deleted'}"
    if line.births[pod.uid][0] != position:
        return ""
    size = (
        f"{name} {quantity(name, n)}" for name, n in requests(pod.spec).items() if name != "pods"
    )
    queue = f" in queue {pod.spec.queue}" if pod.spec.queue else ""
    return f"at the end, {pod.name} asks for {' '.join(size)}{queue}"


def subject_said(failure: Failure) -> str:
    """The subject's own last reason for not scheduling the pod concerned."""
    line, violation = timeline(failure.history), failure.violation
    reasons = [
        each.call.message
        for each in line.exchanges(StatusWrite)
        if each.position <= violation.position and line.uid_of(each) == violation.pod
    ]
    return next(filter(None, reversed(reasons)), "")


def marks(failure: Failure) -> list[Mark]:
    line = timeline(failure.history)
    entries = line.entries[: failure.violation.position + 1]
    start = next((entry.at for entry in entries if isinstance(entry, Stepped)), 0.0)
    end = entries[-1].at if entries else start
    return [
        mark.model_copy(
            update={
                "at": round(mark.at - start, 4),
                "until": mark.until and round(min(mark.until, end) - start, 4),
            }
        )
        for mark in _marks(line, len(entries), end)
        if mark.at >= start
    ]


def _marks(line: Timeline, count: int, end: float) -> Iterator[Mark]:
    stored = {(each.watch, each.version): each for each in line.entries if isinstance(each, Stored)}
    for entry in line.entries[:count]:
        if isinstance(entry, Stepped):
            yield Mark(lane="step", at=entry.at, text=str(entry.step))
        elif isinstance(entry, Waited) and entry.expired:
            yield Mark(lane="step", at=entry.at, text=f"{entry.seconds:.1f} s have passed")
        elif isinstance(entry, Relisted):
            yield Mark(lane="watch", at=entry.at, text=f"{entry.watch} are listed again")
        elif isinstance(entry, Delivered) and (told := stored.get((entry.watch, entry.version))):
            what = "deleted" if told.deleted else f"version {entry.version}"
            yield Mark(lane="watch", at=entry.at, text=f"{entry.watch}/{told.object.name} {what}")
    for each in line.every_exchange():
        if each.position < count and (_matters(each) or isinstance(each.call, StatusWrite)):
            until = each.answer.at if each.answer else end
            failed = each.failed and each.answered < count
            said = each.call.message if isinstance(each.call, StatusWrite) else ""
            text = f"{_call(each)}: {said}" if said else _call(each)
            yield Mark(lane="call", at=each.at, until=until, text=text, failed=failed)


def usage(failure: Failure) -> list[NodeUsage]:
    line, position = timeline(failure.history), failure.violation.position + 1
    world = with_assumptions(line, position, line.truth(position))
    found = []
    for node in world.nodes:
        demands = {pod.name: requests(pod.spec) for pod in world.pods_on(node.name)}
        for resource, room in amounts(node.allocatable).items():
            pods = {name: demand[resource] for name, demand in demands.items() if demand[resource]}
            if resource == "cpu" or (pods and (resource != "pods" or room < 10)):
                found.append(
                    NodeUsage(node=node.name, resource=resource, allocatable=room, pods=pods)
                )
    return found
