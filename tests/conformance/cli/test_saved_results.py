"""`report` and `diff`, on results folders as runs write them."""

import pytest
from typer.testing import CliRunner

from conformance.cli import app
from conformance.errors import InputError
from reports import read_report
from reports.folder import OutputFolder
from reports.model import Evidence, Finding, Report, Reproduced, Run, Stats, Suspect, Tally


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture
def run(tmp_path):
    """Write the results of a run. Each file's text names the folder that it was written to."""

    def write(name, *causes, target="acme", steps=3, suspects=(), known=(), kept=False, **fields):
        folder = OutputFolder(tmp_path / name)
        run = Run(target=target, verdict="fail" if causes else "pass", stats=Stats(examples=4))
        run = run.model_copy(update=fields)
        run.invariants = {"no-overcommit": Tally(status="pass", exercised=run.stats.examples)}
        run.histories = [folder.save_history(f"kept in {name}", f"log of {name}")] if kept else []

        def saved(cause):
            finding = Finding(
                invariant="no-overcommit",
                cause=cause,
                run=run.id,
                steps=steps,
                known=cause in known,
                reproduced=Reproduced(failed=1, of=1),
            )
            texts = {part: f"{part} of {cause} in {name}" for part in ("trace", "history", "log")}
            return folder.save(Evidence(finding=finding, suspect=cause in suspects, **texts))

        report = Report(
            verdict=run.verdict,
            invariants=[],
            findings=[saved(each) for each in (*causes, *known)],
            suspects=[Suspect.model_validate(saved(each).model_dump()) for each in suspects],
            stats=run.stats,
            runs=[run],
        )
        folder.write(report)

    return write


def texts(file, part):
    report = read_report(file)
    listed = (*report.findings, *report.suspects)
    return [(file.parent / getattr(each, part)).read_text() for each in listed]


def test_merging_copies_the_files_of_findings_suspects_and_replays(run, tmp_path):
    run("a", "cpu", target="one", kept=True)
    run("b", "cpu", target="two", suspects=["slow"])
    run("c", "cpu", target="two", steps=1, kept=True)
    code, said = invoke("report", "a", "b", "c", "--out=all")
    assert code == 1
    assert "SUSPECT no-overcommit (slow)" in said
    replay = "schedcheck replay all/suspects/no-overcommit-1/trace.json"
    assert replay in (tmp_path / "all/report.html").read_text()
    for part in ("trace", "history", "log"):
        expected = [f"{part} of {each}" for each in ("cpu in a", "cpu in c", "slow in b")]
        assert texts(tmp_path / "all/report.json", part) == expected
    merged = read_report("all")
    assert [each.sightings for each in merged.findings] == [1, 2]
    kept = [tmp_path / "all" / path for each in merged.runs for path in each.histories]
    assert [each.read_text() for each in kept] == ["kept in a", "kept in c"]
    assert kept[1].with_name("subject.log").read_text() == "log of c"


def test_merging_into_one_of_the_runs_copies_only_the_others(run, tmp_path):
    run("a", "cpu", target="one", kept=True)
    run("b", "cpu", target="two")
    invoke("report", "a", "b", "--out=a")
    assert texts(tmp_path / "a/report.json", "log") == ["log of cpu in a", "log of cpu in b"]
    assert texts(tmp_path / "a/report.1.json", "log") == ["log of cpu in a"]
    assert [len(list(tmp_path.glob(f"a/{each}/*"))) for each in ("findings", "histories")] == [2, 1]


@pytest.mark.parametrize("lost", ["findings/*/subject.log", "suspects/*/trace.json", "h*/*/h*"])
def test_a_merge_with_a_file_missing_writes_nothing(run, tmp_path, lost):
    run("a", "cpu", suspects=["slow"], kept=True)
    next((tmp_path / "a").glob(lost)).unlink()
    with pytest.raises(InputError, match=r"No such file.*whole folder"):
        invoke("report", "a", "--out=all")
    assert not (tmp_path / "all").exists()


def test_a_merge_into_a_file_is_refused(run, tmp_path):
    run("a")
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(InputError, match="--out mine: it is not a folder"):
        invoke("report", "a", "--out=mine")


def test_the_earlier_runs_that_were_left_out_are_named_with_their_verdicts(run, tmp_path):
    run("a", "cpu")
    run("a")
    (tmp_path / "a/report.10.json").write_text("{")
    code, said = invoke("report", "a", "--out=all")
    assert code == 0
    first, second = (line for line in said.splitlines() if line.startswith("left out"))
    assert first.startswith("left out: a/report.1.json   FAIL acme")
    assert "a/report.10.json: line 1: not JSON" in second
    code, said = invoke("report", "a", "a/report.1.json", "--out=all")
    assert code == 1
    assert "left out: " not in said


def test_diff_tells_what_is_new_gone_and_still_there(run):
    run("old", "memory", known=["ports"], target="acme 1")
    run("new", "cpu", "ports", target="other 2", suspects=["slow"])
    code, said = invoke("diff", "old", "new/report.json")
    assert code == 1
    assert said.splitlines()[2:] == [
        "new:   FAIL no-overcommit (cpu)   black-box",
        "         replay: schedcheck replay new/findings/no-overcommit-1/trace.json",
        "gone:  FAIL no-overcommit (memory)   black-box",
        "stays: FAIL no-overcommit (ports)   black-box   was KNOWN",
        "1 new, 1 gone, 1 in both",
    ]
    assert "1 suspect not compared" in said


def test_diff_counts_an_excused_finding_but_no_suspect(run):
    run("old", "cpu")
    run("same", "cpu", suspects=["slow"])
    run("fixed")
    run("known", known=["ports"])
    assert [invoke("diff", "old", each)[0] for each in ("same", "fixed", "known")] == [0, 0, 1]


def test_diff_is_not_green_on_a_search_that_did_not_finish(run):
    run("cpu", "cpu")
    run("none", verdict="inconclusive", reasons=["no example was run"], stats=Stats())
    run("cut", "cpu", cut_short="it exited")
    code, said = invoke("diff", "cpu", "none")
    assert code == 3
    assert "NEW had no verdict on acme, so what is gone may still be there" in said
    assert "NEW never exercised this" in said
    code, said = invoke("diff", "none", "cpu")
    assert (code, "OLD had no verdict" in said) == (1, True)
    assert [invoke("diff", old, "cut")[0] for old in ("cpu", "none")] == [3, 1]


@pytest.mark.parametrize("name", ["missing", "x" * 5000], ids=["missing", "long"])
def test_diff_names_a_report_that_it_cannot_read(run, name):
    run("old")
    with pytest.raises(InputError, match=f"^{name}: "):
        invoke("diff", "old", name)
