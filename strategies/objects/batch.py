"""Random changes to the gangs and queues that there are. Scenarios make new ones."""

from dataclasses import replace

from reference_impl.constraints.requests import amounts, quantity
from reference_impl.objects import Gang, Queue, World
from strategies.features import Feature
from strategies.objects.edit import Edit
from strategies.rng import Rng
from strategies.steps import Change, DeleteGang, DeleteQueue, SetGang, SetQueue

ROLES = ("a", "b", "c")


def gang_edits(rng: Rng, gang: Gang) -> list[SetGang]:
    """Its minimum rises or falls, or a role takes the place of another."""
    same = SetGang(gang.name, gang.minimum, gang.queue, gang.roles, gang.priority)
    edits = [replace(same, minimum=gang.minimum + step) for step in (1, -1)]
    if gang.roles:
        old = rng.choice(sorted(gang.roles))
        rest = {role: least for role, least in gang.roles.items() if role != old}
        unused = [role for role in ROLES if role not in gang.roles]
        swapped = [{**rest, role: gang.roles[old]} for role in unused[:1]]
        grown = {**gang.roles, old: gang.roles[old] + 1}
        # The roles go on adding up to the minimum, which some schedulers ask for.
        edits = [
            replace(same, minimum=sum(r.values()), roles=r) for r in (*swapped, grown, rest) if r
        ]
    return edits


def queue_edits(queue: Queue) -> list[SetQueue]:
    """Its ceiling doubles or halves. Its share never grows, since the cluster may not have more."""
    edits = []
    for factor in (2, 0.5):
        ceiling = {name: int(most * factor) for name, most in amounts(queue.ceiling).items()}
        share = {name: min(n, ceiling.get(name, n)) for name, n in amounts(queue.share).items()}
        limits = (
            {name: quantity(name, n) for name, n in each.items()} for each in (ceiling, share)
        )
        # Where the two are one, the subject may know nothing of shares.
        new_ceiling, new_share = limits
        edits.append(
            SetQueue(
                queue.name,
                new_ceiling,
                new_share if queue.share != queue.ceiling else {},
                queue.parent,
            )
        )
    return edits


def _edited_gangs(rng: Rng, world: World) -> list[Change]:
    return [step for gang in world.each(Gang) for step in gang_edits(rng, gang)]


def _edited_queues(rng: Rng, world: World) -> list[Change]:
    return [step for queue in world.each(Queue) for step in queue_edits(queue)]


def _deleted_gangs(rng: Rng, world: World) -> list[Change]:
    return [DeleteGang(each.name) for each in world.each(Gang)]


def _deleted_queues(rng: Rng, world: World) -> list[Change]:
    return [DeleteQueue(each.name) for each in world.each(Queue)]


EDITS = (
    Edit("gangs", (), (DeleteGang,), _deleted_gangs, Feature.GANGS),
    Edit("gangs", ("minimum", "roles"), (SetGang,), _edited_gangs, Feature.GANG_EDITS),
    Edit("queues", (), (DeleteQueue,), _deleted_queues, Feature.QUEUES),
    Edit("queues", ("ceiling", "share"), (SetQueue,), _edited_queues, Feature.QUEUE_EDITS),
)
