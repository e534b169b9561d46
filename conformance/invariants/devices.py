"""What the subject may do to claims on devices, and what it must have done before a bind."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile

from conformance.history import History
from conformance.history.calls import Bind, OtherWrite
from conformance.history.timeline import Exchange, timeline
from conformance.history.views import Window, step_end, window
from conformance.invariants.binding import can_take_room, each_bind, wrong_bind
from conformance.invariants.invariant import Held, Result, Unknown, Violation, decided, invariant
from conformance.invariants.models.revisions import Rewrite, rewrites
from reference_impl.constraints.node_affinity import reaches
from reference_impl.devices import DEVICES
from reference_impl.objects import Claim, Node, Pod
from reference_impl.objects.device import DeviceId
from strategies.features import Feature

_API = "Kubernetes API reference, ResourceClaim"
_NEEDS = (Feature.DEVICES,)


def _allocations(history: History) -> list[Rewrite[Claim]]:
    given = rewrites(history, Claim)
    return [each for each in given if each.after.allocation and not each.before.allocation]


def _each_allocation(
    history: History, check: Callable[[History, Rewrite[Claim]], Result | None]
) -> Iterator[Result]:
    for each in _allocations(history):
        yield from decided(each.position, partial(check, history, each))


def _wrong(made: Rewrite[Claim], cause: str, why: str, timed: bool = True) -> Violation:
    given = ", ".join(f"{pool}/{name}" for _, pool, name in sorted(made.after.held)) or "nothing"
    expected, observed = f"claim {made.after.name} is not given {given}: {why}", "it was"
    consumer = next(iter(made.after.consumers), None)
    return Violation(made.position, cause, expected, observed, timed, consumer)


@invariant(
    "device-exclusive",
    area="devices",
    promised_by="Kubernetes docs, Dynamic Resource Allocation: an allocated device is not "
    "available to other claims.",
    causes="`own-allocation` if the subject had given the device away itself, else `other-claim`.",
    needs=_NEEDS,
)
def device_exclusive(history: History) -> Iterator[Result]:
    """No claim is given a device that another claim has."""
    return _each_allocation(history, _given_twice)


def _crossed(claim: Claim, past: Sequence[Mapping[str, Claim]]) -> set[DeviceId]:
    """The devices that a claim has shared with another since it was given them.

    That happens when another client's allocation crosses the subject's, which may then take the
    device for free as soon as either claim lets go of it.
    """

    def allocated(claims: Mapping[str, Claim]) -> bool:
        return claim.name in claims and claims[claim.name].held == claim.held

    others = (one for claims in takewhile(allocated, reversed(past)) for one in claims.values())
    return {device for one in others if one.name != claim.name for device in one.held & claim.held}


def _given_twice(history: History, made: Rewrite[Claim]) -> Result:
    line, this = timeline(history), made.exchange
    states = line.states["claims"]
    past = states.objects[: states.before(made.position) + 1]
    for other in line.truth(made.position).each(Claim):
        if not (both := (other.held & made.after.held) - _crossed(other, past)):
            continue
        why = f"claim {other.name} has {min(both)[2]}"
        earlier = [
            each.exchange
            for each in _allocations(history)
            if each.after.uid == other.uid and each.position < made.position
        ]
        if earlier and earlier[-1].succeeded and earlier[-1].process == this.process:
            # Had this write been given up and arrived all the same, that would be no decision.
            return _wrong(made, "own-allocation", why, timed=not this.succeeded)
        first = window(history, this, None).states["claims"][-1]
        forms = (
            each.get(other.name)
            for each in states.objects[first : states.before(made.position) + 1]
        )
        if all(form and form.held & both for form in forms):
            return _wrong(made, "other-claim", why)
    return Held(made.position)


@invariant(
    "allocation-is-valid",
    area="devices",
    promised_by=f"{_API} and ResourceSlice: what a request asks for, and that only a pool's newest "
    "generation counts.",
    causes="`no-such-device`, `selector`, `count`, `constraint`, or `nodes` if it can be used from "
    "a node that cannot reach a device.",
    needs=_NEEDS,
)
def allocation_is_valid(history: History) -> Iterator[Result]:
    """A claim is given what it asks for, out of the newest generation of each pool."""
    return _each_allocation(history, _invalid)


def _invalid(history: History, made: Rewrite[Claim]) -> Result:
    span, faults = window(history, made.exchange, None), []
    for _, world in span.only("slices", "device-classes", "nodes").worlds():
        if not (fault := DEVICES.fault(made.after, world)):
            return Held(made.position)
        faults.append(fault)
    return _wrong(made, *faults[0])


@invariant(
    "claims-before-bind",
    area="devices",
    promised_by=f"{_API}: a pod may use a claim only once that is allocated and reserved for it.",
    causes="`no-claim`, `not-allocated`, `not-reserved` or `unreachable`.",
    needs=_NEEDS,
    reads=(Bind,),
)
def claims_before_bind(history: History) -> Iterator[Result]:
    """At a bind, each of the pod's claims is allocated, reserved for it, and usable there."""
    return each_bind(history, _unprepared, lambda spec: spec.claims)


