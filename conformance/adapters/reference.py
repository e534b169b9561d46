"""The reference's own adapter: `python -m conformance.adapters.reference [--flaw NAME]`."""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from threading import Lock

from conformance.adapters.cancellable_client import CancellableClient
from conformance.adapters.contract import EvictorState, Json, NodeState, Setup
from conformance.adapters.server import serve
from reference_impl.eviction import Announce, Cancel, Effect, Limits, Start
from reference_impl.flaws import Parts, UnknownFlawError, parts
from reference_impl.objects import (
    Uid,
    World,
    decode_budget,
    decode_namespace,
    decode_node,
    decode_pod,
)


class WriteFailed(Exception):
    """An API call of the reference's failed, or was never made."""


class ReferenceCache:
    """The reference's cache, behind the adapter contract."""

    def __init__(self, parts: Parts, setup: Setup) -> None:
        self._cache = parts.cache(setup.scheduler_name)
        handlers = parts.handlers(self._cache)
        self.add_pod, self.update_pod = handlers.add_pod, handlers.update_pod
        self.delete_pod, self.delete_node = handlers.delete_pod, handlers.delete_node
        self.update_node, self._add_node = handlers.update_node, handlers.add_node

    def add_node(self, node: Json, initial: bool) -> None:
        self._add_node(node)

    def assume(self, pod: Json, node: str) -> None:
        self._cache.assume(pod["metadata"]["uid"], node)

    def forget(self, pod: Json, node: str) -> None:
        self._cache.forget(pod["metadata"]["uid"])

    def state(self) -> Mapping[str, NodeState]:
        cache = self._cache
        return {
            name: NodeState([pod.uid for pod in cache.pods_on(name)], cache.used(name))
            for name in (node.name for node in cache.nodes())
        }


class ReferencePreemptor:
    """The reference's preemption, with real writes."""

    def __init__(self, parts: Parts, setup: Setup) -> None:
        self._preemption = parts.preemption(parts.fit())
        self._evictor = parts.evictor
        self._writes = parts.writes()
        self._kubeconfig = setup.kubeconfig

    def preempt(self, raw: Json, objects: Sequence[Json]) -> None:
        """The attempt ends at its first failed write."""
        pod, world, writes = decode_pod(raw), _world(objects), self._writes
        choice = self._preemption.choose(pod, world)
        if choice is None:
            return
        version = {each["metadata"]["uid"]: each["metadata"]["resourceVersion"] for each in objects}
        victims = [victim for victim in choice.victims if not victim.terminating]
        evictor = self._evictor()
        starts = [effect for victim in victims for effect in evictor.evict(victim, "preempted")]
        displaced = self._preemption.displaced(pod, choice.node, world)
        for request in (
            *(writes.mark_victim(victim, pod, version[victim.uid]) for victim in victims),
            *(writes.remove(each.pod, each.uid) for each in starts if isinstance(each, Start)),
            writes.nominate(pod, choice.node, version[pod.uid]),
            *(writes.nominate(other, None, version[other.uid]) for other in displaced),
        ):
            if error := CancellableClient(self._kubeconfig).send(request):
                raise WriteFailed(f"{request.method} {request.path}: {error}")


class ReferenceEvictor:
    """The reference's evictor, which decides under a lock. Its effects happen outside the lock."""

    def __init__(self, parts: Parts, setup: Setup) -> None:
        limits = Limits(setup.max_per_node, setup.max_per_namespace, setup.max_total)
        self._evictor = parts.evictor(limits)
        self._writes = parts.writes()
        self._kubeconfig = setup.kubeconfig
        self._lock = Lock()
        self._clients: dict[Uid, CancellableClient] = {}

    def evict(self, raw: Json, reason: str) -> None:
        pod = decode_pod(raw)
        with self._lock:
            self._clients[pod.uid] = CancellableClient(self._kubeconfig)
            effects = self._evictor.evict(pod, reason)
        if not effects:
            raise WriteFailed("refused: a limit is reached, or the evictor has shut down")
        self._perform(effects)

    def shutdown(self) -> None:
        with self._lock:
            effects = self._evictor.shutdown()
        with suppress(WriteFailed):
            self._perform(effects)

    def state(self) -> EvictorState:
        evicted = self._evictor.evicted
        return EvictorState(
            releasing=list(self._evictor.releasing),
            per_node=Counter(pod.node or "" for pod in evicted),
            per_namespace=Counter(pod.namespace for pod in evicted),
            total=len(evicted),
        )

    def _perform(self, effects: Sequence[Effect]) -> None:
        failure = None
        for effect in effects:
            pod = effect.pod
            if isinstance(effect, Cancel):
                self._clients[pod.uid].hang_up()
            elif isinstance(effect, Announce):
                CancellableClient(self._kubeconfig).send(
                    self._writes.event(pod, effect.evicted, effect.message)
                )
                failure = failure if effect.evicted else effect.message
            else:
                error = self._clients[pod.uid].send(self._writes.evict(pod, effect.uid))
                with self._lock:
                    following = self._evictor.answered(pod.uid, error)
                self._perform(following)
        if failure is not None:
            raise WriteFailed(failure)


def _world(objects: Sequence[Json]) -> World:
    def of(kind: str) -> list[Json]:
        return [each for each in objects if each["kind"] == kind]

    return World(
        nodes=tuple(map(decode_node, of("Node"))),
        # Among equals, the pods that are leaving anyway come last, which makes them the victims.
        pods=tuple(sorted(map(decode_pod, of("Pod")), key=lambda pod: pod.terminating)),
        others=(
            *map(decode_budget, of("PodDisruptionBudget")),
            *map(decode_namespace, of("Namespace")),
        ),
    )


def main() -> None:
    parser = ArgumentParser(prog="python -m conformance.adapters.reference")
    parser.add_argument("--flaw", metavar="NAME", help="one of `schedcheck list flaws`")
    try:
        chosen = parts(parser.parse_args().flaw or None)
    except UnknownFlawError as error:
        parser.exit(2, f"{error}\n")
    serve(
        cache=partial(ReferenceCache, chosen),
        preemptor=partial(ReferencePreemptor, chosen),
        evictor=partial(ReferenceEvictor, chosen),
    )


if __name__ == "__main__":
    main()
