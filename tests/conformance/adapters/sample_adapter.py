"""The adapter whose conversation protocol-1.jsonl records. adapters/go has its twin."""

import os

from conformance import EvictorState, NodeState, serve


class Cache:
    def __init__(self, setup):
        self.nodes = {}

    def add_node(self, node, initial):
        self.nodes[node["metadata"]["name"]] = NodeState()

    def update_pod(self, old, new):
        if old is new:
            raise ValueError("a resync")

    def delete_pod(self, pod, missed):
        if missed:
            raise ValueError("a tombstone")

    def assume(self, pod, node):
        print("noise from Python")
        os.write(1, b"noise from a library\n")
        pod["spec"]["nodeName"] = node
        self.nodes[node] = NodeState([pod["metadata"]["uid"]], {"cpu": 500})
        return self

    def state(self):
        return self.nodes

    def close(self):
        print("closed")

    add_pod = update_node = delete_node = forget = lambda *_: None


class Preemptor:
    def preempt(self, pod, objects):
        raise ValueError(f"no room for {pod['metadata']['name']} among {len(objects)} objects")


class Evictor:
    def __init__(self, setup):
        self.total, self.stopped = setup.max_total, False

    def evict(self, pod, reason):
        if self.stopped:
            raise ValueError(f"{reason}: shut down")
        self.pod = pod

    def shutdown(self):
        self.stopped = True

    def state(self):
        meta, node = self.pod["metadata"], self.pod["spec"]["nodeName"]
        return EvictorState({meta["uid"]}, {node: 1}, {meta["namespace"]: 1}, self.total)


serve(cache=Cache, preemptor=lambda setup: Preemptor(), evictor=Evictor)