def _unprepared(
    history: History, bind: Exchange[Bind], span: Window, forms: list[Pod]
) -> Result | None:
    line, pod = span.timeline, forms[0]
    if not can_take_room(bind, span.latest(pod.uid)):
        return None
    states, hosts = line.states["claims"], line.states["nodes"].objects
    # The harness's own watch may show the subject's last write only after the bind, or not
    # before the example ends.
    earlier = (each for each in line.own(OtherWrite, bind.position) if each.call.watch == "claims")
    written = max((each.answer.version or 0 for each in earlier if each.answer), default=0)
    if written > states.versions[-1]:
        return Unknown(bind.position, "the example ended before a write showed")
    last = max(states.before(step_end(line, bind.position)), states.up_to(written))
    nodes = [node for at in span.states["nodes"] if (node := hosts[at].get(bind.call.node))]
    for name in pod.spec.claims:
        seen = [each.get(name) for each in states.objects[span.states["claims"][-1] : last + 1]]
        if all(lacks := [_lack(each, pod, nodes) for each in seen]):
            return wrong_bind(bind, pod, lacks[-1], f"claim {name}: {lacks[-1]}", proven=False)
    return Held(bind.position)


def _lack(claim: Claim | None, pod: Pod, nodes: list[Node]) -> str:
    if claim is None or claim.namespace != pod.namespace:
        return "no-claim"
    if claim.allocation is None:
        return "not-allocated"
    if pod.uid not in claim.consumers:
        return "not-reserved"
    usable = not nodes or any(reaches(claim.allocation.nodes, node) for node in nodes)
    return "" if usable else "unreachable"


@invariant(
    "allocation-kept",
    area="devices",
    promised_by=f"{_API}: a claim that is in use must not be deallocated.",
    causes="`cleared`.",
    needs=_NEEDS,
)
def allocation_kept(history: History) -> Iterator[Result]:
    """The subject never clears or changes an allocation that a bound pod uses."""
    for each in rewrites(history, Claim):
        if each.before.allocation:
            yield from decided(each.position, partial(_taken_away, history, each))


def _taken_away(history: History, write: Rewrite[Claim]) -> Result:
    line, claim = timeline(history), write.before
    if write.after.allocation == claim.allocation:
        return Held(write.position)
    lives = (each.get(claim.name) for each in line.states["claims"].objects)
    alike = (each for each in lives if each and each.allocation == claim.allocation)
    users = {uid for each in alike if each.uid == claim.uid for uid in each.consumers}
    states, span = line.states["pods"].objects, window(history, write.exchange, None)
    for at in span.states["pods"]:
        users &= {pod.uid for pod in states[at].values() if pod.charged}
    if not users:
        return Held(write.position)
    user = line.births[min(users)][1]
    expected = f"claim {claim.name} keeps its devices: {user.name} is bound, and uses them"
    return Violation(write.position, "cleared", expected, "the subject took them", True, user.uid)


INVARIANTS = (device_exclusive, allocation_is_valid, claims_before_bind, allocation_kept)
