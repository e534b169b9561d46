"""What the scheduler has been told, and which of its waiting pods that gives a new chance."""

from dataclasses import replace

from reference_impl.objects import (
    Budget,
    Namespace,
    Pod,
    Uid,
    World,
    decode_budget,
    decode_pod,
)
from reference_impl.objects.kinds import Kind
from reference_impl.scheduler.handlers import Handlers
from reference_impl.scheduler.others import Others
from reference_impl.scheduler.store import Delta


class View:
    """The scheduler's queue, and its copy of the cluster.

    `queue` holds our own pods without a node, as the watch shows them and in order of arrival.
    A pod's entry in `nominations` is read from its status once, and is ours to decide from then on.
    `awake` holds the pods that have to be looked at again. `others` has the objects of each kind
    that belongs to a feature.
    """

    def __init__(self, handlers: Handlers) -> None:
        self.handlers = handlers
        self.cache = handlers.cache
        self.queue: dict[Uid, Pod] = {}
        self.nominations: dict[Uid, str | None] = {}
        self.versions: dict[Uid, str] = {}
        self.awake: set[Uid] = set()
        self.others = Others()
        self._finished_members: dict[Uid, Pod] = {}
        self._budgets: dict[tuple[str, str], Budget] = {}
        self._namespaces: dict[str, Namespace] = {}

    def world(self) -> World:
        """In a stable order, so that a decision made again comes out the same.

        Among equals, the pods that are leaving anyway come last, which makes them the victims.
        """
        cached = self.cache.world()
        pods = (self._nominated(pod) for pod in (*cached.pods, *self._finished_members.values()))
        return World(
            tuple(sorted(cached.nodes, key=lambda node: node.name)),
            tuple(sorted(pods, key=lambda pod: (pod.terminating, pod.namespace, pod.name))),
            (*self._budgets.values(), *self._namespaces.values(), *self.others),
        )

    def next_awake(self) -> Pod | None:
        """The highest priority first, then the earliest."""
        waiting = (pod for uid, pod in self.queue.items() if uid in self.awake)
        pod = max(waiting, key=lambda pod: pod.priority, default=None)
        if pod is None:
            self.awake.clear()
            return None
        self.awake.remove(pod.uid)
        return self._nominated(pod)

    def wake_all(self) -> None:
        self.awake.update(self.queue)

    def nominate(self, uid: Uid, node: str | None) -> None:
        if uid in self.queue and self.nominations[uid] != node:
            self.nominations[uid] = node
            self.wake_all()

    def pod_changed(self, change: Delta) -> list[Uid]:
        """Returns the UID of the pod that is now gone, if one is."""
        old, new = (raw["metadata"]["uid"] if raw else None for raw in (change.old, change.new))
        before = self._known(old)
        if change.old and change.new:
            self.handlers.update_pod(change.old, change.new)
        elif change.new:
            self.handlers.add_pod(change.new, change.initial)
        elif change.old:
            self.handlers.delete_pod(change.old, change.missed)
        gone = [old] if old and old != new else []
        for uid in gone:
            del self.versions[uid]
            self._finished_members.pop(uid, None)
            self._dequeue(uid)
        if change.new:
            pod = decode_pod(change.new)
            self.versions[pod.uid] = change.new["metadata"]["resourceVersion"]
            self._track(pod)
        if self.affects_others(before, self._known(new)):
            self.wake_all()
        return gone

    def affects_others(self, before: Pod | None, after: Pod | None) -> bool:
        """A pod that has neither a node nor a nomination is in nobody's way."""
        return any(pod and (pod.node or pod.nominated) for pod in (before, after))

    def is_ours(self, pod: Pod) -> bool:
        return pod.scheduler == self.cache.scheduler and pod.waiting

    def node_changed(self, change: Delta) -> None:
        if change.old and change.new:
            self.handlers.update_node(change.old, change.new)
        elif change.new:
            self.handlers.add_node(change.new)
        elif change.old:
            self.handlers.delete_node(change.old, change.missed)
        self.wake_all()

    def budget_changed(self, change: Delta) -> None:
        budget = decode_budget(change.new or change.old or {})
        self._budgets[budget.namespace, budget.name] = budget
        if change.new is None:
            del self._budgets[budget.namespace, budget.name]
        self.wake_all()

    def namespace_changed(self, change: Delta) -> None:
        meta = (change.new or change.old or {})["metadata"]
        self._namespaces[meta["name"]] = Namespace(meta["name"], meta.get("labels", {}))
        if change.new is None:
            del self._namespaces[meta["name"]]
        if any(pod.namespace == meta["name"] for pod in self.cache.world().pods):
            self.wake_all()

    def other_changed(self, kind: Kind, change: Delta) -> None:
        self.others.changed(kind, change)
        self.wake_all()

    def _track(self, pod: Pod) -> None:
        if pod.spec.gang and pod.node and pod.finished:
            self._finished_members[pod.uid] = pod
        if not self.is_ours(pod):
            self._dequeue(pod.uid)
            return
        known = self.queue.get(pod.uid)
        self.queue[pod.uid] = pod
        self.nominations.setdefault(pod.uid, pod.nominated)
        if known is None or _asked(known) != _asked(pod):
            self.awake.add(pod.uid)

    def _dequeue(self, uid: Uid) -> None:
        self.queue.pop(uid, None)
        self.nominations.pop(uid, None)

    def _known(self, uid: Uid | None) -> Pod | None:
        pod = self.cache.pod(uid) if uid else None
        return pod and self._nominated(pod)

    def _nominated(self, pod: Pod) -> Pod:
        node = self.nominations.get(pod.uid, pod.nominated)
        return pod if node == pod.nominated else replace(pod, nominated=node)


def _asked(pod: Pod) -> object:
    """What decides where a pod fits."""
    return pod.spec, pod.labels, pod.claim_generated
