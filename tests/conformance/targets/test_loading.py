import codecs
import json
import re
import sys
import tomllib
from datetime import date
from pathlib import Path

import pytest

from conformance.cluster.binaries import fetch
from conformance.errors import InputError
from conformance.targets import loading
from conformance.targets.init import init
from conformance.targets.launch import launch, programs
from conformance.targets.loading import BUILTIN, builtin_names, load_target, read_target
from conformance.targets.manifests import read_manifests
from conformance.targets.model import TargetFile
from conformance.targets.reading import MAX_BYTES, read_target_file
from strategies.features import Feature

SAMPLE = Path(__file__).parent / "samples" / "format-1.toml"
LATER = SAMPLE.with_name("format-1-later.toml")
SMALLEST = 'name = "acme"\ncommand = ["./acme", "--kubeconfig", "${kubeconfig}"]\n'
LANE = {"kubeconfig": "/lane/kubeconfig", "lane": "l1", "namespace": "l1-default"}
BATCH = SAMPLE.with_name("format-1-batch.toml")


@pytest.fixture
def write(tmp_path):
    """Write a target file beside a program, in a folder with a space and an accent in its name."""
    folder = tmp_path / "été 2030"
    folder.mkdir()
    (folder / "acme").touch(mode=0o755)

    def write(text, name="acme.toml"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return folder / name

    return write


def main_launch(target, tmp_path):
    return launch(target, programs(target)[-1], tmp_path / "own", LANE)


def test_the_sample_of_format_1_keeps_its_meaning():
    target = load_target(str(SAMPLE))
    assert target.label == "acme 2.1"
    assert target.features == {Feature.REPORTS_UNSCHEDULABLE, Feature.PREEMPTION}
    assert (target.timing.deadline, target.timing.quiet, target.timing.start) == (180, 0.5, 240)
    assert target.waivers[0].expires == date(2030, 1, 31)
    assert target.values["queue"] == "batch"
    meanings = [target.events.means(reason) for reason in ("Evicted", "EvictionFailed", "Other")]
    assert meanings == ["evicted", "eviction-failed", None]


def test_the_sample_of_the_later_keys_keeps_its_meaning():
    target = read_target(str(LATER))
    assert (target.label, target.scheduler_name) == ("acme-gpu 2.1", "acme")
    assert (target.image, target.rule) == (
        "example.com/acme:2.1",
        str(LATER.with_name("later_rule.py")),
    )
    assert target.apiserver.feature_gates == {"GenericWorkload": True}
    assert [each.key for each in target.resources] == ["schedcheck.dev/gpu-share"]
    assert [each.invariant for each in target.known_issues] == ["no-overcommit", "fits-gets-bound"]


def test_the_sample_of_gangs_and_queues_keeps_its_meaning():
    target = read_target(str(BATCH))
    assert (target.ceiling, target.assume) == ("allocatable", "bindrequests")
    assert target.gangs.annotations == {"acme.example/gang": "${gang}"}
    assert [each["kind"] for each in (*target.gangs.objects, *target.queues.objects)] == [
        "Gang",
        "ConfigMap",
    ]


def test_the_samples_have_every_key():
    written = {key for path in (SAMPLE, LATER, BATCH) for key in tomllib.loads(path.read_text())}
    assert TargetFile.model_fields.keys() - written == {"package"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
    ],
    ids=["bom", "crlf", "utf-16"],
)
def test_the_way_a_file_is_saved_does_not_matter(write, saved):
    assert read_target_file(write(saved(SAMPLE.read_text()))) == read_target_file(SAMPLE)


def test_paths_start_from_the_file_and_the_spec_loads_from_anywhere(write, tmp_path, monkeypatch):
    path = write(SMALLEST)
    monkeypatch.setenv("HOME", str(tmp_path))
    target = load_target("~/été 2030/acme.toml")
    monkeypatch.chdir("/")
    how = main_launch(load_target(target.spec, target.settings), tmp_path)
    assert how.argv == (str(path.with_name("acme")), "--kubeconfig", "/lane/kubeconfig")
    assert how.cwd == path.parent


