import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from conformance import EvictorState
from conformance.adapters.client import Adapter, AdapterDied
from conformance.errors import SubjectError

HERE = Path(__file__).parent
HELLO = """
import os, sys, time
input()
print('{"id": 1, "result": {"protocol": 1, "offers": ["cache"]}}', flush=True)
print("last words", file=sys.stderr, flush=True)
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, timeout=30):
        started.append(Adapter([sys.executable, *arguments], log=tmp_path / "log", timeout=timeout))
        return started[-1]

    yield start
    for adapter in started:
        adapter.close()


def test_the_sample_of_protocol_1_is_still_spoken(start, tmp_path):
    lines = list(map(json.loads, (HERE / "protocol-1.jsonl").read_text().splitlines()))
    adapter = start(str(HERE / "sample_adapter.py"))
    assert adapter.offers == {"cache", "preemptor", "evictor"}
    for request, recorded in zip(lines[::2], lines[1::2], strict=True):
        reply = adapter.wait(adapter.send(request["call"], request["args"]))
        assert reply.result == recorded.get("result"), request
        assert (reply.error and reply.error.partition("Error: ")[2]) == recorded.get("error")
    log = (tmp_path / "log").read_text()
    assert "noise from Python" in log and "noise from a library" in log and "closed" in log


def test_a_cache_that_lacks_a_method_is_told_so_at_once(start):
    adapter = start("-c", "import conformance; conformance.serve(cache=lambda setup: object())")
    assert adapter.offers == {"cache"}
    new = adapter.send("cache.new", {"kubeconfig": "", "scheduler_name": "", "of_later": 1})
    with pytest.raises(SubjectError, match=r"cache\.new with an error: .* 'add_pod'"):
        adapter.result(new, TypeAdapter(None))


@pytest.mark.parametrize(
    ("then", "message", "code"),
    [
        ("sys.exit(7)", "crashed (exit code 7) before it answered cache.state", 7),
        ("os.kill(os.getpid(), 9)", "crashed (Killed", -9),
    ],
)
def test_a_crash_is_named_with_the_stderr(start, then, message, code):
    adapter = start("-c", HELLO + "input()\n" + then)
    for _ in range(2):
        with pytest.raises(AdapterDied) as caught:
            adapter.wait(adapter.send("cache.state", {}))
        assert message in str(caught.value) and "last words" in str(caught.value)
        assert caught.value.code == code


@pytest.mark.parametrize("size", [1, 1_000_000], ids=["reading", "not reading"])
def test_a_hang_is_named(start, size):
    adapter = start("-c", HELLO + "time.sleep(600)")
    adapter.timeout = 0.2
    with pytest.raises(AdapterDied, match=r"hung: no answer to cache\.state within 0\.2 s") as e:
        adapter.wait(adapter.send("cache.state", {"padding": "x" * size}))
    assert e.value.code is None


@pytest.mark.parametrize(
    "line",
    ["b'starting up'", "b'[1]'", "b'{\"id\": 99}'", "b'{\"id\": []}'", "b'\\xff\\x00'", "request"],
)
def test_garbage_is_named_and_is_not_a_finding(start, line):
    printing = f"request = input().encode(); os.write(1, {line} + b'\\n'); time.sleep(600)"
    adapter = start("-c", HELLO + printing)
    with pytest.raises(SubjectError, match=r"(?s)printed garbage.*last words") as caught:
        adapter.wait(adapter.send("cache.state", {}))
    assert not isinstance(caught.value, AdapterDied)


def test_a_result_of_the_wrong_shape_names_its_field(start):
    reply = """input(); print('{"id": 2, "result": {"per_node": {"n": "many"}}}', flush=True)"""
    adapter = start("-c", HELLO + reply)
    with pytest.raises(SubjectError, match=r"with garbage: result\.per_node\.n: .* integer"):
        adapter.result(adapter.send("evictor.state", {}), TypeAdapter(EvictorState))


@pytest.mark.parametrize(
    ("hello", "message"),
    [
        ({"protocol": 2, "offers": ["cache"]}, "speaks protocol 2, not protocol 1"),
        ({"protocol": 1, "offers": []}, "offers none of cache, preemptor, evictor"),
        ({"protocol": 1, "offers": ["eviction"]}, "did you mean 'evictor'"),
        ({}, r"result\.protocol: Field required"),
    ],
)
def test_a_bad_handshake_is_explained(start, hello, message):
    reply = json.dumps({"id": 1, "result": hello})
    with pytest.raises(SubjectError, match=message):
        start("-c", f"input(); print({reply!r})")


def test_a_program_that_is_not_there_is_named(tmp_path):
    with pytest.raises(SubjectError, match=r"did not start: .*nothing: No such file"):
        Adapter([str(tmp_path / "nothing")], log=tmp_path / "log", timeout=1)


def test_the_reference_adapter_does_not_import_the_harness():
    script = "import sys, conformance.adapters.reference; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "conformance.adapters.server" in loaded
    assert not {"aiohttp", "hypothesis", "kubernetes", "pydantic", "pytest"} & set(loaded)
