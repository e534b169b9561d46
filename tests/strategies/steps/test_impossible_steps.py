"""A gang, a queue, a claim or a volume that cannot be is refused by its step and its field."""

import json

import pytest

from strategies.steps import trace_file


def gang(minimum=2, **more):
    return {"do": "set-gang", "gang": "g", "minimum": minimum, **more}


def queue(name, ceiling, **more):
    return {"do": "set-queue", "queue": name, "ceiling": {"cpu": ceiling}, **more}


def pod(**spec):
    return {"do": "create-pod", "pod": "p", "spec": spec}


def claim(**option):
    requests = [{"options": [{"device_class": "gpu", **option}]}]
    return {"do": "create-claim", "claim": "c", "requests": requests}


def loaded(steps):
    return trace_file.loads(json.dumps({"schema_version": 1, "steps": steps}))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([gang(0)], "step 1: minimum: gang g cannot need 0"),
        ([gang(roles={"a": 2, "b": 1})], "step 1: roles: the roles of gang g need more"),
        ([gang(queue="q")], "step 1: queue: queue q is not set yet"),
        ([pod(gang="g")], "step 1: spec.gang: gang g is not set yet"),
        ([gang(), pod(gang="g", role="a")], "step 2: spec.role: a is no role"),
        ([gang(), pod(gang="g", priority=1)], "step 2: spec.priority: it differs"),
        ([queue("q", "1", share={"cpu": "2"})], "step 1: share: the share of queue q is above"),
        ([queue("q", "1", parent="q")], "step 1: parent: queue q is below q"),
        ([queue("top", "1"), queue("q", "2", parent="top")], "step 2: ceiling: queue q may use"),
        (
            [queue("top", "3"), queue("a", "2", parent="top"), queue("b", "2", parent="top")],
            "step 3: ceiling: the queues below top share more cpu",
        ),
        ([claim(count=0)], "step 1: requests.0.options.0.count: 0 is out of range"),
        ([claim(device_class="A b")], "device_class: 'A b' is no name"),
        ([{"do": "set-volume", "volume": "v", "size": "big"}], "step 1: size: 'big' is not a"),
        ([{"do": "set-volume", "volume": "v", "modes": []}], "step 1: modes: write"),
        ([{"do": "set-attach-limit", "node": "n", "limit": -1}], "step 1: limit: -1 is out"),
    ],
)
def test_it_is_refused_by_name(steps, message):
    with pytest.raises(trace_file.TraceError) as error:
        loaded(steps)
    assert message in str(error.value)


def test_a_claim_a_class_or_a_volume_may_be_missing_on_purpose():
    assert len(loaded([claim(), pod(claims=["c", "absent"], volumes=["absent"])]).steps) == 2