def test_a_command_in_one_string_is_split_before_values_are_filled_in(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/a b")
    path = write("""name = "a"\ncommand = "acme 'x y' ${v} --c=~/c ~/d $${v} $HOME"\n""")
    how = main_launch(load_target(str(path), {"v": "1; ${lane}"}), tmp_path)
    assert how.argv[1:] == ("x y", "1; ${lane}", "--c=/home/a b/c", "/home/a b/d", "${v}", "$HOME")


def test_a_path_given_with_set_starts_from_the_working_directory(write, tmp_path, monkeypatch):
    program = write(SMALLEST).with_name("acme")
    monkeypatch.chdir(program.parent)
    for written in ("acme", "./acme", "../été 2030/acme"):
        target = load_target("descheduler@v0.36.0", {"binary": written})
        assert (target.label, target.settings) == ("descheduler 0.36.0", {"binary": str(program)})


def test_a_subject_inherits_only_what_it_asks_for(write, tmp_path, monkeypatch):
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "AWS_SECRET_ACCESS_KEY", "GOGC", "HOME"):
        monkeypatch.setenv(name, "of-the-user")
    path = write(SMALLEST + 'inherit_env = "GOGC"\n[env]\nLANE = "${lane}"\nDEBUG = true\n')
    env = main_launch(load_target(str(path)), tmp_path).env
    assert [name for name, value in env.items() if value == "of-the-user"] == ["GOGC"]
    assert (env["KUBECONFIG"], env["LANE"], env["DEBUG"]) == ("/lane/kubeconfig", "l1", "true")


def test_files_are_written_from_text_and_from_templates(write, tmp_path):
    write(codecs.BOM_UTF8 + "é: ${namespace}\r\n".encode(), "conf/b.in")
    path = write(SMALLEST + '[files]\na = "${lane}"\nb = { template = "conf/b.in" }\n')
    main_launch(load_target(str(path)), tmp_path)
    assert (tmp_path / "own/a").read_text() == "l1"
    assert (tmp_path / "own/b").read_bytes() == "é: l1-default\n".encode()


def test_text_that_looks_outsize_is_only_text(write):
    text = f"{'a.' * 100} {'9' * 100} \\ \"\" '' #"
    forms = [json.dumps(text), f"'''\n{text}'''", f'""{json.dumps(text)}""']
    written = "".join(f"env.A{n} = {form} # {text}\n" for n, form in enumerate(forms))
    assert list(read_target_file(write(SMALLEST + written)).env.values()) == [text] * 3


def test_a_file_may_have_the_name_of_a_later_key(write):
    assert list(read_target_file(write(SMALLEST + 'files.rule = ""')).files) == ["rule"]


def test_an_image_takes_variables(write):
    path = write(SMALLEST + 'image = "acme:${tag}"')
    assert load_target(str(path), {"tag": "7"}).image == "acme:7"


def test_set_overrides_timing_on_any_target():
    timing = load_target("reference", {"timing.multiplier": "3", "timing.deadline": "2s"}).timing
    assert (timing.deadline, timing.barrier) == (6, 30)


@pytest.mark.parametrize(
    ("version", "has"),
    [("1.9.9", False), ("v1.32.3", False), ("1.33", True), ("1.100.0-rc.1", True), ("main", True)],
)
def test_a_release_lacks_the_features_that_came_after_it(write, version, has):
    since = 'features = ["in-place-resize"]\nfeatures_since = { in-place-resize = "1.33.0" }\n'
    target = load_target(str(write(f'{SMALLEST}version = "{version}"\n{since}')))
    assert target.features == ({Feature.IN_PLACE_RESIZE} if has else set())


