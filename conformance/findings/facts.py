"""The facts of a failure: what happened in its history, in words that name no object and no bug.

A fact is a path such as `call/bind/pod-deleted`. Most come with the edit that takes them out of
the trace. docs/triage.md lists the families.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import partial
from typing import Any

from conformance.findings import edits
from conformance.findings.edits import Edit
from conformance.findings.usual_forms import USUAL_FORMS
from conformance.history.calls import Bind, Call, Removal, StatusWrite
from conformance.history.entries import Delivered, Ended, Relisted, Stepped, Stored
from conformance.history.timeline import Exchange, timeline
from conformance.invariants.catalogue import Failure
from conformance.invariants.models.assumptions import with_assumptions
from reference_impl.constraints.fit import FIT, Blocker
from reference_impl.objects import Attachment, Node, Pod, Requirement, World
from reference_impl.objects.kinds import kind_named
from reference_impl.preemption import PREEMPTION
from reference_impl.volumes import VOLUMES
from strategies.steps import AddNode, CreatePod, Intercept, Release, Watch
from strategies.steps.trace import AnyStep
from strategies.steps.volumes import AttachVolume, SetVolume

# Nearly every step has these, so they tell no two failures apart.
_COMMON = ("do", "no_wait", "pod", "node", "requests", "limits", "allocatable", "topology_key")
# A new object that is of no use to any pod.
_IDLE: dict[Watch, AnyStep] = {
    "nodes": AddNode("wake-up", {"cpu": "1m"}),
    "volumes": SetVolume("wake-up"),
}


@dataclass(frozen=True)
class Fact:
    text: str
    without: Edit | None = None


def facts(failure: Failure) -> list[Fact]:
    """The facts up to the violation, from the most particular family to the least."""
    reader = _Reader(failure)
    return [
        *reader.relists(),
        *reader.calls(),
        *reader.reused_names(),
        *reader.shared_volumes(),
        *reader.early_pods(),
        *reader.placements(),
        *reader.fields(),
        *reader.unusual_forms(),
        *reader.steps_taken(),
        *reader.situation(),
        *reader.retries(),
        Fact(f"symptom/{failure.violation.cause}"),
    ]


def field_paths(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path to each field of a step that is not at its default."""
    if isinstance(value, tuple):
        yield from [(*path, "several")] if len(value) > 1 else ()
        for each in value:
            yield from field_paths(each, path)
    elif isinstance(value, Requirement):
        yield (*path, value.operator)
    elif is_dataclass(value):
        given = [
            each.name
            for each in fields(value)
            if edits.default(value, each.name) not in (MISSING, getattr(value, each.name))
        ]
        for name in (each for each in given if each not in _COMMON):
            yield from field_paths(getattr(value, name), (*path, name))
        if path and not given:
            yield (*path, "empty")
    else:
        yield path


