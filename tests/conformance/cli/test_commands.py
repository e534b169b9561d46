import codecs
import json
import shlex
import subprocess
import sys

import pytest

from conformance.cli.commands import run_options
from conformance.cluster.binaries import cache_folder
from conformance.invariants.catalogue import INVARIANTS
from conformance.targets.loading import DEFAULT_TARGET, builtin_names
from reference_impl.flaws import FLAWS
from strategies.features import Feature


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


@pytest.mark.parametrize(
    ("arguments", "budget"),
    [
        ("", 60),
        ("--budget 90s", 90),
        ("--budget 10m", 600),
        ("--budget 1h30m", 5400),
        ("--examples 5", None),
        ("--examples 5 --budget 45", 45),
    ],
)
def test_the_budget(arguments, budget):
    assert run_options(arguments.split()).budget == budget


def test_options_as_people_type_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    words = "--features 'preemption, core' --features nomination --out=~/é --set a=b=c"
    options = run_options(shlex.split(words))
    assert options.target == DEFAULT_TARGET
    assert options.features == {Feature.PREEMPTION, Feature.NOMINATION}
    assert options.out == tmp_path / "é"
    assert options.variables == {"a": "b=c"}
    assert run_options(["--features=core"]).features == frozenset()
    assert run_options([]).features is None


@pytest.mark.parametrize(
    ("what", "names"),
    [
        ("targets", builtin_names()),
        ("invariants", [each.id for each in INVARIANTS]),
        ("features", list(Feature)),
        ("flaws", list(FLAWS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_piped_list_is_one_name_a_line(what, names, schedcheck):
    result = schedcheck("list", what)
    assert (result.returncode, result.stdout.splitlines()) == (0, names)


def test_a_list_on_a_terminal_has_descriptions(background):
    run = background("list", "features")
    assert run.finish() == 0
    assert Feature.RETRIES_BINDS.promise in run.output


def test_a_run_takes_nothing_from_a_vendors_repository(schedcheck, tmp_path):
    trap = "raise SystemExit('this was imported')\n"
    (tmp_path / "conformance").mkdir()
    for name in ("conformance/__init__.py", "conftest.py", "queue.py", "trap.py", "test_a.py"):
        (tmp_path / name).write_text(trap)
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")
    installed = tmp_path / "site/theirs-1.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[pytest11]\ntheirs = absent_plugin\n")
    env = {
        "PYTEST_ADDOPTS": "--collect-only",
        "PYTEST_PLUGINS": "trap",
        "PYTHONPATH": str(installed.parent),
        "CI": "true",
    }
    before = set(tmp_path.iterdir())

    result = schedcheck(
        "run", "reference", "--level=component", "--examples=5", "--workers=2", env=env
    )

    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert set(tmp_path.iterdir()) - before == {tmp_path / "results"}
    report = report_in(tmp_path / "results")
    assert (report["verdict"], report["stats"]["examples"]) == ("pass", 5)
    assert f"seed {report['runs'][0]['seed']}" in result.stdout.splitlines()[0]
    assert "\x1b" not in result.stdout


def test_a_finding_is_kept_replayed_and_merged(schedcheck, tmp_path):
    flawed = "reference+forget-keeps-node"
    search = ["--level=component", "--workers=2", "--fail-fast", "--budget=5m", "--seed=1"]
    found = schedcheck("run", flawed, *search, "--corpus=corpus", "--out=night 1")
    assert found.returncode == 1, found.stdout + found.stderr
    findings = report_in(tmp_path / "night 1")["findings"]
    assert report_in(tmp_path / "night 1")["runs"][0]["cut_short"] is None
    assert found.stdout.count("replay:") == len(findings)
    assert len(list((tmp_path / "corpus").iterdir())) == len(findings)
    command = shlex.split(found.stdout.split("replay:")[1].splitlines()[0])
    assert command[:2] == ["schedcheck", "replay"]

    # As an editor on Windows would save it, and named as a shell would not expand it.
    text = (tmp_path / command[2]).read_text()
    (tmp_path / "é trace.json").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    home = {"HOME": str(tmp_path), "SCHEDCHECK_CACHE": str(cache_folder())}
    again = schedcheck("replay", "~/é trace.json", "--out=again", env=home)
    assert again.returncode == 1, again.stdout + again.stderr
    assert report_in(tmp_path / "again")["runs"][0]["target"] == flawed

    fixed = schedcheck(*command[1:], "reference", "--out=fixed")
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr

    merged = schedcheck("report", "night 1", "fixed", "--out=all")
    assert merged.returncode == 1
    assert len(report_in(tmp_path / "all")["runs"]) == 2
    assert schedcheck("report", "fixed").returncode == 0

    brief = ["--level=component", "--workers=1", "--examples=1"]
    remembered = schedcheck("run", flawed, *brief, "--fail-fast", "--corpus=corpus")
    assert remembered.returncode == 1, remembered.stdout + remembered.stderr


def test_a_subject_that_does_not_start_is_no_verdict(schedcheck, tmp_path):
    target = 'name = "acme"\ncommand = ["sh", "-c", "echo no licence key; exit 4"]\n'
    (tmp_path / "acme.toml").write_text(target + "own_apiserver = true\n")
    result = schedcheck("run", "acme.toml", "--workers=2")
    assert result.returncode == 3
    assert result.stderr.count("no licence key") == 1
    report = report_in(tmp_path / "results")
    assert (report["verdict"], report["findings"]) == ("inconclusive", [])
    assert report["runs"][0]["cluster"].startswith("kube-apiserver")


def test_an_adapter_that_does_not_start_leaves_a_report_too(schedcheck, tmp_path):
    adapter = '[adapter]\ncommand = ["sh", "-c", "echo no licence key >&2"]\n'
    (tmp_path / "acme.toml").write_text(f'name = "acme"\n{adapter}')
    result = schedcheck("run", "acme.toml")
    assert result.returncode == 3
    assert "no licence key" in result.stderr
    assert report_in(tmp_path / "results")["verdict"] == "inconclusive"


def test_a_worker_imports_nothing_that_only_the_controller_needs():
    script = "import sys, conformance.plugin, conformance.run.worker; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "hypothesis" in imported
    heavy = {"docker", "jinja2", "kubernetes", "rattler", "rich", "testcontainers", "typer"}
    assert not imported & heavy
