"""Listing and watching, against the real apiserver."""

import time

import pytest

from reference_impl.scheduler.reflector import Reflector

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class ListedError(Exception):
    pass


@pytest.fixture
def young_kind(sandbox):
    """The path of a kind whose watch cache starts now, so that any earlier version has expired."""
    group = f"{sandbox.name}.example.com"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"plural": "things", "kind": "Thing"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    sandbox.create(DEFINITIONS, {"metadata": {"name": f"things.{group}"}, "spec": spec})
    path, deadline = f"/apis/{group}/v1/things", time.monotonic() + 60
    while not sandbox.client.request("GET", f"{path}?resourceVersion=0").ok:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    yield path
    sandbox.client.request("DELETE", f"{DEFINITIONS}/things.{group}")


def test_a_watch_that_expires_with_200_and_an_error_event_leads_to_a_new_list(sandbox, young_kind):
    def listed(items):
        raise ListedError

    expired = next(sandbox.client.watch(f"{young_kind}?watch=true&resourceVersion=1"))
    assert (expired["type"], expired["object"]["code"]) == ("ERROR", 410)
    reflector = Reflector(sandbox.client, young_kind, listed, changed=pytest.fail)
    reflector._version = "1"
    with pytest.raises(ListedError):
        reflector.run()
