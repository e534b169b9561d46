"""report.json, and the JSON Schema that it follows."""

import json
from typing import Any

from reports.model import SCHEMA_VERSION, Report


def render(report: Report) -> str:
    """The report as JSON in ASCII, so that the file is safe to print on a terminal."""
    return json.dumps(report.model_dump(), indent=2, default=lambda day: day.isoformat()) + "\n"


def schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Report.model_json_schema(mode="serialization"),
        "title": f"schedcheck report, format {SCHEMA_VERSION}",
    }
