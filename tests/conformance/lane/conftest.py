import pytest

from conformance.lane.lane import open_lane


@pytest.fixture
def lane(endpoint):
    """A lane in which an example has begun."""
    with open_lane(endpoint) as lane:
        lane.begin("scheduler", frozenset())
        yield lane
