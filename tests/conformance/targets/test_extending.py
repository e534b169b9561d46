import json
from pathlib import Path

import pytest

from conformance.errors import InputError
from conformance.targets.extending import MAX_CHAIN
from conformance.targets.launch import launch, programs
from conformance.targets.loading import load_target, read_target
from conformance.targets.manifests import read_manifests
from strategies.features import Feature

SAMPLES = Path(__file__).parent / "samples"
STUCK = (SAMPLES / "stuck.json").read_text()
LANE = {"kubeconfig": "/lane/kubeconfig", "lane": "l1", "namespace": "l1-default"}
WAIVER = '[[waivers]]\ninvariant = "no-overcommit"\ncause = "{}"\nreason = "r"\n'


@pytest.fixture
def write(tmp_path):
    """Write a file. A target file that has no name is given one."""

    def write(name, text):
        if str(name).endswith(".toml") and not text.startswith("name"):
            text = f'name = "a"\n{text}'
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return str(path)

    return write


@pytest.fixture
def fetched(monkeypatch):
    """The packages that loading asks for. Each is a folder with no programs."""
    asked = []
    monkeypatch.setattr(
        "conformance.targets.loading.fetch", lambda *release: asked.append(release) or "/package"
    )
    return asked


@pytest.mark.parametrize("base", ["kube-scheduler@1.32.3", "volcano", "reference+binds-gated-pods"])
def test_name_and_extends_alone_describe_the_same_subject(write, base):
    fork = read_target(write("fork.toml", f'name = "fork"\nextends = "{base}"'))
    stock = read_target(base)
    different = {key for key, value in stock if getattr(fork, key) != value}
    if any("${here}" in each for each in stock.manifests):
        different.remove("manifests")
        assert fork.manifests == tuple(
            m.replace("${here}", str(stock.here)) for m in stock.manifests
        )
    assert different - {"default_baseline", "flaw"} == {"name", "extends", "spec", "here", "home"}


@pytest.mark.parametrize(
    ("base", "upstream", "version", "baseline"),
    [
        ("kube-scheduler@v1.32.3", "kube-scheduler@1.32.3", "1.32.3", "kube-scheduler@1.32.3"),
        ("volcano@1.7.0", "volcano@1.7.0", "1.7.0", None),
        ("volcano", "volcano", None, None),
        ("reference+binds-gated-pods", "reference", None, None),
    ],
)
def test_upstream_is_the_built_in_at_the_end_of_the_chain(write, base, upstream, version, baseline):
    write("base/b.toml", f'name = "b"\nversion = "9"\nextends = "{base}"')
    fork, stock = read_target(write("a.toml", 'extends = "base/b.toml"')), read_target(base)
    assert (fork.upstream, fork.upstream_version) == (upstream, version)
    assert (stock.upstream, stock.upstream_version) == (upstream, version)
    assert (fork.default_baseline, stock.default_baseline) == (baseline, None)


@pytest.mark.parametrize(
    ("package", "release"), [("", "1.32.3"), ('package = "kubernetes-server"', "1.40.0")]
)
def test_a_forks_version_is_a_release_only_with_a_package(write, fetched, package, release):
    own = 'version = "1.40.0"\ncommand = ["${python}", "${package}"]\n'
    fork = load_target(write("a.toml", f'extends = "kube-scheduler@1.32.3"\n{own}{package}'))
    assert fetched == [("kubernetes-server", release)]
    assert (fork.version, fork.upstream_version) == ("1.40.0", release)
    assert (Feature.IN_PLACE_RESIZE in fork.features) == bool(package)


def test_a_package_that_is_no_longer_used_is_not_fetched(write, fetched):
    load_target(write("a.toml", 'extends = "kube-scheduler@1.99.0"\ncommand = ["${python}"]'))
    assert not fetched


def test_a_release_that_cannot_be_fetched_is_named_with_its_file(write):
    with pytest.raises(InputError, match=r"a\.toml: extends: 'latest' is not a version"):
        load_target(write("a.toml", 'extends = "kube-scheduler@latest"'))


