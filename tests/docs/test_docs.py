"""The docs stay true to the code."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from typer.main import get_command

from conformance.cli import app
from conformance.findings.waivers import Waivers
from conformance.targets.loading import load_target

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted([ROOT / "README.md", *DOCS.rglob("*.md")])


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    tokens = parsed(page)
    titles = (tokens[i + 1].content for i, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_generated_pages_are_current():
    expected = runpy.run_path(str(DOCS / "generate.py"))["generated"]()
    present = {*expected, *(f"reference/{each.name}" for each in (DOCS / "reference").iterdir())}
    stale = [
        name
        for name in sorted(present)
        if not (DOCS / name).exists() or (DOCS / name).read_text("utf-8") != expected.get(name)
    ]
    assert stale == [], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_repository_leads_somewhere(page):
    inline = (child for token in parsed(page) for child in token.children or ())
    links = {each.attrGet("href") for each in inline if each.type == "link_open"}
    broken = []
    for link in sorted(each for each in links if "://" not in each):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            broken.append(link)
    assert broken == []


def test_the_example_waiver_is_one_that_a_target_file_takes(tmp_path):
    (waiver,) = (each.content for each in parsed(DOCS / "nightly-gate.md") if each.info == "toml")
    file = tmp_path / "acme.toml"
    file.write_text(f'name = "acme"\ncommand = ["true", "${{kubeconfig}}"]\n{waiver}')
    (waiver,) = load_target(str(file)).waivers
    assert (waiver.invariant, list(Waivers(waivers=[waiver]).warnings())) == ("forget-reverts", [])


def test_actionlint_accepts_the_example_workflow(missing_tool):
    if not shutil.which("actionlint"):
        missing_tool("actionlint is not on PATH, so docs/nightly.yml was not checked")
    linted = subprocess.run(["actionlint", DOCS / "nightly.yml"], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")


def test_the_example_workflow_uses_options_that_exist():
    jobs = yaml.safe_load((DOCS / "nightly.yml").read_text())["jobs"].values()
    scripts = [shlex.split(step.get("run", "")) for job in jobs for step in job["steps"]]
    commands = get_command(app).commands
    used = {
        words[1]: commands[words[1]].make_context(words[1], words[2:]).params
        for words in scripts
        if words[:1] == ["schedcheck"]
    }
    assert (used["run"]["corpus"], used["report"]["out"]) == ("corpus", "results")
