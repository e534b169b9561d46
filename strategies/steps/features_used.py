"""The features without which a trace's steps cannot be judged."""

from collections.abc import Iterable, Iterator, Sequence

from strategies.features import Feature, Features
from strategies.steps import (
    CreatePod,
    DeleteGang,
    DeleteQueue,
    ReportSize,
    ResizePod,
    SetBudget,
    SetGang,
    SetQueue,
    StartStandby,
    Step,
    UpdatePod,
)
from strategies.steps.devices import DeviceStep
from strategies.steps.volumes import CreateVolumeClaim, SetStorageClass, VolumeStep


def features_used(steps: Iterable[Step]) -> Features:
    """The features of one example. A subject that lacks one may rightly ignore what it asks."""
    listed = list(steps)
    return frozenset((*(feature for step in listed for feature in _used_by(step)), *_edits(listed)))


def _edits(steps: Sequence[Step]) -> Iterator[Feature]:
    made: set[tuple[Feature, str]] = set()
    for step in steps:
        match step:
            case SetGang(gang=name) | SetQueue(queue=name):
                edit = Feature.GANG_EDITS if isinstance(step, SetGang) else Feature.QUEUE_EDITS
                yield from [edit] if (edit, name) in made else ()
                made.add((edit, name))
            case DeleteGang():
                made.discard((Feature.GANG_EDITS, step.gang))
            case DeleteQueue():
                made.discard((Feature.QUEUE_EDITS, step.queue))


def _used_by(step: Step) -> Iterator[Feature]:
    if isinstance(step, ResizePod):
        yield Feature.IN_PLACE_RESIZE
    if isinstance(step, SetBudget):
        yield Feature.DISRUPTION_BUDGETS
    if isinstance(step, SetGang):
        yield from [Feature.GANGS, *[Feature.GANG_ROLES] * bool(step.roles)]
    if isinstance(step, SetQueue):
        yield from [Feature.QUEUES, *[Feature.QUEUE_TREE] * bool(step.parent)]
    if isinstance(step, ReportSize):
        yield Feature.PENDING_RESIZES
    if isinstance(step, UpdatePod) and step.narrow:
        yield Feature.NODE_AFFINITY
    if isinstance(step, StartStandby):
        yield Feature.FAILOVER
    if isinstance(step, DeviceStep):
        yield Feature.DEVICES
    if isinstance(step, VolumeStep):
        yield Feature.VOLUMES
    if isinstance(step, SetStorageClass) and step.wait:
        yield Feature.VOLUME_BINDING
    if isinstance(step, CreateVolumeClaim) and "ReadWriteOncePod" in step.modes:
        yield Feature.SINGLE_POD_VOLUMES
    if not isinstance(step, CreatePod):
        return
    spec = step.spec
    extended = any(
        "/" in name and not name.startswith("schedcheck.dev/")
        for each in spec.containers
        for name in each.requests
    )
    ports = any(each.host_ports for each in spec.containers)
    uses = {
        Feature.POD_SHAPES: spec.init_containers or spec.overhead or extended or ports,
        Feature.NODE_AFFINITY: spec.node_affinity,
        Feature.POD_AFFINITY: spec.affinity or spec.anti_affinity,
        Feature.TOPOLOGY_SPREAD: any(rule.hard for rule in spec.spread),
        Feature.SCHEDULING_GATES: spec.gates,
        Feature.POD_LEVEL_RESOURCES: spec.requests,
        Feature.POD_FINALIZERS: step.finalizer,
        Feature.DEVICES: spec.claims,
        Feature.CLAIM_TEMPLATES: spec.templated,
        Feature.VOLUMES: spec.volumes,
    }
    yield from (feature for feature, used in uses.items() if used)
