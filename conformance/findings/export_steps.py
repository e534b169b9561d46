"""A finding's steps as instructions for a person who has kubectl.

A step's commands depend on the cluster that it meets. A history has recorded that. Without one,
the cluster is worked out from the steps, and what only the subject can have done is assumed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from conformance.findings import explanation, export_commands
from conformance.findings.export_commands import Kubectl
from conformance.history.entries import Ended, Probed, Stepped, Stored
from conformance.history.timeline import timeline
from conformance.invariants.catalogue import Failure
from conformance.targets.model import Target, Timing
from reference_impl.objects import World
from reference_impl.objects.kinds import kind_of
from strategies.steps import (
    INITIAL,
    Change,
    DelayWatch,
    DeletePod,
    Intercept,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    StartStandby,
    Step,
    StopLeader,
)
from strategies.steps.batch import BatchStep
from strategies.steps.evictor import RunEvictor

# A pod that the subject has turned down backs off for a second before it is tried again.
_PAUSE = 2
_NEEDS = (
    (Intercept | Release, "a held or failed call of the scheduler's"),
    (DelayWatch | ResumeWatch | Relist, "a watch of the scheduler's that is delayed or cut"),
    (Restart, "the scheduler to be killed and started again"),
    (StartStandby, "two instances of the scheduler, with leader election"),
    (StopLeader, "the leading instance to be killed, or to lose its Lease"),
    (RunEvictor, "a run of the evictor, with the limits that its step gives"),
)


@dataclass(frozen=True)
class Instruction:
    """One part of an export's report.

    `needs` is what it takes beyond kubectl, and `effects` are what the subject was seen to do next.
    """

    title: str
    commands: Sequence[str] = ()
    remark: str = ""
    needs: str = ""
    effects: Sequence[str] = ()


class Instructions:
    """Writes the instructions of one trace, in order."""

    def __init__(self, kubectl: Kubectl, target: Target | None) -> None:
        timing = (target.timing if target else Timing()).multiplied()
        self._kubectl = kubectl
        self._pause = [f"sleep {max(_PAUSE, math.ceil(timing.quiet + timing.slack))}"]
        if target and target.pods.running:
            self._pause += export_commands.start_bound_pods()
        self._deadline = f"sleep {math.ceil(timing.deadline)}"

    def recorded(self, failure: Failure) -> Iterator[Instruction]:
        """The steps of a history up to its violation, and what the harness did after them."""
        line, end = timeline(failure.history), failure.violation.position
        stepped = [each for each in failure.history.each(Stepped) if each[0] <= end]
        story = explanation.step_lines(failure)
        for number, ((position, entry), told) in enumerate(zip(stepped, story, strict=True), 1):
            instruction = self._step(number, entry.step, line.truth(position))
            yield replace(instruction, effects=told.effects)
        if closing := list(self._closing(failure)):
            remark = (
                "The kubelet removes the pods that are terminating. To measure the room that the"
                " scheduler believes to be free, pending pods may be deleted and probes created."
            )
            yield Instruction("After the last step", [*self._pause, *closing], remark)
        yield self._look()

    def assumed(self, steps: Sequence[Step]) -> Iterator[Instruction]:
        """The steps of a trace that has no history."""
        world = INITIAL
        for number, step in enumerate(steps, 1):
            if isinstance(step, Change):
                met = (each for each in _possible(step, world) if step.applied(each))
                world = next(met, world)
            yield self._step(number, step, world)
            world = (step.applied(world) if isinstance(step, Change) else None) or world
        yield self._look()
        remark = "The kubelet now removes the pods that are terminating. Some bugs show only then."
        reap = export_commands.reap_terminating_pods()
        yield Instruction("Look again", [*reap, self._deadline, *export_commands.look()], remark)

    def _step(self, number: int, step: Step, world: World) -> Instruction:
        title = f"{number}. {step}"
        if not isinstance(step, Change):
            needs = (text for kinds, text in _NEEDS if isinstance(step, kinds))
            return Instruction(title, needs=next(needs, "a component adapter"))
        after = step.applied(world)
        if after is None:
            return Instruction(title, remark="This step does not apply here, so it does nothing.")
        commands = list(self._kubectl.change(world, after))
        if not (commands or isinstance(step, BatchStep)):
            commands = [self._kubectl.touch(each) for each in _named(step, world)]
        if step.no_wait:
            remark = "The next step follows at once. kubectl may be too slow for this race."
            return Instruction(title, commands, remark)
        return Instruction(title, [*commands, *self._pause])

    def _closing(self, failure: Failure) -> Iterator[str]:
        line, end = timeline(failure.history), failure.violation.position
        ended = probing = False
        for position, entry in enumerate(line.entries[: end + 1]):
            ended |= isinstance(entry, Ended)
            probing |= isinstance(entry, Probed)
            if not (ended and isinstance(entry, Stored) and entry.pod):
                continue
            before = line.truth(position).pod(entry.pod.name)
            if entry.deleted and before and (before.terminating or not before.node):
                yield from self._kubectl.change(World.of([before]), World())
                yield from self._pause
            elif probing and not before:
                yield from self._kubectl.change(World(), World.of([entry.pod]))
                yield from self._pause

    def _look(self) -> Instruction:
        remark = (
            "Wait as long as schedcheck waits for a pod. Then list the pods, the events, and the"
            " calls on pods that the apiserver has refused since it started."
        )
        return Instruction("Look", [self._deadline, *export_commands.look()], remark)


def _possible(step: Change, world: World) -> list[World]:
    """The world, and what the subject may have made of the step's pod, the likeliest first."""
    pod = world.pod(getattr(step, "pod", ""))
    if pod is None:
        return [world]
    bound = pod.on(pod.node or "a-node") if pod.waiting else pod
    states = [bound, pod] if isinstance(step, DeletePod) else [pod, bound]
    states.append(replace(bound, terminating=True))
    return [*(world.with_pods([each]) for each in states), world.without([pod])]


def _named(step: Change, world: World) -> list[object]:
    """The objects that a step names, by a field that is called after their kind."""
    names = {(each.name, str(getattr(step, each.name))) for each in fields(step)}
    return [each for each in world.objects if (kind_of(each).noun, each.name) in names]
