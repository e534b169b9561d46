"""The tables `[gangs]` and `[queues]`, on a scheduler that has only annotations for them."""

import json
from pathlib import Path

import pytest

from conformance.errors import InputError
from conformance.targets.loading import load_target
from reports import read_report

SAMPLE = Path(__file__).parent / "samples" / "annotated.toml"
PLAIN = 'name = "a"\ncommand = ["true", "${kubeconfig}"]\n'
ABSENT_KIND = """
[[gangs.objects]]
apiVersion = "absent.example/v1"
kind = "Gang"
metadata = { name = "${gang}" }
"""


@pytest.fixture
def on_cluster(schedcheck, endpoint, kubeconfig_for):
    return lambda *arguments: schedcheck(*arguments, "--cluster", kubeconfig_for(endpoint))


def extended(tmp_path, text):
    file = tmp_path / "acme.toml"
    file.write_text(f'name = "acme"\nextends = {json.dumps(str(SAMPLE))}\n{text}')
    return file


def test_a_search_exercises_both_and_finds_nothing(on_cluster, tmp_path):
    done = on_cluster("run", SAMPLE, "--examples", 16, "--workers", 2, "--seed", 1)
    assert done.returncode == 0, done.stdout + done.stderr
    exercised = read_report(tmp_path / "results").stats.exercised
    assert exercised.keys() >= {"gang-needs-quorum", "queue-max-holds", "quota-released"}


def test_doctor_sees_that_a_gangs_annotations_are_not_read(on_cluster, tmp_path):
    file = extended(tmp_path, 'gangs.annotations."acme.example/min" = "1"')
    done = on_cluster("doctor", file)
    assert done.returncode == 1, done.stdout + done.stderr
    assert all(
        text in done.stdout for text in ("FAIL  gangs", "Check that [gangs]", "ok    queues")
    )


def test_a_kind_without_its_crd_is_named(on_cluster, tmp_path):
    done = on_cluster("doctor", extended(tmp_path, ABSENT_KIND))
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode in (2, 3)
    assert "no kind Gang in absent.example/v1: add its CRD" in said
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('features = ["gangs"]', r"features: gangs needs a \[gangs\] table"),
        ('features = ["queues"]\n[queues]', r"features: queues needs a \[queues\] table"),
        ('gangs.labels.a = "${gang_minimum}"', "gangs.*did you mean 'gang_min'"),
        ('queues.labels.a = "${gang}"', r"queues.*\${gang} has no value here"),
        ('env.A = "${queue_max_cpu}"', r"env.*\${queue_max_cpu}"),
        ('gangs.label.a = "b"', "gangs: .*did you mean 'labels'"),
        ('ceiling = "nodes"', "ceiling: .*allocatable"),
    ],
)
def test_a_mistake_is_refused_by_its_field(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(PLAIN + text)
    with pytest.raises(InputError, match=f"a.toml: {message}"):
        load_target(str(tmp_path / "a.toml"))
