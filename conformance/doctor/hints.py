"""What `doctor` says about a failure: the evidence, and the causes that would explain it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from conformance.doctor.runner import FailedCheck
from conformance.history.calls import Event, OtherWrite
from conformance.history.entries import Stepped
from conformance.history.timeline import timeline
from conformance.proxy import decoding
from conformance.proxy.server import Refused
from conformance.targets.model import Target

_MOST_LINES, _WIDTH = 6, 300
_TROUBLE = re.compile(r"^[EF]\d{4} |\b(error|fatal|panic|invalid|unknown|failed)\b", re.IGNORECASE)
_VARYING = re.compile(r"[0-9a-f]*\d[0-9a-f]*")

ONLY_RUNNING = "It preempts only pods that are Running: set running = true under [pods]."
NO_VICTIM = (
    "It removed no victim, even a Running one. Check that its configuration was accepted and turns "
    "preemption on, that no rule in it protects the victim (such as a gang plugin, for which every "
    "pod here is the last of its group), and that a companion which sets the priority names "
    "${priority_class}."
)


def story(failure: FailedCheck) -> Iterator[str]:
    """The steps, what was expected, and what the subject did instead."""
    yield from (f"step: {entry.step}" for _, entry in failure.history.each(Stepped))
    yield f"expected: {failure.expected}"
    calls = [
        f"{each.call}: {each.call.message}" if isinstance(each.call, Event) else str(each.call)
        for each in timeline(failure.history).every_exchange()
        if not isinstance(each.call, OtherWrite)
    ]
    waited = f" in {failure.waited:.0f} s" if failure.waited >= 1 else ""
    yield from (
        f"observed: {call}" for call in _distinct(calls) or [f"no call about a pod{waited}"]
    )


def idleness(
    target: Target, failure: FailedCheck, refused: Iterable[Refused], watches_pods: bool
) -> Iterator[str]:
    """Why a subject that runs has not done one plain job."""
    if _absent(refused):
        yield "It waits for a kind that the cluster lacks (see below): add its CRD to manifests."
    elif any(each.status in (401, 403) for each in refused):
        yield f"{target.service_account or 'It'} lacks a permission (see below): grant it."
    elif target.kind == "evictor":
        yield (
            "It must evict a Running pod that has the label evict=yes and does not tolerate its "
            "node's taint. If it spares pods without an owner, set owners under [pods]."
        )
    elif not watches_pods:
        yield (
            "It never watched pods. Check that it is given ${kubeconfig}, and that it does not "
            "wait to be elected leader."
        )
    else:
        for kind in failure.empty:
            yield f"It watches {kind}, and there is none: if a pod needs one, add pods.companions."
        yield (
            f"Check that it serves the scheduler_name {target.scheduler_name!r}, and that [pods] "
            "gives a pod every label and annotation that it needs."
        )


def refusals(refused: Iterable[Refused]) -> Iterator[str]:
    """The calls that were refused for a reason that a race cannot explain."""
    absent = _absent(refused)
    yield from _section("It tried to list what does not exist:", absent)
    wrong = (
        f"{each.method} {each.path}: {each.status} {each.message}"
        for each in refused
        if each.status in (400, 401, 403, 405, 415, 422)
        or (each.status == 404 and each.method == "POST" and not decoding.route(each.path).name)
    )
    yield from _section("The apiserver refused:", _distinct(wrong))


def log(whole: str, tail: str) -> Iterator[str]:
    """A complaint about its configuration comes first in a log, and is long gone from the end."""
    if whole.strip() != tail.strip():
        errors = filter(_TROUBLE.search, whole.splitlines())
        yield from _section("The first errors in its log:", _distinct(errors))
    yield from _section("The end of its log:", tail.splitlines() or ["(empty)"])


def _absent(refused: Iterable[Refused]) -> list[str]:
    lists = (each.path for each in refused if (each.method, each.status) == ("GET", 404))
    return sorted({p for p in lists if (to := decoding.route(p)).resource and not to.name})


def _distinct(lines: Iterable[str]) -> list[str]:
    """The first of each group of lines that differ only in their numbers, and how many it has."""
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for line in lines:
        key = _VARYING.sub("", line)
        first.setdefault(key, line[:_WIDTH])
        counts[key] += 1
    kept = list(first.items())[:_MOST_LINES]
    return [line + (f" ({counts[key]} times)" if counts[key] > 1 else "") for key, line in kept]


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", title)
        yield from (f"  {line[: _WIDTH + 20]}" for line in lines)
