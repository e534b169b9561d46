from pathlib import Path
from xml.etree import ElementTree

from reports import junit
from reports.merging import merge_reports


def parsed(report):
    return ElementTree.fromstring(junit.render(report, Path("results")).encode())


def outcomes(suite):
    return {
        case.get("name"): [each.tag for each in case if each.tag != "system-out"]
        for case in suite.iter("testcase")
    }


def test_only_what_was_exercised_and_held_is_green(report):
    root = parsed(report)
    assert outcomes(root) == {
        "no-overcommit": ["failure"],
        "fits-gets-bound": ["skipped"],
        "victims-allowed": ["skipped"],
        "stays-alive": [],
        "forget-reverts": ["skipped"],
        "reaches-a-verdict": [],
        "no-waiver-has-expired": ["failure"],
    }
    assert [root.get(key) for key in ("tests", "failures", "errors")] == list("720")
    assert root[0].get("skipped") == "3"
    assert "schedcheck replay results/findings/no-overcommit-1/" in root.findtext(".//failure")
    assert root.find(".//property[@name='seed']").get("value") == "4217"


def test_a_run_without_a_verdict_is_an_error_of_its_own_target(report):
    other = report.model_copy(deep=True, update={"findings": []})
    other.runs[0] = other.runs[0].model_copy(
        update={
            "id": "b",
            "target": "other",
            "verdict": "inconclusive",
            "reasons": ["cut short: it exited\nno such flag"],
            "invariants": {},
            "waivers": [],
        }
    )
    first, second = parsed(merge_reports([report, other]))
    assert (first.get("errors"), second.get("errors"), second.get("failures")) == ("0", "1", "0")
    assert second.findtext(".//error") == "cut short: it exited\nno such flag"


def test_only_what_jenkins_accepts_is_written(full):
    """Each element's attributes and children are among those of Jenkins's junit-10.xsd."""
    outcome = ({"type", "message"}, set())
    allowed = {
        "testsuites": ({"name", "time", "tests", "failures", "errors"}, {"testsuite"}),
        "testsuite": (
            {"name", "time", "timestamp", "tests", "failures", "errors", "skipped"},
            {"properties", "testcase", "system-out"},
        ),
        "properties": (set(), {"property"}),
        "property": ({"name", "value"}, set()),
        "testcase": ({"name", "classname"}, {"failure", "error", "skipped", "system-out"}),
        "system-out": (set(), set()),
        **dict.fromkeys(("failure", "error", "skipped"), outcome),
    }
    full.runs[0].cut_short = "it exited"
    elements = list(parsed(full).iter())
    assert {each.tag for each in elements} == set(allowed)
    for element in elements:
        attributes, children = allowed[element.tag]
        assert set(element.attrib) <= attributes
        assert {each.tag for each in element} <= children


def test_a_suspect_fails_no_case_and_an_excused_finding_names_its_status(full):
    root = parsed(full)
    assert outcomes(root)["stays-alive"] == []
    assert "SUSPECT" in root.findtext(".//testcase[@name='stays-alive']/system-out")
    message = root.find(".//testcase[@name='fits-gets-bound']/skipped").get("message")
    assert [each.split(",")[0] for each in message.split("; ")] == ["KNOWN", "WAIVED", "INHERITED"]


def test_markup_and_control_characters_stay_text(report, hostile, shown):
    root = parsed(hostile)
    assert [each.tag for each in root.iter()] == [each.tag for each in parsed(report).iter()]
    assert root.find(".//failure").get("message") == f"cpu/held-bind{shown}"
    assert f"bind a to n1: held{shown}" in root.findtext(".//failure")
    hostile.runs[0].verdict = "inconclusive"
    assert "<script>" in parsed(hostile).findtext(".//error")
