"""The facts of a failure. docs/triage.md lists their families."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from conformance.findings import edits
from conformance.findings.edits import Edit
from conformance.findings.fact import Fact
from conformance.findings.pending_facts import pending_facts
from conformance.findings.step_fields import extremes, field_paths, moderated
from conformance.findings.ties import intercepted
from conformance.history.calls import Bind, Call, Removal, StatusWrite
from conformance.history.entries import Delivered, Relisted, Stepped, Stored
from conformance.history.timeline import Exchange, timeline
from conformance.invariants.catalogue import Failure
from conformance.invariants.models.assumptions import with_assumptions
from reference_impl.constraints.fit import FIT
from reference_impl.objects import Pod, World
from reference_impl.objects.kinds import Kind, kind_named
from strategies.steps import AddNode, CreatePod, Release
from strategies.steps.trace import AnyStep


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
        *reader.steps_taken(),
        *pending_facts(failure),
        Fact(f"symptom/{failure.violation.cause}"),
    ]


class _Reader:
    """Reads the facts off one history. A step's number is its place in the trace."""

    def __init__(self, failure: Failure) -> None:
        self._line = timeline(failure.history)
        self._violation = failure.violation
        self._end = failure.violation.position + 1
        self._entries = list(enumerate(self._line.entries[: self._end]))
        self._starts = [at for at, entry in self._entries if isinstance(entry, Stepped)]
        self._steps = failure.steps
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
        intercepts = {met.position: number for number, _, met in intercepted(self._line)}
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
            named |= {"nodes": (pod.node or "",)}
            for watch, name in [(key, one) for key, some in named.items() for one in some if one]:
                kind = kind_named(watch)
                if not _has(told, kind, name):
                    taken_out = [edits.unhurried(self._steps, watch)]
                    if not _has(self._line.truth(birth), kind, name):
                        number = self._number(birth)
                        taken_out.append(edits.made_before(self._steps, number, kind.noun, name))
                    yield Fact(f"pod-before/{watch}", edits.together(*taken_out))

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
            for path in dict.fromkeys(extremes(step)):
                plainer = edits.rewrite([number], partial(moderated, path=path))
                found.append(Fact("/".join(("field", owner, *path)), plainer))
        return iter(sorted(found, key=lambda fact: not fact.text.startswith("field/own/spec")))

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

    def _number(self, position: int) -> int:
        """The number of the step that was under way."""
        return max(bisect_left(self._starts, position) - 1, 0)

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


def _has(world: World, kind: Kind, name: str) -> bool:
    return any(each.name == name for each in world.each(kind.type))


def _role(pod: Pod | None) -> str:
    if pod is None or pod.finished:
        return "gone"
    return "placed" if pod.node else "nominee" if pod.nominated else "pending"


def _reset_if(do: str, path: tuple[str, ...], step: AnyStep) -> AnyStep:
    return edits.reset(step, path) if step.do == do else step
