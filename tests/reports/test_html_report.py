"""The HTML report, opened from disk in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from reports.folder import OutputFolder
from reports.merging import merge_reports


@pytest.fixture(scope="module")
def browser(missing_tool):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        missing_tool("chromium is not on PATH, so the HTML report was not opened in a browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def show(browser, sample, tmp_path):
    """Open a report, and check that it loads nothing else and that the browser has no complaint."""
    page = browser.new_page()
    shutil.copytree(sample / "findings", tmp_path / "findings")

    def opened(report):
        OutputFolder(tmp_path).write(report)
        address = (tmp_path / "report.html").as_uri()
        seen = []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(address)
        assert seen == [address]
        return page

    yield opened
    page.close()


def cells(rows):
    return [[" ".join(cell.split()) for cell in row.split("\t")] for row in rows.all_inner_texts()]


def test_the_conformance_table_is_by_area_with_a_column_for_each_target(show, report):
    other = report.model_copy(deep=True, update={"findings": []})
    other.runs[0].id, other.runs[0].target = "b", "acme 3.0"
    other.runs[0].invariants["no-overcommit"].status = "pass"
    page = show(merge_reports([report, other]))
    assert [row[:3] for row in cells(page.locator("#conformance tr"))] == [
        ["Invariant", "acme 2.1", "acme 3.0"],
        ["Scheduling"],
        ["no-overcommit", "fail 180 #1", "pass 180"],
        ["fits-gets-bound", "known 150 #2", "known 150"],
        ["stays-alive", "pass 198", "pass 198"],
        ["Preemption"],
        ["victims-allowed", "not exercised", "not exercised"],
        ["Cache"],
        ["forget-reverts", "not applicable", "not applicable"],
    ]


def test_a_finding_is_drawn(show, report):
    finding = show(report).locator("#finding-1")

    def box(selector, text=None):
        return finding.locator(selector, has_text=text).first.bounding_box()

    expected, observed = box(".expected", "stays pending"), box(".observed", "6 of 4")
    assert expected["y"] == observed["y"]
    assert expected["x"] + expected["width"] <= observed["x"]

    lanes = {"Steps": "create pod a", "Watch deliveries": "pod a added", "API calls": "bind a"}
    for lane, text in lanes.items():
        head, mark = box(".head", lane), box(".mark", text)
        assert head["x"] <= mark["x"] < mark["x"] + mark["width"] <= head["x"] + head["width"]
    heights = [box(".mark", text)["y"] for text in lanes.values()]
    assert heights == sorted(set(heights))
    held = box(".span")
    assert held["y"] < box(".mark", "bind b")["y"] < held["y"] + held["height"]

    bar = box(".bar")["width"]
    assert box(".pod", "a 3")["width"] == pytest.approx(bar / 2, abs=1)
    assert box(".excess")["width"] == pytest.approx(bar / 3, abs=1)
    assert box(".pod", "a 2Gi")["width"] == pytest.approx(bar / 4, abs=1)


def test_a_known_finding_opens_on_a_click_and_leads_to_its_files(show, report):
    page = show(report)
    finding = page.locator("#finding-2")
    assert not finding.locator(".observed").is_visible()
    finding.locator("summary").click()
    assert finding.get_by_role("link").first.get_attribute("href") == "https://example.com/issues/7"
    finding.get_by_role("link", name="trace").click()
    page.wait_for_url("**/findings/fits-gets-bound-1/trace.json")
    assert '"steps": 1' in page.locator("body").inner_text()


def test_what_is_to_be_fixed_comes_first_and_alone_is_open(show, full):
    page = show(full)
    assert page.locator("h2").first.inner_text() == "Findings to fix"
    statuses = ["FAIL", "KNOWN", "WAIVED", "INHERITED", "SUSPECT"]
    assert page.locator(".finding .badge").all_inner_texts() == statuses
    assert page.locator(".finding[open] .badge").all_inner_texts() == ["FAIL"]
    assert "never exercised: preemption" in page.locator("h1").inner_text()
    assert cells(page.locator("#unknown tbody tr")) == [["no-overcommit", "too many views", "4"]]
    page.get_by_role("link", name="S1").click()
    assert page.locator(":target strong").inner_text() == "S1 stays-alive"


def test_actions_and_situations_are_counted(show, report):
    [table] = report.stats.situations.values()
    table["taint"]["add-node"] = 0
    page = show(report)
    assert cells(page.locator(".shares").first.locator("tbody tr"))[1][:3] == [
        "bind-fail",
        "50",
        "25%",
    ]
    assert cells(page.locator(".situations tr")) == [
        ["", "add-node", "delete-pod", "update-node"],
        ["resources", "31", "140", ""],
        ["taint", "0", "", "9"],
    ]


def test_it_fits_a_phone(show, full):
    page = show(full)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_markup_and_control_characters_stay_text(show, hostile, shown, tmp_path):
    hostile.waivers[0].link = hostile.findings[0].trace = "javascript:alert(1)"
    page = show(hostile)
    assert page.locator("script, img, [onerror]").count() == 0
    assert page.title() == f"FAIL: acme 2.1{shown} - schedcheck"
    assert page.locator(".observed p").first.text_content().endswith(f"cpu{shown}")
    assert page.locator(".pod").first.get_attribute("title") == f"a{shown} 3000"
    assert page.locator(".mark").first.text_content().strip() == f"1 add node n1{shown}"
    schemes = page.evaluate("[...document.links].map(link => link.protocol)")
    assert set(schemes) == {"file:", "https:"}
    assert all(line.isprintable() for line in (tmp_path / "report.html").read_text().split("\n"))
