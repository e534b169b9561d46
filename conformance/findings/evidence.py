"""From a sighting to a finding with the text of its files, in which every secret is masked."""

import re
from typing import Any

from conformance.findings import explanation
from conformance.findings.replayer import Sighting
from conformance.history import History
from conformance.history import file as history_file
from conformance.masking import masked
from reports.model import Evidence, Finding, Reproduced
from strategies.steps import trace_file
from strategies.steps.trace import Trace

# The fields of a history that hold the subject's own words.
_FREE_TEXT = re.compile(r'"(?:message|detail|error|path)": "(?:[^"\\]|\\.)*"')
_OURS = ("invariant", "cause", "symptom", "signature", "level", "status", "certainty", "excuse")


def evidence(
    sighting: Sighting, target: str | None, *, with_earlier: bool = False, **facts: Any
) -> Evidence:
    """`facts` are the fields of the finding that the sighting does not tell."""
    failure, violation = sighting.failure, sighting.failure.violation
    finding = Finding(
        **{"cause": violation.cause, **facts},
        invariant=failure.invariant,
        symptom=violation.cause,
        steps=len(sighting.steps),
        reproduced=Reproduced(failed=sighting.failed, of=sighting.of),
        expected=violation.expected,
        observed=violation.observed,
        subject_said=explanation.subject_said(failure),
        story=explanation.step_lines(failure),
        timeline=explanation.marks(failure),
        usage=explanation.usage(failure),
    )
    trace = Trace(
        tuple(sighting.steps),
        failure.history.machine,
        target,
        tuple(sorted(failure.history.features)),
        finding.invariant,
        finding.cause,
        signature=tuple(finding.signature),
        earlier=tuple(map(tuple, sighting.earlier)) if with_earlier else (),
    )
    fields = {k: v if k in _OURS else _masked(v) for k, v in finding.model_dump().items()}
    return Evidence(
        finding=Finding(**fields),
        trace=trace_file.dumps(trace),
        history=history_text(failure.history),
        log=masked(sighting.log),
    )


def history_text(history: History) -> str:
    return _FREE_TEXT.sub(lambda field: masked(field[0]), history_file.dumps(history))


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each if key == "lane" else _masked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each) for each in value]
    return masked(value) if isinstance(value, str) else value