def test_a_flaw_reaches_both_levels():
    target = load_target("reference+forget-keeps-node")
    assert target.command[-2:] == target.adapter.command[-2:] == ("--flaw", "forget-keeps-node")
    assert target.features == set(Feature)
    assert load_target(target.spec).label == "reference+forget-keeps-node"


@pytest.mark.parametrize("name", builtin_names())
def test_each_built_in_target_loads_under_its_own_name(name, write, monkeypatch):
    # Not every release that a target names can be fetched here.
    monkeypatch.setattr(loading, "fetch", lambda package, _: fetch(package, "1.34.3"))
    crds = write("{apiVersion: v1, kind: Namespace, metadata: {name: a}}", "crds/a.yaml").parent
    given = {"binary": sys.executable, "binder": sys.executable, "crds": str(crds)}
    wanted = read_target_file(BUILTIN / name / "target.toml").variables
    assert load_target(name, {key: given[key] for key in wanted}).name == name


WAIVER = '[[waivers]]\ninvariant = "no-overcommit"\ncause = "c"\nreason = "r"\n'
POD, NODE = 'pod.annotation = "a/b"\n', "node.capacity = 4\n"


def resource(*sides, name="gpu"):
    return f'[[resources]]\nname = "{name}"\n{"".join(sides or (POD, NODE))}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "name: this key is missing"),
        ('name = "a"', "command is missing: add command ="),
        ("name = ", "not valid TOML"),
        ("name = " + "[" * 5000, "nested too deeply"),
        (b'name = "\xe9"', "line 1 is not UTF-8"),
        ("#" * (MAX_BYTES + 1), "larger than the limit of 1 MiB"),
        ("format = 2\nnew_key = 1", "format 2 is newer than 1: upgrade schedcheck"),
        (SMALLEST + 'scheduler-name = "a"', "key 'scheduler-name': did you mean 'scheduler_name'"),
        (SMALLEST + 'scheduler_name = "A b"', "scheduler_name: 'A b' will not do: write lower"),
        (SMALLEST + 'features = ["premption"]', "features: .*did you mean 'preemption'"),
        (SMALLEST + 'features_since = { premption = "1" }', "_since: .*did you mean 'preemption'"),
        (SMALLEST + "features_since = { preemption = 1.10 }", "preemption: write a string"),
        (SMALLEST + 'features_since = { preemption = "new" }', "preemption: .*numbers and dots"),
        (SMALLEST + "version = 1.10", "version: write a string, in quotes"),
        (SMALLEST + "[timing]\ndedline = 1", "timing: .*did you mean 'deadline'"),
        (SMALLEST + '[timing]\ndeadline = "soon"', "timing.deadline: 'soon' is not a duration"),
        (SMALLEST + "[timing]\ndeadline = 0", "timing.deadline: must be greater than 0"),
        (SMALLEST + "[timing]\nmultiplier = nan", "timing.multiplier: must be"),
        (SMALLEST + "[timing]\nfeatures = []", "'features' is a top-level key: move it above"),
        (SMALLEST + '[env]\nA = "1"\nscheduler_name = "b"', "'scheduler_name' is a top-level key"),
        (SMALLEST + '[files]\n"../a" = ""', "a file name without a folder"),
        (SMALLEST + '[files]\na = { template = "b" }', "b: cannot be read"),
        (SMALLEST + '[env]\nA = "${kubconfig}"', "env: .*did you mean 'kubeconfig'"),
        (SMALLEST + '[env]\nA = "${pod}"', r"env: \${pod} has no value here"),
        (SMALLEST + '[variables.lane]\nhelp = ""', "variables.lane: schedcheck sets this one"),
        (SMALLEST + '[[objects]]\nkind = "A"', r"objects\[1\]: an object needs apiVersion"),
        (SMALLEST + 'manifests = "crds"', "manifests: there is no YAML or JSON file at"),
        (SMALLEST + 'service_account = "a"', "write NAMESPACE/NAME"),
        (SMALLEST + 'package = "a"', "package needs a version"),
        (SMALLEST + WAIVER.replace("no-overc", "no-over-c"), "did you mean 'no-overcommit'"),
        (SMALLEST + WAIVER.replace('"r"', '" "'), r"waivers\[1\].reason: must not be empty"),
        (SMALLEST + WAIVER + 'expires = "1/2/30"', "expires: '1/2/30' is not a date"),
        (SMALLEST + WAIVER.replace("[[waivers]]", "[waivers]"), "double brackets"),
        (SMALLEST + "[nodes]", "unknown key 'nodes': choose from adapter, apiserver, assume"),
        (SMALLEST + '[pods]\nname = "a"', "or choose from annotations, companions, labels"),
        (SMALLEST + resource() * 2, "resources: 'gpu' is described twice"),
        (SMALLEST + resource() + resource(name="b"), "'gpu' and 'b' have the same pod key, a/b"),
        (SMALLEST + resource(POD), r"resources\[1\]: node is missing"),
        (SMALLEST + resource(NODE), r"resources\[1\]: pod is missing"),
        (SMALLEST + resource(POD, "node = {}"), r"resources\[1\].node: it is empty"),
        (SMALLEST + resource(POD, NODE, 'node.label = "a"'), "node: it has label and capacity"),
        (SMALLEST + resource("pod.capacity = 1\n", NODE), "pod: capacity is for nodes"),
        (SMALLEST + resource(POD, 'node.label = "a b"'), "node.label: 'a b' is no key"),
        (SMALLEST + resource(POD, 'node.label = "schedcheck.dev/lane"'), "schedcheck's own"),
        (SMALLEST + resource(POD, "node.capacity = 0"), "node.capacity: must be greater"),
        (SMALLEST + resource(POD, "node.capacity = 1.5"), "node.capacity: write a whole number"),
        (SMALLEST + resource(name="cpu"), "name: 'cpu' is a resource of Kubernetes"),
        (SMALLEST + resource(name="a/gpu"), "name: 'a/gpu' will not do"),
        (SMALLEST + 'pods.annotations."a/b" = "1"\n' + resource(), "pods: it sets a/b"),
        (SMALLEST + 'image = "a"\nisolate_network = true', "image: .*isolate_network = false"),
        (SMALLEST + 'image = "--privileged"', "image: .* write an image"),
        ('name = "a"\nimage = "a"\nadapter.command = "a"', "image: it needs a command"),
        (
            SMALLEST + 'apiserver.feature_gates = { "A=true,B" = true }',
            "feature_gates.*a name like",
        ),
        (SMALLEST + "apiserver.feature_gates = { A = 2 }", "gates.A: write true or false"),
        (SMALLEST + 'apiserver.runtime_config = "a/v1,b/v1"', "runtime_config.*one API version"),
        (SMALLEST + 'apiserver.version = "latest"', "apiserver.version: .*a release"),
        (SMALLEST + 'rule = "acme"', "rule: .*acme: it gives 0 rules"),
        (SMALLEST + 'rule = "."', "rule: there is no file at"),
        (SMALLEST + 'rule = "~\\u0000"', "rule: remove the NUL"),
        ('name = "a"\ncommand = []', "command: name the program"),
        ('name = "a"\ncommand = "acme \'x"', "command: no closing quotation"),
        ('name = "a"\ncommand = "./absent"', "command: there is no program at .*absent"),
        ('name = "a"\ncommand = "./acme.toml"', "is not executable: run chmod"),
    ],
    ids=lambda value: re.sub(r"\W+", "-", str(value))[-30:],
)
def test_a_mistake_gets_one_line_with_the_file_the_field_and_the_fix(write, text, message):
    path = write(text)
    with pytest.raises(InputError, match=message) as raised:
        load_target(str(path))
    assert str(raised.value).startswith(str(path.parent))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("vulcano", {}, "did you mean 'volcano'"),
        ("", {}, "unknown target"),
        ("absent.toml", {}, "no such target file"),
        ("/", {}, "is a folder"),
        ("reference+forget-keeps-nod", {}, "did you mean 'forget-keeps-node'"),
        ("reference@1", {}, "has no versions"),
        ("kube-scheduler@../1", {}, "is not a version"),
        ("volcano+forget-keeps-node", {}, "has no flaws"),
        ("yunikorn", {}, "add --set binary=VALUE, giving the path of"),
        ("yunikorn", {"binray": "a"}, "did you mean 'binary'"),
        ("reference", {"timing.multipler": "2"}, "did you mean 'multiplier'"),
    ],
)
def test_a_mistake_on_the_command_line_names_the_fix(text, given, message):
    with pytest.raises(InputError, match=message):
        load_target(text, given)


