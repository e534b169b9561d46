import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from reference_impl.constraints.requests import amount, quantity, requests, usage
from reference_impl.objects import Container, PodSpec
from tests.reference_impl.builders import pod

SUFFIXES = ["", *"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "e3", "E2", "e-2"]
RESOURCES = st.sampled_from(["cpu", "memory"])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    RESOURCES,
    st.integers(0, 99999),
    st.sampled_from(["", ".5", ".25", ".001"]),
    st.sampled_from(SUFFIXES),
)
def test_amounts_agree_with_the_kubernetes_client(resource, whole, fraction, suffix):
    text = f"{whole}{fraction}{suffix}"
    scale = 1000 if resource == "cpu" else 1
    assert amount(resource, text) == math.ceil(parse_quantity(text) * scale)


@settings(derandomize=True, database=None, deadline=None)
@given(RESOURCES, st.integers(0, 5000), st.sampled_from([1, 1000, 2**10, 2**20, 2**30]))
def test_quantity_is_the_inverse_of_amount(resource, count, unit):
    assert amount(resource, quantity(resource, count * unit)) == count * unit


@pytest.mark.parametrize("text", ["", "Mi", "1 Gi", "1K", "1gi", "-1", "1.2.3", "1e999"])
def test_a_malformed_quantity_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="write it like"):
        amount("memory", text)


def cpu(cores, sidecar=False):
    return Container({"cpu": str(cores)}, sidecar=sidecar)


@pytest.mark.parametrize(
    ("spec", "cores"),
    [
        (PodSpec((cpu(1), cpu(2))), 3),
        (PodSpec((cpu(1),), (cpu(3), cpu(2))), 3),
        (PodSpec((cpu(4),), (cpu(3),)), 4),
        (PodSpec((cpu(1),), (cpu(2, sidecar=True),)), 3),
        (PodSpec((cpu(1),), (cpu(2, sidecar=True), cpu(4))), 6),
        (PodSpec((cpu(1),), (cpu(4), cpu(2, sidecar=True))), 4),
        (PodSpec((cpu(1),), (cpu(3),), overhead={"cpu": "1"}), 4),
    ],
)
def test_a_pod_requests_its_peak(spec, cores):
    assert requests(spec) == {"cpu": cores * 1000, "pods": 1}


def test_each_resource_has_a_peak_of_its_own():
    spec = PodSpec(
        (Container({"cpu": "2", "memory": "1Ki"}),), (Container({"cpu": "1", "memory": "2Ki"}),)
    )
    assert requests(spec) == {"cpu": 2000, "memory": 2048, "pods": 1}


def test_usage_adds_up():
    assert usage([pod("a", 1), pod("b", 2)]) == {"cpu": 3000, "pods": 2}


def test_the_sum_is_rounded_up_and_not_each_container():
    tenth = Container({"memory": "0.1Gi", "cpu": "100u"})
    assert requests(PodSpec((tenth,)))["memory"] == 107374183
    # The apiserver has by then stored each 100u of cpu as 1m.
    assert requests(PodSpec((tenth, tenth))) == {"memory": 214748365, "cpu": 2, "pods": 1}
