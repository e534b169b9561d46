import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from conformance.errors import HarnessError, InputError
from conformance.findings.records import Record
from conformance.findings.waivers import Waivers
from conformance.run.results import Results
from reports import read_report
from reports.model import Evidence, Finding, Reproduced, RunSetup, Stats


def record(trace="trace", key="cpu", steps=3, invariant="no-overcommit", history="history", **more):
    finding = Finding(
        invariant=invariant, cause="cpu", steps=steps, reproduced=Reproduced(failed=1, of=1)
    )
    suspect = more.pop("suspect", False)
    evidence = Evidence(
        finding=finding, trace=trace, history=history, log=f"log of {trace}", suspect=suspect
    )
    return Record(key=key, evidence=evidence, **more)


def found(results, record):
    results.record(record)
    return results.finding(record.key)


def begin(out, target="acme"):
    results = Results(out, RunSetup(target=target), Waivers(), [])
    results.progress(0, Stats(examples=4, steps=9, exercised={"no-overcommit": 4}))
    return results


def run(out, *records, target="acme"):
    results = begin(out, target)
    for each in records:
        found(results, each)
    results.write(results.report())


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): each.read_bytes() for each in files}


def traces(report_file):
    findings = read_report(report_file).findings
    return [(report_file.parent / each.trace).read_text() for each in findings]


@contextmanager
def room_for(size):
    """The kernel refuses to grow any file past `size`, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_run_leaves_its_reports_and_findings(tmp_path):
    out = tmp_path / "mes résultats" / "tonight"
    run(out, record())
    home = "findings/no-overcommit-1"
    assert set(contents(out)) == {
        *(f"report.{suffix}" for suffix in ("json", "xml", "md", "html")),
        *(f"{home}/{name}" for name in ("trace.json", "history.json", "subject.log")),
    }
    report = read_report(out)
    assert report.findings[0].trace == f"{home}/trace.json"
    assert {"schedcheck", "hypothesis", "python"} <= report.runs[0].versions.keys()


def test_a_finding_is_saved_at_once_and_replaced_only_by_one_no_longer(tmp_path):
    results = begin(tmp_path)
    trace = tmp_path / found(results, record("long", steps=9)).trace
    assert trace.read_text() == "long"
    found(results, record("reduced", steps=2))
    assert found(results, record("another lane's", steps=5)).steps == 2
    assert trace.read_text() == "reduced"
    assert found(results, record(key="memory")).trace == "findings/no-overcommit-2/trace.json"
    assert [text for _, text in results.traces] == ["reduced", "trace"]


def test_a_lane_replaces_its_own_totals(tmp_path):
    results = begin(tmp_path)
    results.progress(1, Stats(examples=2))
    results.progress(0, Stats(examples=5))
    assert results.stats.examples == 7


def test_nothing_that_was_in_the_folder_is_lost(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes")
    (tmp_path / "report.md").write_text("my report")
    run(tmp_path, record("first"))
    before = contents(tmp_path)
    run(tmp_path, record("second"))
    after = contents(tmp_path)
    assert set(before.values()) <= set(after.values())
    assert (after["notes.txt"], after["report.1.md"]) == (b"my notes", b"my report")
    assert traces(tmp_path / "report.2.json") == ["first"]
    assert traces(tmp_path / "report.json") == ["second"]


def test_runs_at_once_do_not_collide(tmp_path):
    names = [f"run-{number}" for number in range(6)]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: run(tmp_path, record(name), target=name), names))
    found = []
    for file in tmp_path.glob("report*.json"):
        (name,) = traces(file)
        assert all(name in file.with_suffix(each).read_text() for each in (".md", ".xml", ".html"))
        found.append(name)
    assert sorted(found) == names


def test_an_invariant_name_cannot_leave_the_folder(tmp_path):
    saved = found(begin(tmp_path / "out"), record(invariant="../../x\n"))
    assert saved.trace == "findings/x-1/trace.json"


def test_a_full_disk_keeps_the_earlier_report_and_the_finding(tmp_path):
    run(tmp_path, record("first"))
    before = contents(tmp_path)
    results = begin(tmp_path)
    with room_for(0):
        finding = found(results, record("second"))
        report = results.report()
        with pytest.raises(HarnessError, match="cannot write to"):
            results.write(report)
    assert (finding.trace, report.findings) == ("", [finding])
    assert report.runs[0].cut_short == results.disk_error
    assert contents(tmp_path) == before
    assert [each.name for each in (tmp_path / "findings").iterdir()] == ["no-overcommit-1"]


def test_a_nearly_full_disk_gets_the_trace_and_report_json(tmp_path):
    results = begin(tmp_path)
    with room_for(4000):
        found(results, record("small", history="x" * 5000))
        found(results, record("smaller", steps=1, history="x" * 5000))
        with pytest.raises(HarnessError):
            results.write(results.report())
    assert traces(tmp_path / "report.json") == ["small"]
    assert read_report(tmp_path).findings[0].steps == 3
    assert not [name for name in contents(tmp_path) if name.endswith((".part", ".html"))]


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_an_unusable_folder_is_refused_before_the_run(tmp_path, out):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match=r"--out .*file.*; name a folder"):
        begin(tmp_path / out)
    assert contents(tmp_path) == {"file": b"mine"}


def test_a_violation_moves_from_where_it_was_first_saved_to_its_entry(tmp_path):
    results = begin(tmp_path)
    for key in ("first", "second"):
        results.record(record(key, key=key, suspect=True, final=False))
    assert [each.trace for each in results.suspects] == [
        f"suspects/no-overcommit-{number}/trace.json" for number in (1, 2)
    ]
    results.record(record("short", steps=1, replaces="first"))
    results.record(record("long", steps=9, replaces="second"))
    assert (results.suspects, contents(tmp_path)["findings/no-overcommit-1/trace.json"]) == (
        [],
        b"short",
    )
    assert len(contents(tmp_path)) == 3


def test_the_reduced_form_prevails_and_every_sighting_is_counted(tmp_path):
    results = begin(tmp_path)
    results.record(record("reduced", steps=4))
    results.record(record("unreduced", steps=2, final=False))
    for unchecked in (False, True, True):
        results.sighted("cpu", unchecked)
    [finding] = results.findings
    assert (finding.steps, finding.sightings, finding.unchecked) == (4, 3, 2)


def test_an_entry_has_its_shortest_evidence_and_the_time_of_its_first(tmp_path):
    results = begin(tmp_path)
    for steps, seconds in ((20, 7.0), (5, 300.0), (9, 400.0)):
        sighting = record(steps=steps, replaces=f"saved-{steps}")
        sighting.evidence.finding.found_after = seconds
        finding = found(results, sighting)
    assert (finding.steps, finding.found_after) == (5, 7.0)
