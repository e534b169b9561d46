from conformance.run.watchdog import SILENT_SECONDS, Silences


def test_only_a_lane_that_is_neither_heard_nor_over_is_named():
    silences = Silences()
    for lane in ("silent", "heard", "over"):
        silences.heard(lane)
    assert silences.tick(SILENT_SECONDS) == []
    silences.heard("heard")
    silences.ended("over")
    assert silences.tick(1) == ["silent"]
