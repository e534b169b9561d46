"""Which devices a claim may be given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from reference_impl.capped import Cap
from reference_impl.constraints.node_affinity import reaches
from reference_impl.device_selectors import qualified, selects
from reference_impl.objects import (
    AllocatedDevice,
    Allocation,
    Claim,
    Device,
    DeviceClass,
    DeviceOption,
    Node,
    NodeTerm,
    Pod,
    Requirement,
    Slice,
    World,
)
from reference_impl.objects.device import DeviceId

# The API's limit on the devices of one claim.
MOST_DEVICES = 32


@dataclass(frozen=True)
class Offer:
    """A device, with the slice that offers it."""

    device: Device
    slice: Slice

    @property
    def id(self) -> DeviceId:
        return self.slice.driver, self.slice.pool, self.device.name

    @property
    def nodes(self) -> tuple[NodeTerm, ...]:
        if self.slice.node:
            return (NodeTerm(fields=(Requirement("metadata.name", "In", (self.slice.node,)),)),)
        return (self.slice.nodes,) if self.slice.nodes else ()

    def attribute(self, name: str) -> tuple[type, object] | None:
        """With its type, since 1 is not true, and a version is no string."""
        versions = ((key, (text,)) for key, text in self.device.versions.items())
        values = (*self.device.attributes.items(), *versions)
        named = (value for key, value in values if qualified(key, self.slice.driver) == name)
        return next(((type(value), value) for value in named), None)


# A device, with the indexes of the request and the option that it is for.
Pick = tuple[Offer, int, int]


class _Used(NamedTuple):
    """The devices that are left only for admin access, and those that are not even for that."""

    taken: set[DeviceId]
    barred: set[DeviceId]


class Devices:
    """The rules of allocation, one method each, so that a flaw can override one.

    Each raises UndecidedError if it meets a selector that cannot be evaluated.
    """

    def claims_of(self, pod: Pod, world: World) -> dict[str, Claim | None]:
        """Each claim that a pod names, or None if its namespace has no such claim.

        One from a template counts only if it was made for this pod, and the pod's status says so.
        """
        named = ((name, world.named(Claim, name)) for name in pod.spec.claims)
        found = {name: c if c and c.namespace == pod.namespace else None for name, c in named}
        for name in pod.spec.claims[: pod.spec.templated]:
            if not (pod.claim_generated and (claim := found[name]) and pod.uid in claim.owners):
                found[name] = None
        return found

    def pools(self, world: World) -> list[list[Slice]]:
        """The slices of each pool's newest generation."""
        pools: dict[tuple[str, str], list[Slice]] = {}
        for each in world.each(Slice):
            pools.setdefault((each.driver, each.pool), []).append(each)
        return [
            [each for each in pool if each.generation == max(one.generation for one in pool)]
            for pool in pools.values()
        ]

    def is_whole(self, pool: Sequence[Slice]) -> bool:
        """Whether all of it is there, once, and in one place. If not, it may be used or refused."""
        names = [device.name for each in pool for device in each.devices]
        alike = all(
            (e.parts, e.node, e.nodes) == (len(pool), pool[0].node, pool[0].nodes) for e in pool
        )
        return alike and len(names) == len(set(names))

    def offers(self, world: World, node: Node | None = None, whole: bool = False) -> list[Offer]:
        """The devices that a node can reach, or all. With `whole`, only those of whole pools."""
        slices = (
            each for pool in self.pools(world) if not whole or self.is_whole(pool) for each in pool
        )
        found = (Offer(device, each) for each in slices for device in each.devices)
        return [each for each in found if node is None or reaches(each.nodes, node)]

    def taken(self, world: World) -> set[DeviceId]:
        """A claim keeps its devices until it is gone, whether or not a pod uses it."""
        return {device for claim in world.each(Claim) for device in claim.held}

    def suits(self, offer: Offer, option: DeviceOption, world: World) -> bool:
        known = world.named(DeviceClass, option.device_class)
        expressions = (*known.selectors, *option.selectors) if known else ()
        return bool(known) and all(
            selects(each, offer.slice.driver, offer.device) for each in expressions
        )

    def agree(self, claim: Claim, picks: Sequence[Pick]) -> bool:
        """Whether the devices meet the claim's constraints."""
        for each in claim.constraints:
            covered = (offer for offer, at, _ in picks if not each.requests or at in each.requests)
            values = {offer.attribute(each.attribute) for offer in covered}
            if None in values or len(values) > 1:
                return False
        return True

    def allocate(
        self, claims: Sequence[Claim], node: Node, world: World, whole: bool = True
    ) -> list[Claim] | None:
        """The claims, each with devices of its own that the node can reach, if there are enough.

        Unless it is to be `whole`, it may use what some allocators refuse: incomplete pools, and
        admin access to a device that another of these claims gets.
        """
        offers, cap = self.offers(world, node, whole), Cap("allocations of devices")

        def rest(claims: Sequence[Claim], used: _Used) -> list[Claim] | None:
            if not claims:
                return []
            for picks in self._ways(claims[0], [], offers, used, world, cap):
                made = replace(claims[0], allocation=self.allocation(picks))
                barred = {offer.id for offer, _, _ in picks if whole}
                later = _Used(used.taken | made.held, used.barred | barred)
                if (others := rest(claims[1:], later)) is not None:
                    return [made, *others]
            return None

        return rest(claims, _Used(self.taken(world), set()))

    def allocation(self, picks: Sequence[Pick]) -> Allocation:
        """It can be used from the nodes that reach every one of its devices."""
        terms = [term for offer, _, _ in picks for term in offer.nodes]
        both = NodeTerm(
            tuple(dict.fromkeys(each for term in terms for each in term.expressions)),
            tuple(dict.fromkeys(each for term in terms for each in term.fields)),
        )
        devices = (
            AllocatedDevice(offer.device.name, offer.slice.pool, offer.slice.driver, at, option)
            for offer, at, option in picks
        )
        return Allocation(tuple(devices), (both,) if terms else ())

    def fault(self, claim: Claim, world: World) -> tuple[str, str] | None:
        """What is wrong with a claim's allocation, in a word and in a phrase, if anything is."""
        assert claim.allocation
        offers = {each.id: each for each in self.offers(world)}
        for each in claim.allocation.devices:
            if each.id not in offers:
                return "no-such-device", f"pool {each.pool} offers no device {each.device}"
        picks = [(offers[each.id], each.request, each.option) for each in claim.allocation.devices]
        if len({offer.id for offer, _, _ in picks}) < len(picks):
            return "count", "it has one device twice"
        nodes = [node for node in world.nodes if reaches(claim.allocation.nodes, node)]
        for offer, at, option in picks:
            if not self.suits(offer, claim.requests[at].options[option], world):
                return "selector", f"{offer.device.name} is not what request {at} asks for"
            for node in (node for node in nodes if not reaches(offer.nodes, node)):
                return "nodes", f"{node.name} cannot reach {offer.device.name}"
        for at in range(len(claim.requests)):
            if not self._is_met(claim, at, picks, nodes, world):
                return "count", f"request {at} has too few or too many devices"
        if not self.agree(claim, picks):
            return "constraint", "its devices differ in an attribute in which they have to match"
        return None

    def _is_met(
        self, claim: Claim, at: int, picks: list[Pick], nodes: list[Node], world: World
    ) -> bool:
        own = [(offer, option) for offer, request, option in picks if request == at]
        if len({option for _, option in own}) != 1:
            return False
        option = claim.requests[at].options[own[0][1]]
        if option.count is not None:
            return len(own) == option.count
        ids = {offer.id for offer, _ in own}
        reached = (self.offers(world, node, whole=True) for node in nodes)
        return not nodes or any(
            all(each.id in ids for each in offers if self.suits(each, option, world))
            for offers in reached
        )

    def _ways(
        self,
        claim: Claim,
        picks: list[Pick],
        offers: list[Offer],
        used: _Used,
        world: World,
        cap: Cap,
        at: int = 0,
    ) -> Iterator[list[Pick]]:
        """Each way to meet a claim's requests from the one with the index `at`, the best first."""
        if at == len(claim.requests):
            yield picks
            return
        unavailable = used.barred | {offer.id for offer, _, _ in picks}
        unavailable |= set() if claim.requests[at].admin else used.taken
        for index, option in enumerate(claim.requests[at].options):
            suited = [each for each in offers if self.suits(each, option, world)]
            free = [each for each in suited if each.id not in unavailable]
            # All of no devices is not enough.
            count = option.count or max(len(suited), 1)
            for chosen in combinations(free, count) if count <= len(free) else ():
                cap.count()
                more = [*picks, *((each, at, index) for each in chosen)]
                if len(more) <= MOST_DEVICES and self.agree(claim, more):
                    yield from self._ways(claim, more, offers, used, world, cap, at + 1)


DEVICES = Devices()
