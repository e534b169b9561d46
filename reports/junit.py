"""JUnit XML: a suite for each target, with a case for each invariant and two for the run itself."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reports import wording
from reports.merging import merge_stats, ordered, tally
from reports.model import InvariantResult, Report, Run, Suspect
from reports.quoting import visible, visible_lines

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report, folder: Path) -> str:
    root = Element("testsuites", name="schedcheck", time=f"{report.stats.seconds:.3f}")
    root.extend([_suite(report, target, folder) for target in report.targets])
    for element in (root, *root):
        for attribute, tag in _COUNTS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    # Jenkins's junit-10.xsd has this attribute on a suite, but not on the root.
    del root.attrib["skipped"]
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(report: Report, target: str, folder: Path) -> Element:
    runs = report.runs_on(target)
    suite = Element(
        "testsuite",
        name=visible(target),
        time=f"{sum(run.stats.seconds for run in runs):.3f}",
        timestamp=runs[0].started.strftime("%Y-%m-%dT%H:%M:%S"),
    )
    properties = SubElement(suite, "properties")
    for run in runs:
        for name, value in wording.facts(run).items():
            SubElement(properties, "property", name=name, value=value)
    suite.extend([_invariant(report, runs, each, folder) for each in report.invariants])
    suite.extend([_completion(runs), _waivers(runs)])
    SubElement(suite, "system-out").text = "\n".join(
        [
            wording.search(merge_stats(runs)),
            *wording.scope(runs),
            *wording.notices(report, runs),
            *wording.histories(runs, folder),
        ]
    )
    return suite


def _invariant(
    report: Report, runs: Sequence[Run], invariant: InvariantResult, folder: Path
) -> Element:
    """An invariant's case, which is green only if it was exercised and held."""
    case = _case(runs, invariant.area, invariant.id)
    result = tally(runs, invariant.id)

    def own(each: Suspect) -> bool:
        return each.invariant == invariant.id and report.run_of(each).target == runs[0].target

    def told(each: Suspect) -> str:
        headline = f"{wording.label(each)}, {wording.standing(each)}"
        return "\n".join([headline, *wording.details(each, report.run_of(each), folder)])

    findings = ordered(filter(own, report.findings))
    text = "\n\n".join(map(told, findings))
    if result.status == "fail":
        message = "; ".join(visible(each.cause) for each in findings if not each.known)
        SubElement(case, "failure", message=message, type="violation").text = text
    elif result.status == "known":
        message = "; ".join(f"{wording.label(each)}, {wording.excuse(each)}" for each in findings)
        SubElement(case, "skipped", message=message).text = text
    elif result.status != "pass":
        SubElement(case, "skipped", message=result.status.replace("-", " "))
    exercised = f"Exercised in {wording.counted(result.exercised, 'example')}."
    unknown = merge_stats(runs).unknown.get(invariant.id, {})
    lines = [visible(invariant.guarantee), exercised]
    lines += wording.unknowns({invariant.id: unknown})
    lines += [f"\n{told(each)}" for each in filter(own, report.suspects)]
    SubElement(case, "system-out").text = "\n".join(lines)
    return case


def _completion(runs: Sequence[Run]) -> Element:
    case = _case(runs, "run", "reaches-a-verdict")
    if unsure := [run for run in runs if wording.unfinished(run)]:
        lines = [line for run in unsure for each in run.reasons for line in visible_lines(each)]
        message = lines[0] if lines else "no verdict"
        SubElement(case, "error", message=message, type="no-verdict").text = "\n".join(lines)
    return case


def _waivers(runs: Sequence[Run]) -> Element:
    case = _case(runs, "run", "no-waiver-has-expired")
    waivers = [waiver for run in runs for waiver in run.waivers]
    if expired := dict.fromkeys(wording.waiver(w) for w in waivers if w.status == "expired"):
        SubElement(case, "failure", message="; ".join(expired), type="expired-waiver")
    if waivers:
        SubElement(case, "system-out").text = "\n".join(map(wording.waiver, waivers))
    return case


def _case(runs: Sequence[Run], group: str, name: str) -> Element:
    # CI servers split a class name at its dots, and a version has some.
    target = runs[0].target.replace(".", "_")
    return Element("testcase", classname=visible(f"{target}.{group}"), name=visible(name))
