"""Small objects for the reference's tests, and the link between a rule and its flaws."""

from collections.abc import Callable
from dataclasses import fields

import pytest

from reference_impl.flaws import Parts, parts
from reference_impl.objects import HOSTNAME, ZONE, Container, Node, Pod, PodSpec

SPEC_FIELDS = {field.name for field in fields(PodSpec)}


def catches(*flaws: str) -> Callable[[Callable[[Parts], None]], Callable[..., None]]:
    """The rule holds for the reference, and each of these flaws breaks it."""

    def define(rule: Callable[[Parts], None]) -> Callable[..., None]:
        @pytest.mark.parametrize("flaw", [None, *flaws])
        def test(flaw: str | None) -> None:
            if flaw is None:
                rule(parts(None))
            else:
                with pytest.raises(AssertionError):
                    rule(parts(flaw))

        test.rule, test.flaws = rule, flaws
        return test

    return define


def pod(name: str, cpu: int = 1, **traits) -> Pod:
    """`traits` are fields of the pod or of its spec."""
    spec = {"containers": (Container({"cpu": str(cpu)}),)}
    spec |= {key: traits.pop(key) for key in SPEC_FIELDS & set(traits)}
    return Pod(name, **{"uid": name, "scheduler": "ours", "spec": PodSpec(**spec), **traits})


def node(name: str, cpu: int = 4, pods: int = 110, zone: str = "", labels=(), **traits) -> Node:
    labels = {HOSTNAME: name, **({ZONE: zone} if zone else {}), **dict(labels)}
    return Node(name, {"cpu": str(cpu), "pods": str(pods)}, labels, **traits)


def raw_pod(name: str, cpu: int = 1, *, uid: str = "", meta=(), status=(), **spec) -> dict:
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": str(cpu)}}}
    identity = {"name": name, "namespace": "default", "uid": uid or name, "resourceVersion": "1"}
    return {
        "metadata": {**identity, **dict(meta)},
        "spec": {"schedulerName": "ours", "containers": [container], **spec},
        "status": {"phase": "Pending", **dict(status)},
    }


def raw_node(name: str, cpu: int = 4, *, labels=(), **spec) -> dict:
    return {
        "metadata": {"name": name, "labels": {HOSTNAME: name, **dict(labels)}},
        "spec": spec,
        "status": {"allocatable": {"cpu": str(cpu), "pods": "110"}},
    }
