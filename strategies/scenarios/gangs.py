"""Gangs that just fit or just do not, and what may befall their members."""

from dataclasses import replace
from functools import partial

from reference_impl.constraints.fit import FIT
from reference_impl.objects import Gang, Pod, World
from strategies.features import Feature
from strategies.objects.batch import ROLES, gang_edits
from strategies.objects.pods import pinned
from strategies.scenarios import queues
from strategies.scenarios.interleavings import at_times
from strategies.scenarios.setup import Steps, enough_nodes, intercepted, lagging, release_all
from strategies.step_factory import MOST_PODS, StepFactory
from strategies.steps import (
    Change,
    CreatePod,
    DeleteGang,
    DeletePod,
    ReapPod,
    Restart,
    SetGang,
    SetPhase,
    UpdateNode,
    UpdatePod,
)

_LOW, _HIGH = -10, 100


def start(factory: StepFactory) -> Steps:
    """The members of a new gang arrive one by one. If it has to wait, something then changes."""
    rng = factory.rng
    if len(factory.cluster.world().pods) > MOST_PODS - 3:
        return (yield from go_on(factory))
    queue = None
    if Feature.QUEUES in factory.features and rng.chance(0.7):
        queue = yield from queues.some_queue(factory)
    gang = _gang(factory, queue)
    unlike = rng.chance(0.25)
    yield from enough_nodes(factory, 2 if unlike and rng.chance(0.7) else 1)
    world = factory.cluster.world()
    members = _members(factory, gang, world, _size(factory, gang.minimum, world), unlike)
    late = members.pop() if rng.chance(0.15) else None
    yield from intercepted(factory, "bind", 0.4, passed=rng.below(gang.minimum))
    yield from intercepted(factory, rng.choice(("gangs-update", "gangs-status")), 0.08)
    yield from lagging(factory, "gangs", _arrivals(factory, gang, members), 0.12)
    yield from at_times(factory, 0.8 if factory.held("bind") else 0.2, _names(factory, gang.gang))
    yield from release_all(factory)
    if late:
        yield replace(late, pod=factory.pod_name(factory.cluster.world()))
    if any(pod.node is None for pod in factory.cluster.world().members(gang.gang)):
        yield from _end_wait(factory, gang.gang)
    elif rng.chance(0.5):
        yield from _change_members(factory, gang.gang)


def go_on(factory: StepFactory) -> Steps:
    """A gang that is there loses members, or is edited, and gets new ones."""
    if not factory.cluster.world().each(Gang) and len(factory.cluster.world().pods) < MOST_PODS - 3:
        yield from _running_gang(factory, 0)
    if gangs := factory.cluster.world().each(Gang):
        yield from _change_members(factory, factory.rng.choice(gangs).name)


