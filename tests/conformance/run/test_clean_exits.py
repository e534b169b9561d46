"""Each way in which a run can be cut short, against real processes."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

ENDLESS = ("run", "reference", "--level=black-box", "--workers=1", "--budget=1h", "--seed=1")
WORKER = "conformance.run.fork_server"


def assert_partial_report(run, reason, out="results"):
    report = run.report(out)
    assert report["verdict"] == "inconclusive"
    assert report["findings"] == []
    assert report["stats"]["examples"] > 0
    assert reason in report["runs"][0]["cut_short"]
    assert reason in run.output
    assert "Traceback" not in run.output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_a_signal_gives_a_partial_report_and_keeps_what_was_there(number, background, tmp_path):
    theirs = {"notes.txt": "mine", "report.json": "earlier", "findings/a-1/trace.json": "{}"}
    for name, text in theirs.items():
        (tmp_path / "results" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "results" / name).write_text(text)
    run = background(*ENDLESS)
    run.await_search()
    # Ctrl-C goes to the whole group, and `kill` to one process.
    (os.killpg if number == signal.SIGINT else os.kill)(run.process.pid, number)

    assert run.finish() == 128 + number
    assert run.leftovers() == []
    assert_partial_report(run, f"ended by {number.name}")
    theirs["report.1.json"] = theirs.pop("report.json")
    assert {name: (tmp_path / "results" / name).read_text() for name in theirs} == theirs


@pytest.mark.parametrize("starting", ["kube-apiserver", WORKER], ids=["cluster", "workers"])
def test_ctrl_c_during_start_up_is_as_clean(starting, background, eventually):
    run = background(*ENDLESS)

    def started():
        with suppress(AssertionError):
            return run.find(starting)

    eventually(started)
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.finish() == 130
    run.await_nothing_left()
    assert run.report()["verdict"] == "inconclusive"
    assert "Traceback" not in run.output


def test_nothing_outlives_sigkill(background):
    run = background(*ENDLESS)
    run.await_search()
    assert any("reference_impl.scheduler" in str(each) for each in run.leftovers())
    run.process.kill()
    run.await_nothing_left()


@pytest.mark.parametrize(
    ("victim", "reason"),
    [
        (WORKER, "died"),
        ("--secure-port", "kube-apiserver was killed by signal 9"),
        ("--listen-client-urls", "etcd was killed by signal 9"),
    ],
    ids=["worker", "apiserver", "etcd"],
)
def test_a_dead_process_of_ours_is_no_verdict(victim, reason, background):
    # With a second worker, the run must not go on without the first.
    run = background(*ENDLESS, *(["--workers=2"] if victim == WORKER else []))
    run.await_search()
    run.find(victim).kill()

    assert run.finish() == 3
    run.await_nothing_left()
    assert_partial_report(run, reason)


def test_a_lane_that_hangs_is_named_and_the_others_results_are_kept(background):
    run = background(*ENDLESS, "--workers=2")
    run.await_search()
    run.find(WORKER).suspend()

    assert run.finish() == 3
    run.await_nothing_left()
    assert_partial_report(run, "hung: its process has not answered")


@pytest.fixture
def namespaces(missing_tool):
    probe = ["unshare", "--map-root-user", "--mount", "--net", "ip", "link", "set", "lo", "up"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        missing_tool("this needs unshare, ip and user namespaces")


def on_small_disk(folder, size):
    script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]


def fill(run, folder):
    filler = Path(f"/proc/{run.process.pid}/root{folder}/filler")
    with pytest.raises(OSError, match="No space left"), filler.open("wb", buffering=0) as file:
        for _ in range(1024):
            file.write(bytes(1 << 20))


def test_a_full_temporary_disk_is_no_verdict(namespaces, background):
    run = background(*ENDLESS, under=lambda temporary: on_small_disk(temporary, "256m"))
    run.await_search()
    fill(run, run.temporary)

    assert run.finish() == 3
    run.await_nothing_left()
    assert_partial_report(run, "is full")


def test_a_report_that_cannot_be_written_is_no_pass(namespaces, background, tmp_path):
    (out := tmp_path / "out").mkdir()
    options = ("--level=component", "--workers=1", "--examples=2", "--out=out")
    run = background("run", "reference", *options, under=lambda _: on_small_disk(out, "1m"))
    run.await_output("Testing")
    fill(run, out)

    assert run.finish() == 3
    assert run.leftovers() == []
    assert "2 examples" in run.output
    assert "No space left on device" in run.output
    assert "Traceback" not in run.output


def test_two_runs_at_once_share_a_folder_and_need_no_network(
    namespaces, background, endpoint, tmp_path
):
    """`endpoint` has filled the cache. One of the two has no interface but loopback."""
    script = 'ip link set lo up && exec "$@"'
    offline = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh"]
    options = ("run", "reference", "--level=component", "--workers=1", "--examples=1")
    ci = {"CI": "true"}
    runs = [background(*options, env=ci), background(*options, env=ci, under=lambda _: offline)]

    assert [run.finish() for run in runs] == [0, 0], [run.output for run in runs]
    assert [run.leftovers() for run in runs] == [[], []]
    first, second = ((tmp_path / "results" / name) for name in ("report.1.json", "report.json"))
    seeds = {json.loads(each.read_text())["runs"][0]["seed"] for each in (first, second)}
    assert len(seeds) == 2
