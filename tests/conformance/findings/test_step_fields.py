import pytest

from conformance.findings.step_fields import extremes, moderated
from reference_impl.objects import Container, DeviceOption, DeviceRequest, PodSpec
from strategies.steps import CreatePod
from strategies.steps.devices import CreateClaim
from strategies.steps.volumes import SetAttachLimit


def claim(*counts):
    return CreateClaim("x", (DeviceRequest(tuple(DeviceOption("gpu", each) for each in counts)),))


def pod(memory="1Gi", claims=()):
    return CreatePod("a", PodSpec((Container({"cpu": "1", "memory": memory}),), claims=claims))


@pytest.mark.parametrize(
    ("step", "path", "moderate"),
    [
        (claim(2**62), "requests/options/count/huge", claim(1000)),
        (claim(None), "requests/options/count/none", claim(1)),
        (claim(2, None), "requests/options/count/none/later", claim(2, 1)),
        (pod("8Ei"), "spec/containers/requests/huge", pod(str(10**12))),
        (pod(claims=("x", "y", "x")), "spec/claims/repeated", pod(claims=("x", "y"))),
        (SetAttachLimit("n1", None), "limit/none", SetAttachLimit("n1", 1000)),
    ],
)
def test_an_extreme_value_is_named_and_can_be_moderated_alone(step, path, moderate):
    [found] = extremes(step)
    assert "/".join(found) == path
    assert moderated(step, found) == moderate
    assert extremes(moderate) == []
    assert moderated(step, ("another",)) == step
