"""What a scheduler believes about nodes and pods, between the watch and its own binds.

The rules:

1. A pod is charged to one node, once, from when it is assumed or seen there until it is
   forgotten, finishes or goes.
2. An assumption lasts until the watch shows the pod on a node, any node, or until it is forgotten.
   An update without a node does not end it.
3. Only an assumed pod can be forgotten.
4. A pod is its UID. A new UID under a known name means that the old pod is gone.
5. Charges belong to a node's name. They outlive the node, and count again if it returns.
"""

from collections import defaultdict
from collections.abc import Iterable

from reference_impl.constraints.requests import Amounts, usage
from reference_impl.objects import Node, Pod, Uid, World


class SchedulerCache:
    """The nodes, and the pods charged to them. `scheduler` tells its own pods from foreign ones."""

    def __init__(self, scheduler: str = "") -> None:
        self.scheduler = scheduler
        self._nodes: dict[str, Node] = {}
        self._pods: dict[Uid, Pod] = {}
        self._assumed: set[Uid] = set()
        self._charges: defaultdict[str, list[Pod]] = defaultdict(list)

    def set_node(self, node: Node) -> None:
        self._nodes[node.name] = node

    def remove_node(self, name: str) -> None:
        self._nodes.pop(name, None)

    def recover(self, pod: Pod) -> None:
        """A pod of the first list after a start. It is no different from one that comes later."""
        self.set_pod(pod)

    def set_pod(self, pod: Pod) -> None:
        """The watch shows a pod, new or changed."""
        for earlier in self._namesakes(pod):
            self.remove_pod(earlier.uid)
        if pod.node is not None:
            self._assumed.discard(pod.uid)
        elif pod.uid in self._assumed:
            pod = pod.on(self._pods[pod.uid].node)
        self._store(pod)

    def remove_pod(self, uid: Uid) -> None:
        """The pod is gone, and its room is free even if its bind is still in flight."""
        self._assumed.discard(uid)
        if uid in self._pods:
            self._release(self._pods.pop(uid))

    def assume(self, uid: Uid, node: str) -> None:
        """Charge a pod ahead of its bind. A pod that is unknown or bound is left alone."""
        pod = self._pods.get(uid)
        if pod is not None and (pod.node is None or uid in self._assumed):
            self._assumed.add(uid)
            self._store(pod.on(node))

    def forget(self, uid: Uid) -> None:
        """The bind failed."""
        if uid in self._assumed:
            self._assumed.remove(uid)
            self._store(self._pods[uid].on(None))

    def pod(self, uid: Uid) -> Pod | None:
        return self._pods.get(uid)

    def is_assumed(self, uid: Uid) -> bool:
        return uid in self._assumed

    def nodes(self) -> list[Node]:
        return list(self._nodes.values())

    def pods_on(self, node: str) -> list[Pod]:
        """One entry for each charge."""
        return list(self._charges.get(node, ()))

    def used(self, node: str) -> Amounts:
        return usage(self.pods_on(node))

    def world(self) -> World:
        """The nodes, every charge, and the pods that have no node."""
        charged = (pod for pods in self._charges.values() for pod in pods)
        unassigned = (pod for pod in self._pods.values() if pod.node is None)
        return World(tuple(self._nodes.values()), (*charged, *unassigned))

    def _namesakes(self, pod: Pod) -> Iterable[Pod]:
        return [
            other
            for other in self._pods.values()
            if (other.name, other.namespace) == (pod.name, pod.namespace) and other.uid != pod.uid
        ]

    def _store(self, pod: Pod) -> None:
        if pod.uid in self._pods:
            self._release(self._pods[pod.uid])
        self._pods[pod.uid] = pod
        self._charge(pod)

    def _charge(self, pod: Pod) -> None:
        if pod.node is not None and not pod.finished:
            self._charges[pod.node].append(pod)

    def _release(self, pod: Pod) -> None:
        if pod.node is not None and pod in self._charges.get(pod.node, ()):
            self._charges[pod.node].remove(pod)
            if not self._charges[pod.node]:
                del self._charges[pod.node]
