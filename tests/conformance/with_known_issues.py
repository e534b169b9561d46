"""A target file for any subject, with kube-scheduler's known issues in force."""

import json

from conformance.findings.waivers import Waivers
from conformance.targets.loading import read_target


def with_known_issues(spec, file, origin=""):
    """Write a target that extends `spec`, with every issue but that of the report `origin`."""
    lines = ['name = "with-known-issues"', f"extends = {json.dumps(spec)}"]
    for issue in Waivers.of(read_target("kube-scheduler")).known_issues:
        if origin == f"kubernetes#{(issue.link or '').rpartition('/')[2]}":
            continue
        given = issue.model_dump(include={"trace", "invariant", "reason"}, exclude_none=True)
        lines += ["[[known_issues]]", *(f"{key} = {json.dumps(given[key])}" for key in given)]
    file.write_text("\n".join(lines) + "\n")
    return file
