"""Input past a limit gets exit code 2 and a short message, in a process with little memory."""

import json
import subprocess
import sys

import pytest

DIGITS = "9" * 5000
TARGET = 'name = "a"\ncommand = ["true"]\n'
OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
# Each command line in turn, with 400 MiB beyond what the imports have taken.
CAPPED = """
import contextlib, io, json, resource, sys
import psutil
import conformance.api, conformance.cli.commands, conformance.run.replaying
from conformance.cli import main

cap = psutil.Process().memory_info().vms + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
results = {}
for name, arguments in json.load(sys.stdin).items():
    sys.argv = ["schedcheck", *arguments]
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main()
        except SystemExit as ended:
            results[name] = ended.code, said.getvalue()
print(json.dumps(results))
"""


def tenfold(first, each):
    """Nine YAML anchors, each made of ten aliases of the one before."""
    later = (f"a{n}: &a{n} {each.format(', '.join([f'*a{n - 1}'] * 10))}" for n in range(1, 9))
    return "\n".join([f"{OBJECT}a0: &a0 {first}", *later])


def steps(*written):
    return f'{{"schema_version": 1, "steps": [{", ".join(written)}]}}'


def node(rest):
    return f'{{"do": "add-node", "node": "n", {rest}}}'


TARGETS = {
    "dotted-key": ("a." * 40_000 + "a = 1", "line 3, 'a.a.a."),
    "quoted-dotted-key": ('"a" . ' * 40_000 + "a = 1", "more than the limit of 32 parts"),
    "dotted-header": (f"[{'a.' * 40_000}a]", "more than the limit of 32 parts"),
    "many-keys": ("".join(f"a{n}{'.a' * 30} = 1\n" for n in range(9000)), "50000 keys and values"),
    "long-list": (f"scoped = [{'1,' * 400_000}]", "50000 keys and values"),
    "digits": (f"timing.deadline = {DIGITS}", "'timing.deadline = 999"),
    "hex": (f"env.A = 0x{DIGITS}", "env.A: must be a finite number"),
    "fraction": (f"timing.deadline = 1.{DIGITS}e400", "timing.deadline: must be a finite"),
    "duration": (f'timing.deadline = "{DIGITS}s"', "timing.deadline: '999"),
    "nested": (f"objects = {'[' * 200}{']' * 200}", "objects[1][1][1]: it is nested too deeply"),
    "key": (f"{'a' * 80_000} = 1", "a key is longer than the limit of 1000"),
    "string": (f'version = "{"a" * 900_000}"', "version: it is longer than the limit of 256"),
    "command": (f'adapter.command = "{"a" * 900_000}"', "adapter.command: it is longer"),
    "path": (f'manifests = "{DIGITS}"', "manifests: there is no YAML"),
    "extends": (f'extends = "kube-scheduler@{DIGITS}"', "extends: '999"),
    "open-quotes": ('a = "' + '\\"' * 400_000, "not valid TOML"),
    "variables": (
        f'variables.v.default = "{"a" * 90_000}"\nfiles.a = "{"${v}" * 50_000}"',
        "files: its variables fill in more than",
    ),
}
MANIFESTS = {
    "aliases.yaml": (tenfold("[a, a, a, a, a, a, a, a, a, a]", "[{}]"), "line 9: with aliases"),
    "merges.yaml": (tenfold("{a: 1}", "{{<<: [{}]}}"), "with aliases expanded"),
    "long-alias.yaml": (tenfold("a" * 900_000, "[{}]"), "line 6: with aliases expanded"),
    "loop.yaml": (f"{OBJECT}a: &a [*a]", "line 4: *a is inside what it stands for"),
    "nested.yaml": (f"{OBJECT}a: {'[' * 900}", "line 4 is nested more than 128"),
    "deeper.yaml": (f"{OBJECT}a:\n{'- ' * 400_000}", "line 5 is nested more than 128"),
    "digits.yaml": (f"{OBJECT}data: {{a: {DIGITS}}}", "document 1: data.a: must be a finite"),
    "base-60.yaml": (f"{OBJECT}a: {'1:' * 100_000}1", "document 1: a: must be a finite"),
    "digits.json": (f'{{"data": {{"a": {DIGITS}}}}}', "document 1: data.a: must be a finite"),
    "nested.json": ("[" * 100_000, "cannot be parsed"),
    "long-list.json": (f"[{'{},' * 3_000_000}1]", "past the limit of 500000 values"),
}
TRACES = {
    "digits": (steps(node(f'"allocatable": {{"cpu": {DIGITS}}}')), "step 1: allocatable.cpu: must"),
    "quantity": (steps(node(f'"allocatable": {{"cpu": "{DIGITS}"}}')), "cpu: it is too large"),
    "exponent": (steps(node('"allocatable": {"cpu": "1e99"}')), "cpu: it is too large"),
    "version": (f'{{"schema_version": {DIGITS}, "steps": []}}', "schema_version: 999"),
    "string": (steps(node(f'"labels": {{"a": "{"a" * 900_000}"}}')), "labels.a: it is longer"),
    "key": (steps(node(f'"{"a" * 900_000}": 1')), "step 1: a key is longer"),
    "long-list": (steps(node(f'"taints": [{"1," * 900_000}1]')), "step 1: taints: there are over"),
    "many-values": (steps("[]," * 2_000_000 + "1"), "over 1000000 values"),
    "nested": (steps(node(f'"taints": {"[" * 500}{"]" * 500}')), "it is nested too deeply"),
}
SETTINGS = {
    "multiplier": (f"timing.multiplier={DIGITS}", "--set timing: multiplier: "),
    "deadline": (f"timing.deadline={DIGITS}", "--set timing: deadline: "),
    "name": (f"{DIGITS}=1", "--set: unknown variable"),
    "value": (f"timing.start={DIGITS * 25}", "--set timing.start: it is longer"),
}


def cases():
    """Each case's name, command line and files, and what its message must hold."""
    for name, (text, message) in TARGETS.items():
        file = f"{name}.toml"
        yield file, ["run", file], {file: TARGET + text}, [f"{file}: ", message]
    for file, (text, message) in MANIFESTS.items():
        files = {file: text, f"{file}.toml": f'{TARGET}manifests = "{file}"'}
        yield file, ["run", f"{file}.toml"], files, [f"{file}: ", message]
    for name, (text, message) in TRACES.items():
        file = f"trace-{name}.json"
        yield file, ["replay", file, "reference"], {file: text}, [f"{file}: ", message]
    for name, (setting, message) in SETTINGS.items():
        yield f"set-{name}", ["run", "reference", "--set", setting], {}, [message]


CASES = {name: rest for name, *rest in cases()}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outsize")
    for _, files, _ in CASES.values():
        for name, text in files.items():
            (folder / name).write_text(text)
    commands = json.dumps({name: case[0] for name, case in CASES.items()})
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], input=commands, cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_by_file_and_field(results, name):
    code, said = results[name]
    assert code == 2, said
    assert [part for part in CASES[name][2] if part not in said] == [], said
    assert len(said) < 1500