def preempt(factory: StepFactory) -> Steps:
    """A gang outranks the pods that fill the nodes. Without them it just fits, or just does not."""
    world, gang = factory.cluster.world(), replace(_gang(factory, None), priority=_HIGH)
    if len(world.pods) + len(world.nodes) + gang.minimum > MOST_PODS + 2:
        return
    cpu = _size(factory, gang.minimum, world)
    for node in world.nodes:
        free = FIT.free(node, world)["cpu"]
        parts = 1 + (len(factory.cluster.world().pods) < MOST_PODS // 2 and factory.rng.chance(0.4))
        for _ in range(parts if free > 1 else 0):
            filler = factory.plain_pod(
                factory.cluster.world(), {"cpu": free // parts}, priority=_LOW
            )
            yield replace(filler, node=node.name, no_wait=True)
            yield SetPhase(filler.pod, no_wait=True)
    yield from intercepted(factory, "removal", 0.2)
    yield from _arrivals(factory, gang, _members(factory, gang, world, cpu))
    yield from _reap(factory)


def be_preempted(factory: StepFactory) -> Steps:
    """A pod wants the room of some members of a gang that it outranks."""
    if len(factory.cluster.world().pods) > MOST_PODS - 4:
        return
    yield from _running_gang(factory, _LOW)
    world = factory.cluster.world()
    victims = [(pod, node) for pod, node in world.placed if pod.spec.gang and pod.priority == _LOW]
    if victims:
        victim, node = factory.rng.choice(victims)
        wanted = FIT.requests(victim.spec)["cpu"] * factory.rng.weighted({1: 3, 2: 1})
        cpu = max(FIT.free(node, world)["cpu"], 0) + wanted
        yield pinned(factory.plain_pod(world, {"cpu": cpu}, priority=_HIGH), node)
        yield from _reap(factory)


def _gang(factory: StepFactory, queue: str | None) -> SetGang:
    rng = factory.rng
    minimum, roles = rng.weighted({2: 6, 3: 3, 4: 0.7, 1: 0.5}), {}
    if Feature.GANG_ROLES in factory.features and minimum > 1 and rng.chance(0.35):
        first = rng.randint(1, minimum - 1)
        roles = dict(zip(ROLES, (first, minimum - first), strict=False))
    return SetGang(factory.new_name("g"), minimum, queue, roles)


def _size(factory: StepFactory, count: int, world: World) -> int:
    """Millicores of which the nodes have room for `count`, for one fewer, or for plenty."""
    free = [max(FIT.free(node, world)["cpu"], 0) for node in world.nodes]
    sizes = {room // part + more for room in free for part in range(1, 6) for more in (0, 100)}
    options = (
        (("gang-room", max(min(sum(room // size for room in free) - count, 1), -2)), size)
        for size in sorted(size for size in {*sizes, 100} if size >= 100)
    )
    near = [(situation, size) for situation, size in options if situation[1] > -2]
    return factory.rng.rarest(near, factory.seen) or 100


def _members(
    factory: StepFactory, gang: SetGang, world: World, cpu: int, unlike: bool = False
) -> list[CreatePod]:
    """Pods for each role, and at times one more. Their names are given as they arrive."""
    rng = factory.rng
    roles: list[str | None] = [role for role, least in gang.roles.items() for _ in range(least)]
    roles = roles or [None] * gang.minimum
    roles += [rng.choice(roles)] * rng.chance(0.3)
    drawn = factory.pod(world, {"cpu": cpu}) if rng.chance(0.3) else None
    model = replace(drawn or factory.plain_pod(world, {"cpu": cpu}), namespace="default")
    members = [model] * len(roles)
    if unlike and len(world.nodes) > 1 and rng.chance(0.7):
        nodes, small = rng.shuffled(world.nodes), factory.plain_pod(world, {"cpu": min(cpu, 500)})
        members = [pinned(small, nodes[at % len(nodes)]) for at in range(len(roles))]
    elif unlike:
        other = factory.pod(
            world, {"cpu": rng.choice((cpu // 2, cpu * 2))}, rng.choice(factory.blockers)
        )
        members[-1] = replace(other, namespace="default")
    joined = partial(replace, gang=gang.gang, queue=gang.queue, priority=gang.priority)
    return [
        replace(pod, spec=joined(pod.spec, role=role, may_preempt=True))
        for pod, role in zip(members, rng.shuffled(roles), strict=True)
    ]


def _arrivals(factory: StepFactory, gang: SetGang, members: list[CreatePod]) -> Steps:
    yield gang
    hurried = factory.rng.chance(0.5)
    for number, member in enumerate(members, 1):
        name, last = factory.pod_name(factory.cluster.world()), number == len(members)
        yield replace(member, pod=name, no_wait=hurried and not last)
        yield from at_times(factory, 0 if last or hurried else 0.25, _names(factory, gang.gang))


def _running_gang(factory: StepFactory, priority: int) -> Steps:
    gang, world = replace(_gang(factory, None), priority=priority), factory.cluster.world()
    room = max((FIT.free(node, world)["cpu"] for node in world.nodes), default=0)
    cpu = max(room // (gang.minimum + 1), 100)
    yield from _arrivals(factory, gang, _members(factory, gang, world, cpu))
    yield from (SetPhase(name, no_wait=True) for name in _names(factory, gang.gang))


def _end_wait(factory: StepFactory, name: str) -> Steps:
    """Room comes, or the gang asks for less, or it is given up."""
    rng, world = factory.rng, factory.cluster.world()
    gang, members = world.named(Gang, name), world.members(name)
    others = (pod for pod, _ in world.placed if pod.spec.gang != name)
    options: dict[str, list[Change]] = {
        "node-added": list(filter(None, [factory.add_node(world, plain=True)])),
        "node-grown": [UpdateNode(node.name, allocatable={"cpu": "16"}) for node in world.nodes],
        "pod-left": [
            rng.choice((DeletePod(p.name), SetPhase(p.name, "Succeeded"))) for p in others
        ],
        "ungated": [UpdatePod(pod.name, ungate=True) for pod in members if pod.spec.gates],
        "given-up": [DeleteGang(name)],
    }
    if gang and Feature.GANG_EDITS in factory.features:
        options["edited"] = [each for each in gang_edits(rng, gang) if each.minimum < gang.minimum]
    yield from filter(None, [factory.fitting(world)] if rng.chance(0.3) else [])
    ways = ((("gang-wait", kind), step) for kind, steps in options.items() for step in steps)
    step = rng.rarest(ways, factory.seen)
    if isinstance(step, DeleteGang):
        yield from (DeletePod(pod.name, no_wait=True) for pod in members)
    yield from filter(None, [step])


def _change_members(factory: StepFactory, name: str) -> Steps:
    rng, world = factory.rng, factory.cluster.world()
    gang, members = world.named(Gang, name), [p for p in world.members(name) if not p.finished]
    if not (gang and members):
        return
    model, lost = rng.choice(members), 1
    if Feature.GANG_EDITS in factory.features and rng.chance(0.6 if gang.roles else 0.2):
        edit = rng.choice(gang_edits(rng, gang))
        dropped = [pod for pod in members if gang.roles and pod.spec.role not in edit.roles]
        steps = [edit, *(DeletePod(pod.name) for pod in dropped)]
        yield from lagging(factory, "gangs", steps, 0.2)
    else:
        lost = rng.choice((1, min(len(members), 2), len(members)))
        # A job that starts over loses all of its pods in one way.
        alike = rng.weighted(_endings(model)) if lost == len(members) else None
        for pod in rng.sample(members, lost):
            yield replace(alike, pod=pod.name) if alike else rng.weighted(_endings(pod))
    yield from [Restart()] if rng.chance(0.15) else at_times(factory, 0.2, _names(factory, name))
    yield from intercepted(factory, "bind", 0.15)
    for _ in range(rng.weighted({1: 3, max(lost, 2): 4, 0: 1})):
        if replacement := _replacement(factory, name, model):
            yield replacement
    yield from release_all(factory)


def _endings(pod: Pod) -> dict[DeletePod | SetPhase, float]:
    name = pod.name
    return {
        DeletePod(name): 5,
        DeletePod(name, graceful=True): pod.charged,
        SetPhase(name, "Succeeded"): 3 * pod.charged,
        SetPhase(name, "Failed"): pod.charged,
    }


def _replacement(factory: StepFactory, name: str, model: Pod) -> CreatePod | None:
    """Another member, mostly in a role that is short of one."""
    world = factory.cluster.world()
    gang, twin = world.named(Gang, name), factory.twin(world, model)
    if gang is None or len(world.pods) >= MOST_PODS:
        return None
    filled = [pod.spec.role for pod in world.members(name) if not (pod.finished or pod.terminating)]
    short = [role for role, least in gang.roles.items() if filled.count(role) < least]
    roles = short if short and factory.rng.chance(0.8) else sorted(gang.roles)
    return replace(twin, spec=replace(twin.spec, role=factory.rng.choice(roles) if roles else None))


def _reap(factory: StepFactory) -> Steps:
    yield from at_times(factory, 0.2)
    yield from release_all(factory)
    yield from (ReapPod(pod.name) for pod in factory.cluster.world().pods if pod.terminating)


def _names(factory: StepFactory, gang: str) -> list[str]:
    return [pod.name for pod in factory.cluster.world().members(gang)]
