import pytest

from reports.comparing import same


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ({}, {"steps": 9, "status": "known", "run": "b"}, True),
        ({}, {"level": "component"}, False),
        ({}, {"invariant": "stays-alive"}, False),
        ({}, {"cause": "memory"}, False),
        ({"cause": "named"}, {"cause": "named", "symptom": "generic"}, True),
        ({"cause": "generic"}, {"cause": "named", "symptom": "generic"}, True),
        ({"cause": "a", "symptom": "generic"}, {"cause": "b", "symptom": "generic"}, True),
        ({}, {"signature": ["a"]}, True),
        ({"signature": ["b", "a"]}, {"signature": ["a", "b", "c"]}, True),
        ({"signature": ["a", "b"]}, {"signature": ["a", "c"]}, False),
    ],
)
def test_when_two_findings_are_the_same(report, one, other, agree):
    first, second = (report.findings[0].model_copy(update=each) for each in (one, other))
    assert same(first, second) is same(second, first) is agree
