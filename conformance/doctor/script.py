"""What a check of the doctor's is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from conformance.history.calls import Bind
from conformance.history.timeline import Timeline
from reference_impl.objects import Container, PodSpec
from strategies.features import Feature
from strategies.steps import AddNode, CreatePod, Step


@dataclass(frozen=True)
class Expect:
    """A line of a script that waits until the history shows `what`."""

    what: str
    shown: Callable[[Timeline], bool]


@dataclass(frozen=True)
class Pause:
    """A line of a script that gives the subject the time to do something wrong."""


@dataclass(frozen=True)
class DoctorCheck:
    """A script of steps and of what must follow from them.

    One that `preempts` is tried only if plain preemption has worked. `advice` is shown if it fails.
    """

    name: str
    script: tuple[Step | Expect | Pause, ...]
    feature: Feature | None = None
    preempts: bool = False
    advice: str | None = None


def of_feature(
    feature: Feature, *script: Step | Expect | Pause, preempts: bool = False
) -> DoctorCheck:
    advice = f"If it does not promise {feature}, take that out of features."
    return DoctorCheck(feature.value, script, feature, preempts, advice)


def node(name: str, cpu: int = 4, **labels: str) -> AddNode:
    return AddNode(name, {"cpu": str(cpu), "memory": "8Gi"}, labels)


def pod(name: str, cpu: int = 1, node: str | None = None, **spec: Any) -> CreatePod:
    containers = (Container({"cpu": str(cpu), "memory": "1Gi"}),)
    return CreatePod(name, PodSpec(containers, **spec), {"app": name}, node=node)


def bound(pod: str, node: str) -> Expect:
    def shown(line: Timeline) -> bool:
        binds = (each.call for each in line.exchanges(Bind) if each.applied)
        return any((bind.pod, bind.node) == (pod, node) for bind in binds)

    return Expect(f"{pod} is bound to {node}", shown)


def only_later(pod: CreatePod, node: AddNode) -> tuple[Step | Expect | Pause, ...]:
    """The pod may go on none of the nodes so far, and then on a new one."""
    return pod, Pause(), node, bound(pod.pod, node.node)
