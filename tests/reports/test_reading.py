import json
import shutil
import subprocess
import sys

import jsonschema
import pytest

from reports import ReportError, json_report, read_report
from reports.reading import MAX_BYTES, read_evidence


@pytest.fixture
def saved(sample, tmp_path):
    return shutil.copytree(sample, tmp_path / "results") / "report.json"


def test_format_1_is_still_read(sample):
    report = read_report(sample)
    assert (report.verdict, report.stats.examples, report.runs[0].seed) == ("fail", 200, 4217)
    assert [(each.invariant, each.known) for each in report.findings] == [
        ("no-overcommit", False),
        ("fits-gets-bound", True),
    ]
    assert read_evidence(sample / "report.json", report.findings[0]).log == "bound b to n1\n"


def test_what_is_written_follows_the_schema(sample, report, full_hostile):
    validator = jsonschema.Draft202012Validator(json_report.schema())
    validator.check_schema(validator.schema)
    for each in (read_report(sample), report, full_hostile):
        validator.validate(json.loads(json_report.render(each)))
    broken = json.loads(json_report.render(report))
    del broken["findings"][0]["known"]
    assert not validator.is_valid(broken)


def test_every_key_of_the_first_release_is_still_written_with_its_value(sample, report):
    def within(old, new):
        if isinstance(old, dict):
            return all(key in new and within(each, new[key]) for key, each in old.items())
        if isinstance(old, list):
            return len(old) == len(new) and all(map(within, old, new))
        return old == new

    released = json.loads((sample / "report.json").read_text())
    assert within(released, json.loads(json_report.render(report)))
    assert [each.status for each in report.findings] == ["fail", "waived"]


def test_any_text_survives_a_round_trip_as_printable_json(hostile, tmp_path):
    text = json_report.render(hostile)
    assert all(line.isprintable() for line in text.split("\n"))
    (tmp_path / "report.json").write_text(text)
    assert read_report(tmp_path) == hostile


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_saved_again_on_windows_is_read(saved, report, encoding):
    saved.write_bytes(saved.read_text().replace("\n", "\r\n").encode(encoding))
    assert read_report(str(saved)) == report


def test_fields_of_a_later_release_are_ignored(saved, report):
    saved.write_text(json.dumps({**json.loads(saved.read_text()), "later": 1}))
    assert read_report(saved) == report


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: not JSON"),
        (b'{\n"verdict": ', "line 2: not JSON"),
        (b"\xff\xd8\xff\xe0", "not JSON"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        (b"[]", "not a report"),
        (b'{"schema_version": true}', "not a report"),
        (b'{"schema_version": 2}', "schema_version is 2, and this schedcheck reads 1"),
        (b'{"schema_version": 1, "verdict": "ok"}', "verdict: Input should be 'pass'"),
    ],
)
def test_a_bad_report_is_named_with_its_fault(saved, content, message):
    saved.write_bytes(content)
    with pytest.raises(ReportError) as caught:
        read_report(saved.parent)
    assert str(caught.value).startswith(f"{saved}: ")
    assert message in str(caught.value)


@pytest.mark.parametrize("number", ["9" * 5000, "9" * 400, "-1e308", "1e999", "NaN"], ids=len)
@pytest.mark.parametrize("field", ["examples", "seconds"])
def test_an_outsize_number_is_refused_by_its_field(saved, field, number):
    data = json.loads(saved.read_text())
    data["stats"][field] = "NUMBER"
    saved.write_text(json.dumps(data).replace('"NUMBER"', number))
    with pytest.raises(ReportError, match=rf"stats\.{field}: the number is too large"):
        read_report(saved)


@pytest.mark.parametrize("listed", ["findings", "suspects"])
def test_a_finding_or_suspect_of_no_run_is_refused(saved, full, listed):
    getattr(full, listed)[0].run = "other"
    saved.write_text(json_report.render(full))
    with pytest.raises(ReportError, match=rf"{listed}\.0\.run"):
        read_report(saved)


def test_a_missing_or_huge_report_is_refused(tmp_path):
    with pytest.raises(ReportError, match=r"report\.json: No such file"):
        read_report(tmp_path)
    with (tmp_path / "report.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ReportError, match="limit of 64 MiB"):
        read_report(tmp_path)


@pytest.mark.parametrize("path", ["../private", "{}/private", "link", "nul\0"])
def test_a_file_outside_the_folder_is_never_read(saved, report, tmp_path, path):
    (tmp_path / "private").write_text("mine")
    (saved.parent / "link").symlink_to(tmp_path / "private")
    report.findings[0].log = path.format(tmp_path)
    with pytest.raises(ReportError, match="is not inside the report's folder"):
        read_evidence(saved, report.findings[0])


def test_workers_can_import_the_model_without_the_writers():
    code = "import sys, reports.model; print(sorted({'jinja2', 'rich'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
