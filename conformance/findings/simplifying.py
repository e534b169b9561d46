"""Candidates for the reducer that have the same steps, with fewer details."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

from conformance.findings.edits import Steps
from conformance.invariants.catalogue import Failure
from reference_impl.constraints.requests import quantity, requests
from reference_impl.objects import (
    Container,
    Device,
    DeviceRequest,
    PodSpec,
)
from strategies.steps import (
    AddNode,
    CreatePod,
)
from strategies.steps.devices import CreateClaim, GenerateClaim, SetDeviceClass, SetSlice
from strategies.steps.trace import AnyStep


def plainer(failure: Failure) -> Iterator[Steps]:
    """One kind of detail goes from every step at once. First of all, a pod's details all go."""
    steps = failure.steps
    changes: list[Callable[[PodSpec], PodSpec]] = [_bare, _one_container]
    changes += [
        lambda spec, name=field.name: replace(spec, **{name: getattr(PodSpec(), name)})
        for field in fields(PodSpec)
        if field.name not in ("containers", "gang", "role", "queue", "claims")
    ]
    changes.append(lambda spec: replace(spec, claims=(), templated=False))
    for change in changes:
        yield [
            replace(step, spec=change(step.spec)) if isinstance(step, CreatePod) else step
            for step in steps
        ]
    for name in ("no_wait", "namespace", "foreign", "finalizer", "taints", "cordoned"):
        yield [_default(step, name) for step in steps]
    for kind in (CreatePod, AddNode):
        yield [_default(step, "labels") if isinstance(step, kind) else step for step in steps]
    yield from _plainer_claims(steps)


def _bare(spec: PodSpec) -> PodSpec:
    """Without any constraint but its size, and with all that it names."""
    kept = ("containers", "priority", "gang", "role", "queue", "claims", "volumes", "templated")
    return PodSpec(**{name: getattr(_one_container(spec), name) for name in kept})


def _plainer_claims(steps: Steps) -> Iterator[Steps]:
    def each(kind: Any, change: Callable[[Any], dict[str, Any]]) -> Steps:
        return [replace(step, **change(step)) if isinstance(step, kind) else step for step in steps]

    def unselective(claim: CreateClaim) -> dict[str, Any]:
        return {"requests": tuple(map(any_device, claim.requests))}

    def any_device(request: DeviceRequest) -> DeviceRequest:
        return replace(request, options=tuple(replace(o, selectors=()) for o in request.options))

    yield each(SetDeviceClass, lambda _: {"selectors": ()})
    yield each(CreateClaim | GenerateClaim, unselective)
    yield each(CreateClaim | GenerateClaim, lambda _: {"constraints": ()})
    yield each(SetSlice, lambda it: {"devices": tuple(Device(d.name) for d in it.devices)})


def _default(step: AnyStep, name: str) -> AnyStep:
    """A creation without one of its optional fields. Of other steps, only `no_wait` is a detail."""
    if name != "no_wait" and not isinstance(step, AddNode | CreatePod):
        return step
    return type(step)(**{key: value for key, value in vars(step).items() if key != name})


def _one_container(spec: PodSpec) -> PodSpec:
    """The same demand and ports, in one container."""
    demand = {name: quantity(name, n) for name, n in requests(spec).items() if name != "pods"}
    limits = {name: text for name, text in demand.items() if "/" in name}
    ports = (port for each in (*spec.containers, *spec.init_containers) for port in each.host_ports)
    container = Container(demand, limits, tuple(ports))
    return replace(spec, containers=(container,), init_containers=(), overhead={}, requests={})
