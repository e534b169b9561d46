"""A sample report of format 1, and the same report with hostile text in every free field."""

import json
from pathlib import Path

import pytest

from reports import Report, read_report

SAMPLE = Path(__file__).parent / "samples" / "format-1"
MARKUP = (
    "</pre></title><script>document.title='ran'</script><img src=x onerror=alert(1)>\"'>"
    " ]]> &amp; [red]x[/red] :smile: **b** _i_ ~~s~~ [a](http://example.com) | ``` {{ 7*7 }} $(id)"
)
CONTROLS = "\x00\x07\x08\x1b[2J\x1b]0;t\x07\x7f\x85\x9b\u2028\u202e\ufffe\udc80\r\n# end"
SPELT = r"\x00\x07\x08\x1b[2J\x1b]0;t\x07\x7f\x85\x9b\u2028\u202e\ufffe\udc80\r\n# end"
# These hold an enumerated value or a date.
FIXED = {"verdict", "status", "level", "levels", "lane", "source", "command", "started", "expires"}
MAPS = {"versions", "pods", "exercised", "actions", "inconclusive_reasons", "invariants"}


@pytest.fixture
def sample() -> Path:
    return SAMPLE


@pytest.fixture
def report() -> Report:
    return read_report(SAMPLE)


@pytest.fixture
def shown() -> str:
    """How the hostile text must read in every report."""
    return MARKUP + SPELT


@pytest.fixture
def hostile() -> Report:
    def spoil(value: object, keys: int = 0) -> object:
        """`keys` is the number of levels, from here down, whose keys are free text too."""
        if isinstance(value, str):
            return value and value + MARKUP + CONTROLS
        if isinstance(value, list):
            return [spoil(each) for each in value]
        if not isinstance(value, dict):
            return value
        if keys:
            return {spoil(key): spoil(each, keys - 1) for key, each in value.items()}
        return {
            key: each if key in FIXED else spoil(each, 3 if key == "situations" else key in MAPS)
            for key, each in value.items()
        }

    return Report.model_validate(spoil(json.loads((SAMPLE / "report.json").read_text())))
