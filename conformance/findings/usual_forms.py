"""The forms of a step that no one field shows to be unusual, each with the way to a usual one."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from reference_impl.constraints.requests import amount
from reference_impl.devices import MOST_DEVICES
from reference_impl.objects import Container, DeviceOption, DeviceRequest, Quantities
from strategies.steps import CreatePod
from strategies.steps.devices import CreateClaim
from strategies.steps.trace import AnyStep
from strategies.steps.volumes import SetAttachLimit

# More than any node has, and still far from overflowing when it is counted in thousandths.
_PLENTY = 10**12


def _options(change: Callable[[int, DeviceOption], DeviceOption]) -> Callable[[AnyStep], AnyStep]:
    def changed(step: AnyStep) -> AnyStep:
        if not isinstance(step, CreateClaim):
            return step
        options = ((change(*each) for each in enumerate(it.options)) for it in step.requests)
        return replace(step, requests=tuple(DeviceRequest(tuple(each)) for each in options))

    return changed


def _modest_pod(step: AnyStep) -> AnyStep:
    def capped(sizes: Quantities) -> Quantities:
        huge = {name for name, text in sizes.items() if amount("cpu", text) > 1000 * _PLENTY}
        return {**sizes, **dict.fromkeys(huge, str(_PLENTY))}

    def container(old: Container) -> Container:
        return replace(old, requests=capped(old.requests), limits=capped(old.limits))

    if not isinstance(step, CreatePod):
        return step
    spec = replace(
        step.spec,
        containers=tuple(map(container, step.spec.containers)),
        init_containers=tuple(map(container, step.spec.init_containers)),
        requests=capped(step.spec.requests),
    )
    return replace(step, spec=spec)


def _with_each_claim_once(step: AnyStep) -> AnyStep:
    if not isinstance(step, CreatePod):
        return step
    return replace(step, spec=replace(step.spec, claims=tuple(dict.fromkeys(step.spec.claims))))


def _limited(step: AnyStep) -> AnyStep:
    if isinstance(step, SetAttachLimit) and step.limit is None:
        return replace(step, limit=1000)
    return step


USUAL_FORMS: Mapping[str, Callable[[AnyStep], AnyStep]] = {
    "set-attach-limit/limit/none": _limited,
    "create-pod/claims/repeated": _with_each_claim_once,
    "create-pod/requests/huge": _modest_pod,
    "create-claim/count/huge": _options(
        lambda _, old: replace(old, count=old.count and min(old.count, MOST_DEVICES))
    ),
    "create-claim/count/all-in-later-option": _options(
        lambda index, old: replace(old, count=old.count or 1) if index else old
    ),
}
