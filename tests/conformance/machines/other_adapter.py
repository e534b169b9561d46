"""Adapters that are unlike the reference's: correct in another way, or broken. Name one in argv."""

import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock

from conformance import serve
from conformance.adapters.reference import ReferenceCache, ReferenceEvictor
from reference_impl.cache import SchedulerCache
from reference_impl.flaws import Parts
from reference_impl.objects import decode_pod
from reference_impl.scheduler.kubeconfig import connect


class AssumedUntilRunning(SchedulerCache):
    """The assumption outlasts the bind, and goes with the node."""

    def set_pod(self, pod):
        lingers = pod.uid in self._assumed and pod.node and pod.phase == "Pending"
        super().set_pod(pod)
        if lingers:
            self._assumed.add(pod.uid)

    def remove_node(self, name):
        for pod in self.pods_on(name):
            if pod.uid in self._unconfirmed:
                self.forget(pod.uid)
        super().remove_node(name)


class Lingering(ReferenceCache):
    """It also turns a second assume down."""

    def __init__(self, setup):
        super().__init__(Parts(cache=AssumedUntilRunning), setup)
        self._cache._unconfirmed = self.unconfirmed = set()
        update = self.update_pod

        def update_pod(old, new):
            if new["spec"].get("nodeName"):
                self.unconfirmed.discard(new["metadata"]["uid"])
            update(old, new)

        self.update_pod = update_pod

    def assume(self, pod, node):
        if self._cache.is_assumed(pod["metadata"]["uid"]):
            raise ValueError("it is assumed already")
        self.unconfirmed.add(pod["metadata"]["uid"])
        super().assume(pod, node)


class Rereading(ReferenceCache):
    """A forget asks the apiserver where the pod is."""

    def __init__(self, setup):
        super().__init__(Parts(), setup)
        self.client = connect(Path(setup.kubeconfig))

    def forget(self, pod, node):
        known = self._cache.pod(pod["metadata"]["uid"])
        if known:
            reply = self.client.request(
                "GET", f"/api/v1/namespaces/{known.namespace}/pods/{known.name}"
            )
            fresh = decode_pod(reply.body) if reply.ok else None
            charged = fresh and fresh.uid == known.uid and fresh.charged
            self._cache._assumed.discard(known.uid)
            self._cache.set_pod(replace(known, node=fresh.node if charged else None))


class OneAtATime(ReferenceEvictor):
    """It holds a lock across its call."""

    def __init__(self, setup):
        super().__init__(Parts(), setup)
        self.turn = Lock()

    def evict(self, pod, reason):
        with self.turn:
            super().evict(pod, reason)


class Idle(ReferenceEvictor):
    def evict(self, pod, reason):
        raise ValueError("no owner")


class Breaking(ReferenceCache):
    def __init__(self, how, setup):
        super().__init__(Parts(), setup)
        self.how = how

    def assume(self, pod, node):
        print("about to break", flush=True)
        self.how()


ADAPTERS = {
    "lingering": {"cache": Lingering},
    "rereading": {"cache": Rereading},
    "one-at-a-time": {"evictor": OneAtATime},
    "idle": {"evictor": partial(Idle, Parts())},
    "crashing": {"cache": partial(Breaking, partial(os._exit, 9))},
    "hanging": {"cache": partial(Breaking, partial(time.sleep, 600))},
    "babbling": {"cache": partial(Breaking, partial(os.write, os.dup(1), b"hello\n"))},
    "preempting": {"preemptor": object},
}
serve(**ADAPTERS[sys.argv[1]])
