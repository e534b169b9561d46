from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reports import markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tokens(report):
    return PARSER.parse(markdown.render(report, Path("results")))


def test_the_summary_has_the_verdict_findings_and_statuses(report):
    text = markdown.render(report, Path("results"))
    assert text.startswith("# FAIL: acme 2.1\n")
    assert "| scheduling | no-overcommit | **fail** (180 examples) |" in text
    assert "| preemption | victims-allowed | not exercised |" in text
    assert "the waiver of stays-alive (exited) matched nothing" in text
    failing, waiver, known = (each.content for each in tokens(report) if each.type == "fence")
    assert "4  create pod b  cpu 3\n" in failing
    assert waiver.startswith("[[waivers]]\n")
    before, fold = text.split("<details><summary>1 excused finding</summary>")
    assert failing in before
    assert known in fold.split("</details>")[0]


def test_markup_and_control_characters_stay_text(report, hostile, shown):
    def shape(parsed):
        blocks = [each.type for each in parsed if each.type != "fence" and "list" not in each.type]
        inline = [c.type for each in parsed for c in each.children or () if c.type != "text"]
        return blocks, inline

    parsed = tokens(hostile)
    assert shape(parsed) == shape(tokens(report))
    assert parsed[1].children[0].content == f"FAIL: acme 2.1{shown}"
    assert any(f"bind a to n1: held{shown}\n" in each.content for each in parsed)
    assert all(line.isprintable() for line in markdown.render(hostile, Path()).split("\n"))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text("\\`*_[]()<>&|~#!-+=.:;/ a1", min_size=1, max_size=8).filter(str.strip))
def test_any_punctuation_reads_back_as_it_was(text):
    safe = markdown.escaped(text)
    for source in (f"- {safe}", f"# {safe}", markdown.table([safe], [])):
        (inline,) = (each for each in PARSER.parse(source) if each.type == "inline")
        assert [(each.type, each.content) for each in inline.children] == [("text", text.strip())]