def test_a_chart_loses_what_cannot_work_without_nodes(write):
    write(
        "---\n# Source: empty.yaml\n"
        "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {1: 2030-01-31, b: =}}\n"
        "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: b}}\n"
        "---\n{apiVersion: a/v1, kind: ValidatingWebhookConfiguration, metadata: {name: c}}\n"
        "---\n{kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: d}}]}\n",
        "chart/all.yaml",
    )
    write("Not a manifest", "chart/README.md")
    objects = read_manifests(load_target(str(write(SMALLEST + 'manifests = ["chart"]'))))
    assert [each["kind"] for each in objects] == ["Namespace", "ConfigMap"]
    assert objects[1]["data"] == {"1": "2030-01-31", "b": "="}


def test_a_manifest_may_use_aliases(write):
    write("{apiVersion: v1, kind: A, metadata: &m {name: a}, spec: {<<: *m, b: 0x10}}", "a.yaml")
    objects = read_manifests(load_target(str(write(SMALLEST + 'manifests = "a.yaml"'))))
    assert objects[0]["spec"] == {"name": "a", "b": 16}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: {{ .Values.kind }}\n{{- end }}", "render a chart with `helm template`"),
        ("kind: A\napiVersion: v1", "document 1: an object needs metadata.name"),
        ("a: !!bool 2", "cannot be parsed"),
        ("a: *b", "cannot be parsed: found undefined alias"),
        ("just words", "document 1: write a table"),
    ],
)
def test_a_bad_manifest_is_refused_before_anything_starts(write, text, message):
    write(text, "bad.yaml")
    with pytest.raises(InputError, match=f"bad.yaml: .*{message}"):
        load_target(str(write(SMALLEST + 'manifests = "bad.yaml"')))


def test_init_writes_a_fork_of_the_default_target(tmp_path):
    init(tmp_path, lambda _: None)
    (tmp_path / "my-scheduler").touch(mode=0o755)
    fork, stock = load_target(str(tmp_path / "schedcheck.toml")), read_target("kube-scheduler")
    assert (fork.default_baseline, fork.features) == (stock.upstream, stock.features)


def test_init_also_shows_a_target_from_scratch(tmp_path):
    init(tmp_path, lambda _: None)
    path = tmp_path / "schedcheck.toml"
    text = re.sub(r"(?m)^(extends|command) = .*", "", path.read_text())
    path.write_text(re.sub(r'(?m)^# (?=[\["]|\w+( =|:) )', "", text))
    target = read_target(str(path))
    assert (target.upstream, target.scheduler_name) == (None, "my-scheduler")
    assert target.features and target.resources and target.manifests
    assert "podMaxBackoffSeconds" in target.files["config.yaml"].text


def test_init_keeps_an_existing_file(tmp_path):
    (tmp_path / "schedcheck.toml").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        init(tmp_path, lambda _: None)
    assert (tmp_path / "schedcheck.toml").read_text() == "mine"
