"""`schedcheck doctor`: start the subject, have it do one plain job, and try each feature once."""

from collections.abc import Callable, Iterable
from contextlib import closing
from textwrap import wrap

from conformance.cluster.endpoint import Endpoint
from conformance.doctor import batch_checks, checks, hints
from conformance.doctor.claim_checks import CLAIM_CHECKS
from conformance.doctor.runner import CheckRunner, FailedCheck
from conformance.doctor.script import DoctorCheck
from conformance.errors import SubjectError
from conformance.history.calls import Removal
from conformance.history.timeline import timeline
from conformance.lane.lane import Lane, open_lane
from conformance.lane.releases import needs_release, unserved
from conformance.machines.catalogue import machines_for
from conformance.targets.forms import quotas
from conformance.targets.model import Target
from conformance.targets.subject import Subject
from strategies.features import Feature

Say = Callable[[str], None]
_FEATURE_FAILED = 1


def doctor(endpoint: Endpoint, target: Target, say: Say, run: str = "doctor") -> int:
    """The exit code: 0, 1 if a feature failed, or 3 if the subject cannot do a plain job."""
    say(f"Checking {target.label}")
    code = 0
    evidence: list[str] = []
    if target.command:
        with open_lane(endpoint, run) as lane, closing(Subject(target, lane.site)) as subject:
            code, evidence = _SubjectChecks(lane, subject, endpoint.version, say).run()
    if target.adapter:
        code = max(code, _check_adapter(target, say))
    if code != SubjectError.exit_code:
        for name in _unchecked(target):
            _result(say, "skip", f"{name}: not checked, since doctor has no check of it here")
    if evidence:
        say("\n".join(evidence))
    if code == 0:
        say("\nAll is well: it is ready for `schedcheck run`.")
    return code


def _checks(target: Target) -> list[DoctorCheck]:
    """The checks of the target's command, with the plain job first."""
    if not target.command:
        return []
    resources = map(checks.of_resource, target.resources)
    batch = (batch_checks.gang(), batch_checks.queue(quotas(target)))
    of_schedulers = (*checks.SCHEDULER, *batch, *CLAIM_CHECKS, *resources)
    possible = checks.EVICTOR if target.kind == "evictor" else of_schedulers
    return [each for each in possible if each.feature in (None, *target.features)]


def _unchecked(target: Target) -> list[str]:
    """What the target declares, and no check tries."""
    names = {each.name for each in _checks(target)}
    declared = [*sorted(target.features), *(checks.of_resource(r).name for r in target.resources)]
    return [name for name in declared if name not in names] + (["the rule"] if target.rule else [])


def _check_adapter(target: Target, say: Say) -> int:
    try:
        names = [machine.name for machine in machines_for(target, "component")]
    except SubjectError as error:
        _result(say, "FAIL", "start the adapter", str(error).splitlines())
        return error.exit_code
    _result(say, "ok", f"start the adapter, for the machines: {', '.join(names)}")
    return 0


def _result(say: Say, status: str, name: str, details: Iterable[str] = ()) -> None:
    say("\n".join((f"{status:<5} {name}", *(f"        {line}" for line in details))))


def _wrapped(causes: Iterable[str]) -> list[str]:
    return [line for cause in causes for line in wrap(cause, 92, break_on_hyphens=False)]


class _SubjectChecks:
    """The checks of one running subject, each reported as it ends."""

    def __init__(self, lane: Lane, subject: Subject, server_version: str, say: Say) -> None:
        self._lane = lane
        self._subject = subject
        self._target = subject.target
        self._server_version = server_version
        self._say = say
        self._runner = CheckRunner(lane, subject)

    def run(self) -> tuple[int, list[str]]:
        """The exit code, and the lines of evidence."""
        subject = self._subject
        self._lane.install(subject)
        plain, *others = _checks(self._target)
        if self._starts() and self._passes_plain(plain):
            code = 0 if self._passes_all(others) else _FEATURE_FAILED
        else:
            code = SubjectError.exit_code
        evidence = list(hints.refusals(self._lane.proxy.refused.copy()))
        if code:
            evidence += hints.log(subject.log(), subject.log_tail(15))
        return code, evidence

    def _starts(self) -> bool:
        if self._target.kind == "evictor":
            return True
        if self._runner.start():
            _result(self._say, "ok", "start")
            return True
        _result(self._say, "FAIL", "start", [*self._exit(), *_wrapped(self._missing_kinds())])
        return False

    def _passes_plain(self, check: DoctorCheck) -> bool:
        failure = self._runner.run(check, self._target.timing.start)
        causes, refused = self._missing_kinds(), self._lane.proxy.refused.copy()
        if failure and not hints.keeps_listing(refused) and not self._exit():
            watches = bool(self._lane.proxy.taps["pods"].streams)
            causes += hints.idleness(self._target, failure, refused, watches)
        return self._report(check, failure, causes)

    def _missing_kinds(self) -> list[str]:
        return list(hints.missing_kinds(self._lane.proxy.refused.copy(), self._server_version))

    def _passes_all(self, wanted: list[DoctorCheck]) -> bool:
        passed: dict[str, bool] = {}
        for check in wanted:
            if self._target.kind == "scheduler" and self._exit():
                _result(self._say, "FAIL", "keep running", self._exit())
                return False
            if check.preempts and not passed.get(Feature.PREEMPTION.value):
                _result(self._say, "skip", f"{check.name}: not checked, since it needs preemption")
                continue
            if check.feature and unserved(frozenset([check.feature]), self._server_version):
                lack = needs_release(check.feature, self._server_version)
                passed[check.name] = self._target.features_built_in
                _result(self._say, "skip" if passed[check.name] else "FAIL", lack)
                continue
            failure = self._runner.run(check, self._patience)
            passed[check.name] = self._report(check, failure, self._causes(check, failure))
        return all(passed.values())

    @property
    def _patience(self) -> float:
        timing = self._target.timing
        return timing.start if self._target.kind == "evictor" else 2 * timing.deadline

    def _causes(self, check: DoctorCheck, failure: FailedCheck | None) -> list[str]:
        if not failure or self._exit():
            return []
        if denial := hints.denial(self._target, failure):
            return [denial]
        causes = []
        if check.feature is Feature.PREEMPTION and not timeline(failure.history).exchanges(Removal):
            tried = self._target.pods.running
            helps = not tried and not self._runner.run(check, self._patience, running=True)
            causes.append(hints.ONLY_RUNNING if helps else hints.NO_VICTIM)
        return [*causes, check.advice] if check.advice else causes

    def _report(self, check: DoctorCheck, failure: FailedCheck | None, causes: list[str]) -> bool:
        details = [*hints.explanation(failure), *self._exit(), *_wrapped(causes)] if failure else []
        _result(self._say, "FAIL" if failure else "ok", check.name, details)
        return failure is None

    def _exit(self) -> list[str]:
        code = self._runner.untimely_exit
        return [] if code is None else [f"It exited with code {code}."]
