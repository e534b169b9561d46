"""An error of the harness's own, or of its machine, is named as that and blames nobody else."""

import os
import resource
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from conformance.errors import HarnessError, InternalError
from conformance.history.recorder import Recorder
from conformance.lane.background import Background
from conformance.lane.codec import Codec
from conformance.lane.lane import open_lane
from conformance.lane.watcher import Watcher
from conformance.names import LANE_LABEL
from strategies.steps import AddNode

NODE = AddNode("n", {"cpu": "1"})


@pytest.mark.parametrize(
    ("owner", "method", "error", "part"),
    [
        (Codec, "decode", KeyError("spec"), "decoder of nodes"),
        (Codec, "decode", FileNotFoundError("no schema"), "decoder of nodes"),
        (Watcher, "_store", ZeroDivisionError("by zero"), "watcher of nodes"),
    ],
)
def test_an_exception_in_the_watcher_is_the_cause_given(
    endpoint, monkeypatch, owner, method, error, part
):
    def broken(*_):
        raise error

    with open_lane(endpoint) as lane:
        lane.begin("scheduler", frozenset())
        with monkeypatch.context() as patched:
            patched.setattr(owner, method, broken)
            cause = rf"(?s)an error in schedcheck's {part}.*{type(error).__name__}"
            with pytest.raises(InternalError, match=cause) as raised:
                lane.take(NODE)
        assert raised.value.exit_code == 3
        with pytest.raises(InternalError, match=cause):
            lane.clear()


def test_an_error_that_no_wait_has_met_is_raised_when_the_example_is_cleared(endpoint):
    with open_lane(endpoint) as lane:
        lane.begin("scheduler", frozenset())
        lane.take(NODE)
        lane.recorder.fail("proxy", ValueError("late"))
        with pytest.raises(InternalError, match="late"):
            lane.clear()
        left = lane.admin.call("GET", f"/api/v1/nodes?labelSelector={LANE_LABEL}={lane.names.lane}")
        assert left.body["items"] == []


def test_no_call_waits_for_ever_on_a_thread_that_is_stuck():
    recorder, stuck = Recorder("lane"), threading.Event()

    async def block():
        stuck.wait()

    async def answer():
        return 42

    with closing(Background(recorder, patience=30)) as loop:
        assert loop.run(answer) == 42
    with closing(Background(recorder, patience=0.05)) as loop:
        for call in (lambda: loop.run(block), lambda: loop.run(answer), recorder.check):
            with pytest.raises(InternalError, match=r"(?s)proxy and the watcher.*within 0.05 s"):
                call()
    stuck.set()


@contextmanager
def files_to_spare(spare):
    limits, taken = resource.getrlimit(resource.RLIMIT_NOFILE), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limits[0], 1024), limits[1]))
    try:
        with suppress(OSError):
            while True:
                taken.append(os.open(os.devnull, os.O_RDONLY))
        for _ in range(spare):
            os.close(taken.pop())
        yield
    finally:
        for descriptor in taken:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_too_many_open_files_is_named_with_its_fix(endpoint, lane):
    named = r"too many open files.*is \d+: raise it, as with `ulimit -n 4096`"
    lane.admin.client.close()
    with files_to_spare(0):
        with pytest.raises(HarnessError, match=named):
            lane.take(NODE)
        with pytest.raises(HarnessError, match=named), open_lane(endpoint):
            pass
    with files_to_spare(3), pytest.raises(HarnessError, match=named):
        lane.clear()
