import pytest

from reports import charts
from reports.merging import merge_lanes
from reports.model import Mark, NodeUsage, Stats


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


def test_the_curve_counts_each_situation_when_the_first_lane_reached_it():
    lanes = [{"a": 1.0, "b": 9.0}, {"b": 2.0, "c": 6.0, "d": 6.0}]
    curve = charts.curve(merge_lanes(Stats(seconds=10, first_reached=each) for each in lanes))
    assert curve == charts.Curve("0,100.0 10,75.0 20,50.0 60,0.0 100,0.0", total=4, late=2)
    assert charts.curve(Stats(seconds=10)) is None