def test_a_fork_does_not_take_its_upstreams_name(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "kube-scheduler"')
    with pytest.raises(InputError, match=r"a\.toml: name: this key is missing"):
        read_target(str(tmp_path / "a.toml"))


def test_tables_merge_and_lists_are_replaced(write):
    write("t.in", "from a template")
    write(
        "base.toml",
        'name = "base"\nfeatures = ["preemption"]\nenv = { A = "1", B = "1" }\n'
        'files = { a = "1", b = "1" }\ntiming = { deadline = 1, multiplier = 2 }\n'
        'variables.v = { help = "h", default = "1" }\napiserver.feature_gates = { A = true }\n',
    )
    target = load_target(
        write(
            "a.toml",
            'extends = "base.toml"\ncommand = "${python}"\nfeatures = ["nomination"]\nenv.B = "2"\n'
            'files.b.template = "t.in"\ntiming.barrier = 2\nvariables.v.default = "2"\n'
            "apiserver.feature_gates = { B = false }\n",
        )
    )
    assert (target.features, target.env) == ({Feature.NOMINATION}, {"A": "1", "B": "2"})
    assert [each.text for each in target.files.values()] == ["1", "from a template"]
    assert (target.timing.deadline, target.timing.barrier) == (2, 4)
    assert (target.variables["v"].help, target.values["v"]) == ("h", "2")
    assert target.apiserver.feature_gates == {"A": True, "B": False}


@pytest.mark.parametrize(
    ("own", "causes"), [("", ["base"]), (WAIVER.format("own"), ["base", "own"]), ("waivers=[]", [])]
)
def test_waivers_add_up_unless_they_are_emptied(write, own, causes):
    write("base.toml", 'extends = "reference"\n' + WAIVER.format("base"))
    target = read_target(write("a.toml", f'extends = "base.toml"\n{own}'))
    assert [each.cause for each in target.waivers] == causes


def test_paths_mean_the_folder_of_the_file_that_wrote_them(write, tmp_path):
    base, own = tmp_path / "a ${b}", tmp_path / "own"
    for name in (base / "run", base / "side", own / "adapt"):
        write(name, "")
    write(base / "t.in", "${here} $${here}")
    write(base / "stuck.json", STUCK)
    write(base / "rule.py", (SAMPLES / "later_rule.py").read_text())
    write(base / "m.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
    write(
        base / "base.toml",
        'name = "base"\ncommand = "./run ${here}/x ${v}"\nmanifests = "m.yaml"\n'
        'files.t.template = "t.in"\nvariables.v.default = "./v"\nrule = "rule.py"\n'
        'side_processes = [{ command = "./side" }]\n'
        'known_issues = [{ trace = "stuck.json", reason = "r" }]\n',
    )
    text = 'extends = "../a ${b}/base.toml"\nenv.OWN = "${here}"\nadapter.command = "./adapt"'
    target = load_target(write(own / "a.toml", text))
    side, main = (launch(target, each, tmp_path / "lane", LANE) for each in programs(target))
    assert (main.argv, main.cwd) == ((f"{base}/run", f"{base}/x", f"{base}/v"), base)
    assert (side.argv, main.env["OWN"]) == ((f"{base}/side",), str(own))
    assert launch(target, target.adapter, tmp_path / "lane").argv == (f"{own}/adapt",)
    assert (tmp_path / "lane/t").read_text() == f"{base} ${{here}}"
    assert len(read_manifests(target)) == 1
    assert (target.known_issues[0].trace, target.rule) == (f"{base}/stuck.json", f"{base}/rule.py")


@pytest.mark.parametrize(
    ("extends", "message"),
    [
        ('"a.toml"', r"a.toml: extends: it loops \(.*a.toml -> .*a.toml\)"),
        ('"back.toml"', "back.toml: extends: it loops .*a.toml -> .*back.toml -> .*a.toml"),
        ('"none.toml"', "a.toml: extends: .*none.toml: no such target file"),
        ('"kube-schedular"', "a.toml: extends: unknown target .*did you mean 'kube-scheduler'"),
        ('"reference+none"', "a.toml: extends: unknown flaw"),
        ('""', "a.toml: extends: must not be empty"),
        ('"."', "a.toml: extends: .* is a folder"),
        ('["reference"]', "a.toml: extends: write a string"),
        ('"bad.toml"', "bad.toml: timing.deadline: must be greater than 0"),
        ('"0.toml"', f"extends: the chain is longer than the limit of {MAX_CHAIN}"),
    ],
)
def test_a_bad_extends_names_its_cause(write, extends, message):
    write("back.toml", 'extends = "a.toml"')
    write("bad.toml", 'extends = "reference"\ntiming.deadline = 0')
    for number in range(MAX_CHAIN):
        write(f"{number}.toml", f'extends = "{number + 1}.toml"')
    with pytest.raises(InputError, match=message):
        read_target(write("a.toml", f'name = "a"\nextends = {extends}'))


ISSUE = 'extends = "reference"\n[[known_issues]]\nreason = "r"\ntrace = "t.json"\n'


def test_a_known_issue_is_split_by_invariant(write):
    write("t.json", STUCK)
    target = read_target(write("a.toml", ISSUE + 'invariant = ["no-overcommit", "stays-alive"]'))
    assert [each.invariant for each in target.known_issues] == ["no-overcommit", "stays-alive"]


@pytest.mark.parametrize(
    ("trace", "more", "message"),
    [
        (None, "", "trace: .*t.json: cannot be read"),
        ("{", "", "trace: .*t.json: line 1"),
        (json.dumps({"schema_version": 1, "steps": []}), "", "t.json names no invariant"),
        (STUCK.replace("fits-", "fit-"), "", "did you mean 'fits-gets-bound'"),
        (STUCK, 'since = "old"', "since: .*numbers and dots"),
        (STUCK, 'since = "1.30"\nfixed_in = "1.29"', "fixed_in 1.29 is before since 1.30"),
        (STUCK, 'invariant = ["stays-alive", 1]', "unknown invariant '1'"),
    ],
    ids=range(7),
)
def test_a_bad_known_issue_is_refused(write, trace, more, message):
    if trace:
        write("t.json", trace)
    with pytest.raises(InputError, match=f"a.toml: known_issues.*{message}"):
        read_target(write("a.toml", ISSUE + more))


def test_a_built_in_target_that_extends_another_keeps_to_that_release():
    target = read_target("scheduler-plugins@0.34.8")
    assert (target.label, target.release) == ("scheduler-plugins 0.34.8", "1.34.3")
