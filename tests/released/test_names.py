"""A program that was written against the first release's public names keeps working."""

import inspect
import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import conformance
import reports
from strategies.steps import trace_file

REPORT = Path(__file__).parents[1] / "reports" / "samples" / "format-1"
ADAPTER = """
from conformance import Cache, Evictor, EvictorState, NodeState, Preemptor, Setup, serve

class Empty(Cache, Preemptor):
    def __init__(self, setup: Setup): ...
    def state(self):
        return {"n1": NodeState(pods=["u1"], requested={"cpu": 1})}

class Idle(Evictor):
    def __init__(self, setup):
        self.limit = setup.max_total
    def state(self):
        return EvictorState(releasing=[], per_node={}, per_namespace={}, total=self.limit)

serve(cache=Empty, preemptor=Empty, evictor=Idle)
"""
REQUESTS = """\
{"id": 1, "call": "cache.new", "args": {"kubeconfig": "k", "scheduler_name": "s"}}
{"id": 2, "call": "cache.state", "args": {}}
{"id": 3, "call": "evictor.new", "args": {"kubeconfig": "k", "scheduler_name": "s", "max_total": 7}}
{"id": 4, "call": "evictor.state", "args": {}}
"""


def test_an_adapter_on_the_public_names_answers():
    command = [sys.executable, "-c", ADAPTER]
    done = subprocess.run(command, input=REQUESTS, capture_output=True, text=True, check=True)
    replies = done.stdout.splitlines()
    assert '"n1": {"pods": ["u1"], "requested": {"cpu": 1}}' in replies[1]
    assert '"total": 7' in replies[3]


def test_setup_keeps_the_order_of_its_fields():
    released = ["kubeconfig", "scheduler_name", "max_per_node", "max_per_namespace", "max_total"]
    assert [each.name for each in fields(conformance.Setup)][:5] == released


def test_check_takes_its_arguments_and_raises_an_assertion_error(tmp_path):
    arguments = {"examples": 1, "seed": 1, "cluster": None, "out": tmp_path}
    inspect.signature(conformance.check).bind(target="reference", machine="cache", **arguments)
    with pytest.raises(AssertionError, match="did you mean 'cache'"):
        conformance.check("reference", "cach", **arguments)


def test_a_report_is_read_as_before(tmp_path):
    report = reports.read_report(REPORT)
    assert isinstance(report, reports.Report)
    assert report.run_of(report.findings[0]).target in report.targets
    with pytest.raises(reports.ReportError):
        reports.read_report(tmp_path)


def test_a_trace_with_every_released_step_opens_whole():
    text = (Path(__file__).parent / "samples" / "trace.json").read_text()
    assert json.loads(trace_file.dumps(trace_file.loads(text))) == json.loads(text)
