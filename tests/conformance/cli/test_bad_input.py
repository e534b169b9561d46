"""Bad input gets one clear message and exit code 2, before anything is started or written."""

import sys

import pytest

from conformance.cli import main
from strategies.steps.trace_file import MAX_BYTES

FILES = {
    "plain.toml": 'name = "acme"\ncommand = ["true"]\n',
    "broken.toml": 'name = "acme\n',
    "absent.toml": 'name = "acme"\ncommand = ["./acme-scheduler"]\n',
    "commandless.toml": 'name = "acme"\n',
    "broken.json": "{",
    "huge.json": " " * (MAX_BYTES + 1),
    "file": "",
}


@pytest.fixture
def invoke(tmp_path, monkeypatch, capsys):
    """The command line in this process, which is many times quicker than in its own."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["schedcheck", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Usage: schedcheck"),
        ("rnu", "No such command 'rnu'"),
        ("run --bugdet 5s", "--budget"),
        ("run kube-schedular", "unknown target 'kube-schedular': did you mean 'kube-scheduler'?"),
        ("run kube-scheduler@1.2.3", "unknown version '1.2.3'"),
        ("run kube-scheduler@latest", "write it like 1.34.3"),
        ("run reference+forget-keep-node", "did you mean 'forget-keeps-node'?"),
        ("run none.toml", "none.toml: no such target file"),
        ("run broken.toml", "broken.toml: not valid TOML"),
        ("run absent.toml", "absent.toml: command: there is no program at"),
        ("run commandless.toml", "command is missing"),
        ("run --features premption", "unknown feature 'premption': did you mean 'preemption'?"),
        ("run --features ,", "--features is empty"),
        ("run plain.toml --features preemption", "acme does not declare preemption"),
        ("run plain.toml --level component", "add an [adapter]"),
        ("run --level blackbox", "did you mean 'black-box'?"),
        ("run --budget soon", "--budget: 'soon' is not a duration"),
        ("run --budget=-5s", "--budget: '-5s' is not a duration"),
        ("run --budget 0", "leaves no time"),
        ("run --workers 0", "--workers"),
        ("run --examples 0", "--examples"),
        ("run --seed one", "--seed"),
        ("run --set binary", "write it as NAME=VALUE"),
        ("run reference --cluster k8s", "did you mean 'k3s'?"),
        ("run reference --cluster local@", "put a version after the @"),
        ("run reference --cluster local@new", "write it like 1.34.3"),
        ("run reference --cluster k3s@latest", "write the version like 1.34.3"),
        ("run reference --cluster ./none", "the path of a kubeconfig"),
        ("run reference --cluster file", "file: current-context is missing"),
        ("run reference --out file", "--out file: it is not a folder"),
        ("run reference --out=", "--out is empty"),
        ("run reference --corpus file", "--corpus file: it is not a folder"),
        ("replay", "Missing argument"),
        ("replay none.json", "none.json: No such file"),
        ("replay broken.json", "broken.json: "),
        ("replay huge.json", "huge.json: "),
        ("doctor refrence", "did you mean 'reference'?"),
        ("report", "Missing argument"),
        ("report none", "none"),
        ("list feature", "did you mean 'features'?"),
    ],
)
def test_bad_input(arguments, message, invoke, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    code, said = invoke(*arguments.split())
    assert code == 2
    assert message in said
    assert "Traceback" not in said
    assert {each.name for each in tmp_path.rglob("*") if each.is_file()} == set(FILES)


def test_control_characters_in_an_argument_do_not_reach_the_terminal(invoke):
    code, said = invoke("replay", "\x1b[2Jtrace.json")
    assert code == 2
    assert "\x1b" not in said


def test_a_bug_of_ours_is_not_exit_code_1(invoke, monkeypatch):
    monkeypatch.setattr("conformance.cli.listing.show", lambda _: 1 / 0)
    code, said = invoke("list", "flaws")
    assert code == 3
    assert "a bug in schedcheck, not in the subject" in said