class _Reader:
    """Reads the facts off one history. A step's number is its place in the trace."""

    def __init__(self, failure: Failure) -> None:
        self._line = timeline(failure.history)
        self._violation = failure.violation
        self._end = failure.violation.position + 1
        self._entries = list(enumerate(self._line.entries[: self._end]))
        self._starts = [at for at, entry in self._entries if isinstance(entry, Stepped)]
        self._steps = failure.history.steps(self._end)
        self._world = self._line.truth(self._end)

    def relists(self) -> Iterator[Fact]:
        """What a relist merged: a pod that went, or that was replaced by another of its name."""
        line, pods = self._line, self._line.states["pods"]
        for at, relist in self._entries:
            if not isinstance(relist, Relisted) or relist.watch != "pods":
                continue
            after = pods.objects[pods.up_to(relist.version)]
            for name, old in pods.objects[pods.up_to(relist.since)].items():
                binds = [
                    each
                    for each in line.own(Bind, at)
                    if line.uid_of(each) == old.uid and (each.pending(at) or each.succeeded)
                ]
                was = "bound" if old.node else "assumed" if binds else "pending"
                new = after.get(name)
                if new and new.uid != old.uid:
                    born = self._number(line.births[new.uid][0])
                    yield Fact(
                        f"relist/replaced/{was}-to-{'bound' if new.node else 'pending'}",
                        edits.rename_from(self._steps, born, "pod"),
                    )
                if not new or new.uid != old.uid or (new.finished and not old.finished):
                    yield Fact(f"relist/ended/{was}", self._heard_in_time(binds, at))

    def calls(self) -> Iterator[Fact]:
        """Each write that was held or failed, and what became of its pod meanwhile."""
        intercepts = self._intercepts()
        for each in self._line.every_exchange():
            if each.position >= self._end or not each.call.write:
                continue
            marks = isinstance(each.call, StatusWrite) and each.call.marks_victim
            call = f"call/{'victim-mark' if marks else each.call.write}"
            undisturbed = self._undisturbed(each, intercepts.get(each.position))
            for change in self._overtaken_by(each) if marks or each.call.write != "status" else ():
                prompt = edits.unhurried(self._steps, "pods")
                yield Fact(f"{call}/{change}", edits.together(undisturbed, prompt))
            answer = each.answer if each.answered < self._end else None
            if answer and (answer.outcome != "pass" or answer.status >= 500):
                yield Fact(f"{call}/failed", undisturbed)
            if each.held:
                yield Fact(f"{call}/held", undisturbed)
            if isinstance(each.call, Bind) and any(
                pod.nominated == each.call.node and pod.name != each.call.pod
                for pod in self._line.truth(each.position).pods
            ):
                yield Fact(f"{call}/beside-nominee", edits.drop_pods(self._steps, [each.call.pod]))

    def reused_names(self) -> Iterator[Fact]:
        for kind, field in ((CreatePod, "pod"), (AddNode, "node")):
            names = [getattr(each, field) if type(each) is kind else None for each in self._steps]
            for number, name in enumerate(names):
                if name and name in names[:number]:
                    renamed = edits.rename_from(self._steps, number, field)
                    yield Fact(f"reused-name/{field}", renamed)

    def shared_volumes(self) -> Iterator[Fact]:
        """Each pod that mounts a claim twice, or one that another pod at the end mounts too."""
        mounted: list[str] = []
        for pod in (each for each in self._world.pods if not each.finished):
            if len({*pod.spec.volumes} - {*mounted}) < len(pod.spec.volumes):
                born = self._number(self._line.births[pod.uid][0])
                unmounted = partial(_reset_if, CreatePod.do, ("spec", "volumes"))
                yield Fact("shared/volume", edits.rewrite([born], unmounted))
            mounted += pod.spec.volumes

    def early_pods(self) -> Iterator[Fact]:
        """Each pod that the subject was told of before an object that the pod names."""
        born = {
            (each.watch, each.version): at for at, each in self._entries if isinstance(each, Stored)
        }
        firsts = dict(self._line.births.values())
        for at, entry in self._entries:
            birth = born.get(("pods", entry.version), -1) if isinstance(entry, Delivered) else -1
            if birth not in firsts:
                continue
            pod, told = firsts[birth], self._line.told(at)
            named = {"claims": pod.spec.claims, "volume-claims": pod.spec.volumes}
            named |= {"gangs": (pod.spec.gang or "",), "queues": (pod.spec.queue or "",)}
            for watch, name in [(key, one) for key, some in named.items() for one in some if one]:
                kind = kind_named(watch)
                if not told.named(kind.type, name):
                    first = edits.made_before(self._steps, self._number(birth), kind.noun, name)
                    prompt = edits.unhurried(self._steps, watch)
                    yield Fact(f"pod-before/{watch}", edits.together(first, prompt))

    def placements(self) -> Iterator[Fact]:
        """Each pod that came to be on a node in spite of a constraint."""
        placed = {self._violation.pod}
        for at, entry in self._entries:
            pod = entry.pod if isinstance(entry, Stored) else None
            if pod is None or not pod.charged or pod.uid in placed:
                continue
            placed.add(pod.uid)
            world = with_assumptions(self._line, at, self._line.truth(at)).without([pod])
            node = world.node(pod.node)
            for obstacle in FIT.obstacles(pod.on(None), node, world) if node else ():
                dropped = edits.drop_pods(self._steps, [pod.name])
                yield Fact(f"placed-despite/{obstacle.blocker}", dropped)

    def fields(self) -> Iterator[Fact]:
        """The fields of each step; those of a new pod go by the role that it has at the end."""
        born = {self._number(at): pod for at, pod in reversed(self._line.births.values())}
        final = {pod.uid: pod for pod in self._world.pods}
        found = []
        for number, step in enumerate(self._steps):
            owner: str = step.do
            if isinstance(step, CreatePod):
                uid = born[number].uid if number in born else None
                owner = "own" if uid == self._violation.pod else _role(final.get(uid or ""))
            for path in field_paths(step):
                top = path[:2] if path[0] == "spec" else path[:1]
                plainer = edits.rewrite([number], partial(_reset_if, step.do, top))
                found.append(Fact("/".join(("field", owner, *path)), plainer))
        return iter(sorted(found, key=lambda fact: not fact.text.startswith("field/own/spec")))

    def unusual_forms(self) -> Iterator[Fact]:
        for number, step in enumerate(self._steps):
            for name, usual in USUAL_FORMS.items():
                if usual(step) != step:
                    yield Fact(f"field/{name}", edits.rewrite([number], usual))

    def steps_taken(self) -> Iterator[Fact]:
        """Each kind of step, the last first, with the role that its pod had then."""
        for number, step in reversed(list(enumerate(self._steps))):
            text, at = f"step/{step.do}", self._starts[number]
            world = self._line.truth(at)
            if pod := world.pod(getattr(step, "pod", None) or ""):
                assumed = with_assumptions(self._line, at, world).pod(pod.name) != pod
                own = pod.uid == self._violation.pod
                text += f"/{'own' if own else 'assumed' if assumed else _role(pod)}"
            yield Fact(text, edits.drop(number))

    def situation(self) -> Iterator[Fact]:
        """How things stand for the pod concerned, if it is pending."""
        world = self._world
        pod = next((each for each in world.pods if each.uid == self._violation.pod), None)
        if pod is None or pod.node:
            return
        empty = world.without(world.pods)
        if any(FIT.fits(pod, node, empty) for node in world.nodes):
            yield Fact("own/fits-alone")
        if any(_fits_in_part(pod, node, world) for node in world.nodes):
            yield Fact("own/fits-in-part", edits.drop_pods(self._steps, [pod.name]))
        used = {name for _, name in VOLUMES.used([pod], world, unbound=False)}
        attached = [
            n for n, s in enumerate(self._steps) if type(s) is AttachVolume and s.volume in used
        ]
        if any(each.volume in used for each in world.each(Attachment)):
            yield Fact("own/volume-attached", edits.drop(*attached))
        lower = [each.name for each in world.pods if each.priority < pod.priority]
        named = self._violation.cause.split("/")
        for blocker in _lifted_by_preemption(pod, world):
            if blocker not in named:
                yield Fact(f"own/also-blocked/{blocker}", edits.drop_pods(self._steps, lower))

    def retries(self) -> Iterator[Fact]:
        """The ways to wake the pod concerned once more, without hiding a wake-up that never came.

        One is a second change of the kind that changed last. Any will do if the pod is seen to
        have been tried since.
        """
        news = [
            (at, e) for at, e in self._entries if isinstance(e, Delivered) and e.watch != "pods"
        ]
        for told, last in news[-1:]:
            tries = (
                each for each in self._line.every_exchange() if told < each.position < self._end
            )
            if any(self._line.uid_of(each) == (self._violation.pod or "") for each in tries):
                yield Fact("race/retried", edits.append(_IDLE["nodes"]))
            elif last.watch in _IDLE:
                yield Fact(f"race/{last.watch}", edits.append(_IDLE[last.watch]))

    def _number(self, position: int) -> int:
        """The number of the step that was under way."""
        return max(bisect_left(self._starts, position) - 1, 0)

    def _intercepts(self) -> dict[int, int]:
        """The number of the intercept that each write met, by the position of the write."""
        calls = {each.position: each.call for each in self._line.every_exchange()}
        armed: list[tuple[str, int]] = []
        met = {}
        for at, entry in self._entries:
            if isinstance(entry, Stepped) and isinstance(entry.step, Intercept):
                armed.append((entry.step.write, self._number(at + 1)))
            elif isinstance(entry, Ended):
                break
            elif at in calls and (first := [e for e in armed if e[0] == calls[at].write][:1]):
                armed.remove(first[0])
                met[at] = first[0][1]
        return met

    def _undisturbed(self, exchange: Exchange[Call], intercept: int | None) -> Edit:
        if intercept is None:
            return edits.together()
        last = self._number(min(exchange.answered, self._end))
        released = exchange.answered < self._end and isinstance(self._steps[last], Release)
        releases = [last] if exchange.held and released else []
        return edits.together(edits.let_through(intercept), edits.drop(*releases))

    def _heard_in_time(self, binds: list[Exchange[Bind]], relist: int) -> Edit:
        """The subject hears of its bind before the relist, or else of all that happened."""
        if binds and binds[-1].answered < relist:
            return edits.catch_up_after(self._number(binds[-1].answered), "pods")
        return edits.catch_up_after(max(self._number(relist) - 1, 0), "pods")

    def _overtaken_by(self, exchange: Exchange[Call]) -> Iterator[str]:
        """How a write's pod differed by its answer from the pod that it was made for."""
        call, known = exchange.call, self._line.pod_of(exchange)
        if known is None:
            return
        world = self._line.truth(min(exchange.answered, self._end))
        now = next((pod for pod in world.pods if pod.uid == known.uid), None)
        if now is None or (now.terminating and isinstance(call, Bind)):
            yield "pod-deleted"
        elif isinstance(call, Removal | StatusWrite):
            yield from ["pod-finished"] if now.finished else ()
        elif isinstance(call, Bind):
            differences = {
                "pod-bound-elsewhere": now.node not in (None, call.node),
                "pod-relabelled": now.labels != known.labels,
                "pod-resized": now.spec.containers != known.spec.containers,
            }
            yield from (name for name, differs in differences.items() if differs)


def _fits_in_part(pod: Pod, node: Node, world: World) -> bool:
    """Whether the node lacks nothing but room, and has some of each resource that it lacks."""
    free = FIT.free(node, world)
    blockers = {each.blocker for each in FIT.obstacles(pod, node, world)}
    lacking = FIT.requests(pod.spec) - free
    return blockers == {Blocker.RESOURCES} and all(free[name] > 0 for name in lacking)


def _role(pod: Pod | None) -> str:
    if pod is None or pod.finished:
        return "gone"
    return "placed" if pod.node else "nominee" if pod.nominated else "pending"


def _reset_if(do: str, path: tuple[str, ...], step: AnyStep) -> AnyStep:
    return edits.reset(step, path) if step.do == do else step


def _lifted_by_preemption(pod: Pod, world: World) -> list[str]:
    nodes = (node for node in world.nodes if PREEMPTION.helps(pod, node, world))
    return sorted({str(each.blocker) for node in nodes for each in FIT.obstacles(pod, node, world)})
