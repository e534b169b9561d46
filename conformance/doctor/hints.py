"""What `doctor` says about a failure: the evidence, and the causes that would explain it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from conformance.doctor.runner import FailedCheck
from conformance.history.calls import Call, Event, OtherWrite
from conformance.history.entries import Stepped
from conformance.history.timeline import Exchange, timeline
from conformance.proxy import decoding
from conformance.proxy.server import Refused
from conformance.targets.model import Target

_MOST_LINES, _WIDTH = 6, 300
_TROUBLE = re.compile(r"^[EF]\d{4} |\b(error|fatal|panic|invalid|unknown|failed)\b", re.IGNORECASE)
_VARYING = re.compile(r"[0-9a-f]*\d[0-9a-f]*")
_DENIED = (401, 403)
_BUILTIN_GROUPS = (
    "admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization",
    "certificates", "coordination", "discovery", "events", "flowcontrol.apiserver",
    "internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling",
    "storage", "storagemigration",
)  # fmt: skip

ONLY_RUNNING = "It preempts only pods that are Running: set running = true under [pods]."
NO_VICTIM = (
    "It removed no victim, even a Running one. Check that its configuration was accepted and turns "
    "preemption on, that no rule in it protects the victim (such as a gang plugin, for which every "
    "pod here is the last of its group), and that a companion which sets the priority names "
    "${priority_class}."
)


def explanation(failure: FailedCheck) -> Iterator[str]:
    """The steps, what was expected, and what the subject did instead."""
    yield from (f"step: {entry.step}" for _, entry in failure.history.each(Stepped))
    yield f"expected: {failure.expected}"
    exchanges = timeline(failure.history).every_exchange()
    calls = [_observed(each) for each in exchanges if not isinstance(each.call, OtherWrite)]
    waited = f" in {failure.waited:.0f} s" if failure.waited >= 1 else ""
    yield from (
        f"observed: {call}"
        for call in _distinct(calls, likeness=str) or [f"no call about a pod{waited}"]
    )


def _observed(exchange: Exchange[Call]) -> str:
    call, answer = exchange.call, exchange.answer
    if answer and exchange.failed:
        return f"{call}, answered with {answer.status}: {answer.message}"
    return f"{call}: {call.message}" if isinstance(call, Event) else str(call)


def denial(target: Target, failure: FailedCheck) -> str | None:
    """The cause of a failed check in which one of the subject's writes was forbidden."""
    answers = (each.answer for each in timeline(failure.history).every_exchange())
    denied = any(each and each.status in _DENIED and each.outcome == "pass" for each in answers)
    return _lacks_permission(target) if denied else None


def _lacks_permission(target: Target) -> str:
    return f"{target.service_account or 'It'} lacks a permission (see below): grant it."


def missing_kinds(refused: Collection[Refused], server_version: str) -> Iterator[str]:
    """What to do about the kinds that the subject lists and the apiserver does not serve."""
    absent = {path: _group_version(path) for path in _absent(refused)}
    builtin = {path: api for path, api in absent.items() if _is_builtin(api)}
    if builtin:
        kinds = sorted({f"{decoding.route(p).resource} ({api})" for p, api in builtin.items()})
        yield (
            f"Its version and the apiserver's do not match: it lists {', '.join(kinds)}, which "
            f"is part of Kubernetes, but not served by this apiserver ({server_version}). Under "
            "[apiserver], set version to the release that it is built on. If that release has it "
            f"off by default, also set runtime_config = {json.dumps(sorted({*builtin.values()}))} "
            "and its feature_gates."
        )
    if len(builtin) < len(absent):
        waits = "waits" if keeps_listing(refused) else "may be waiting"
        yield f"It {waits} for a kind that the cluster lacks (see below): add its CRD to manifests."


def keeps_listing(refused: Iterable[Refused]) -> bool:
    """Whether it has asked again for a kind that is not served. Once, it may only have looked."""
    return any(count > 1 for count in Counter(_absent_lists(refused)).values())


def _group_version(path: str) -> str:
    root, *rest = path.strip("/").split("/")
    return "/".join(rest[: 1 if root == "api" else 2])


def _is_builtin(group_version: str) -> bool:
    """The group of a CRD has a dot. Some end in `.k8s.io` too, such as that of snapshots."""
    group = group_version.rpartition("/")[0]
    return "." not in group or group.removesuffix(".k8s.io") in _BUILTIN_GROUPS


def idleness(
    target: Target, failure: FailedCheck, refused: Iterable[Refused], watches_pods: bool
) -> Iterator[str]:
    """Why a subject that runs, and waits for no kind, has not done one plain job."""
    if any(each.status in _DENIED for each in refused):
        yield _lacks_permission(target)
        return
    if target.kind == "evictor":
        yield (
            "It must evict a Running pod that has the label evict=yes and does not tolerate its "
            "node's taint. If it spares pods without an owner, set owners under [pods]."
        )
    elif not watches_pods:
        yield "It never watched pods. Check that it is given ${kubeconfig}."
    else:
        for kind in failure.empty:
            yield f"It watches {kind}, and there is none: if a pod needs one, add pods.companions."
        yield (
            f"Check that it serves the scheduler_name {target.scheduler_name!r}, and that [pods] "
            "gives a pod every label and annotation that it needs."
        )
    yield (
        f"If it only needs longer than {target.timing.start:g} s to start, raise timing.start: "
        "try --set timing.start=2m."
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
    """The end of a log, and its first errors: a complaint about a configuration comes early."""
    if whole.strip() != tail.strip():
        errors = filter(_TROUBLE.search, whole.splitlines())
        yield from _section("The first errors in its log:", _distinct(errors))
    yield from _section("The end of its log:", tail.splitlines() or ["(empty)"])


def _absent(refused: Iterable[Refused]) -> list[str]:
    return sorted(set(_absent_lists(refused)))


def _absent_lists(refused: Iterable[Refused]) -> list[str]:
    paths = (each.path for each in refused if (each.method, each.status) == ("GET", 404))
    return [path for path in paths if (to := decoding.route(path)).resource and not to.name]


def _without_numbers(line: str) -> str:
    return _VARYING.sub("", line)


def _distinct(lines: Iterable[str], likeness: Callable[[str], str] = _without_numbers) -> list[str]:
    """The first of each group of lines with the same likeness, and how many it has."""
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for line in lines:
        key = likeness(line[:_WIDTH])
        first.setdefault(key, line[:_WIDTH])
        counts[key] += 1
    kept = list(first.items())[:_MOST_LINES]
    return [line + (f" ({counts[key]} times)" if counts[key] > 1 else "") for key, line in kept]


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", title)
        yield from (f"  {line[: _WIDTH + 20]}" for line in lines)
