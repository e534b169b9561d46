from collections.abc import Iterator
from dataclasses import dataclass
from uuid import uuid4

import pytest

from reference_impl.scheduler.client import Client
from tests.reference_impl.builders import raw_node, raw_pod


@dataclass
class Sandbox:
    """A namespace, a node and a scheduler's name on the real apiserver, all called `name`."""

    client: Client
    name: str

    def path(self, resource: str = "pods") -> str:
        return f"/api/v1/namespaces/{self.name}/{resource}"

    def create(self, path: str, body: dict) -> dict:
        reply = self.client.request("POST", path, body)
        assert reply.ok, reply.message
        return reply.body

    def create_pod(self, name: str, cpu: int, **spec) -> dict:
        pinned = {"schedulerName": self.name, "nodeSelector": {"sandbox": self.name}}
        body = raw_pod(name, cpu, **pinned, **spec)
        return self.create(self.path(), {"metadata": {"name": name}, "spec": body["spec"]})

    def pod(self, name: str) -> dict:
        return self.client.request("GET", f"{self.path()}/{name}").body

    def delete_pod(self, name: str) -> None:
        assert self.client.request("DELETE", f"{self.path()}/{name}?gracePeriodSeconds=0").ok


@pytest.fixture
def sandbox(endpoint) -> Iterator[Sandbox]:
    box = Sandbox(endpoint.client(), f"reference-{uuid4().hex[:8]}")
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    box.create("/api/v1/namespaces", {"metadata": {"name": box.name}})
    box.create("/api/v1/nodes", raw_node(box.name, labels={"sandbox": box.name}))
    box.create(classes, {"metadata": {"name": box.name}, "value": 100})
    yield box
    box.client.request("DELETE", f"{box.path()}?gracePeriodSeconds=0")
    box.client.request("DELETE", f"/api/v1/nodes/{box.name}")
    box.client.request("DELETE", f"{classes}/{box.name}")
    box.client.close()
