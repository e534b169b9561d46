import pytest

from reports import charts
from reports.model import Mark, NodeUsage


def test_calls_in_flight_together_get_tracks_of_their_own():
    times = [(3, None), (0, 2.5), (1, 3.5), (2, 2.1), (2.6, 9)]
    rows = charts.rows([Mark(lane="call", at=at, until=until, text="") for at, until in times])
    assert [row.pause for row in rows] == [None, 1, 1, pytest.approx(0.6), None]
    assert [(each.first, each.last, each.track) for each in charts.spans(rows)] == [
        (0, 2, 0),
        (1, 4, 1),
        (3, 4, 0),
    ]


@pytest.mark.parametrize(
    ("resource", "allocatable", "used", "caption", "over"),
    [
        ("cpu", 4000, 1500, "1500m of 4", False),
        ("memory", 2**30, 2**30 + 1, "1073741825 of 1Gi", True),
        ("memory", 2**30, 2**30, "1Gi of 1Gi", False),
        ("example.com/gpu", 0, 1024, "1024 of 0", True),
        ("memory", 0, 0, "0 of 0", False),
    ],
)
def test_a_bar_is_exact(resource, allocatable, used, caption, over):
    bar = charts.bar(
        NodeUsage(node="n1", resource=resource, allocatable=allocatable, pods={"a": used})
    )
    assert (bar.caption, bar.over) == (caption, over)
