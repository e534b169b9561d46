"""`schedcheck doctor`: start the subject, have it do one plain job, and try each feature once."""

from collections.abc import Callable, Iterable
from contextlib import closing
from textwrap import wrap

from conformance.cluster.endpoint import Endpoint
from conformance.doctor import checks, hints
from conformance.doctor.checks import DoctorCheck
from conformance.doctor.runner import FailedCheck, Runner
from conformance.errors import SubjectError
from conformance.history.calls import Removal
from conformance.history.timeline import timeline
from conformance.lane.lane import Lane, open_lane
from conformance.machines.catalogue import machines_for
from conformance.targets.model import Target
from conformance.targets.subject import Subject
from strategies.features import Feature

Say = Callable[[str], None]
_FEATURE_FAILED = 1


def doctor(endpoint: Endpoint, target: Target, say: Say, run: str = "doctor") -> int:
    """The exit code: 0, 1 if a feature failed, or 3 if the subject cannot do a plain job."""
    say(f"Checking {target.label}")
    code = 0
    if target.command:
        with open_lane(endpoint, run) as lane, closing(Subject(target, lane.site)) as subject:
            code = _Visit(lane, subject, say).run()
    if target.adapter:
        code = max(code, _check_adapter(target, say))
    if code == 0:
        say("\nAll is well: it is ready for `schedcheck run`.")
    return code


def _check_adapter(target: Target, say: Say) -> int:
    try:
        names = [machine.name for machine in machines_for(target, "component")]
    except SubjectError as error:
        _result(say, "FAIL", "start the adapter", str(error).splitlines())
        return error.exit_code
    _result(say, "ok", f"start the adapter, for the machines: {', '.join(names)}")
    return 0


def _result(say: Say, status: str, stage: str, details: Iterable[str] = ()) -> None:
    say("\n".join((f"{status:<5} {stage}", *(f"        {line}" for line in details))))


class _Visit:
    def __init__(self, lane: Lane, subject: Subject, say: Say) -> None:
        self._lane = lane
        self._subject = subject
        self._target = subject.target
        self._say = say
        self._runner = Runner(lane, subject)

    def run(self) -> int:
        subject = self._subject
        self._lane.install(subject)
        plain, *others = checks.EVICTOR if self._target.kind == "evictor" else checks.SCHEDULER
        if self._starts() and self._does_its_job(plain):
            code = 0 if self._keeps_its_promises(others) else _FEATURE_FAILED
        else:
            code = SubjectError.exit_code
        evidence = list(hints.refusals(self._lane.proxy.refused.copy()))
        if code:
            evidence += hints.log(subject.log(), subject.log_tail(15))
        if evidence:
            self._say("\n".join(evidence))
        return code

    def _starts(self) -> bool:
        if self._target.kind == "evictor":
            return True
        started = self._runner.start()
        _result(self._say, "ok" if started else "FAIL", "start", self._exit())
        return started

    def _does_its_job(self, check: DoctorCheck) -> bool:
        failure = self._runner.run(check, self._target.timing.start)
        causes: Iterable[str] = ()
        if failure and not self._exit():
            proxy = self._lane.proxy
            watches = bool(proxy.taps["pods"].streams)
            causes = hints.idleness(self._target, failure, proxy.refused.copy(), watches)
        return self._report(check, failure, causes)

    def _keeps_its_promises(self, possible: list[DoctorCheck]) -> bool:
        target = self._target
        passed: dict[str, bool] = {}
        for check in possible:
            if check.feature and check.feature not in target.features:
                continue
            if target.kind == "scheduler" and self._exit():
                return False
            if check.preempts and not passed.get(Feature.PREEMPTION.value):
                _result(self._say, "skip", f"{check.name}: it needs preemption")
                continue
            failure = self._runner.run(check, self._patience)
            passed[check.name] = self._report(check, failure, self._causes(check, failure))
        for feature in sorted(target.features - {check.feature for check in possible}):
            _result(
                self._say, "skip", f"{feature}: it cannot be seen from outside this {target.kind}"
            )
        return all(passed.values())

    @property
    def _patience(self) -> float:
        timing = self._target.timing
        return timing.start if self._target.kind == "evictor" else 2 * timing.deadline

    def _causes(self, check: DoctorCheck, failure: FailedCheck | None) -> list[str]:
        if not failure or self._exit() or not check.feature:
            return []
        causes = []
        if check.feature is Feature.PREEMPTION and not timeline(failure.history).exchanges(Removal):
            tried = self._target.pods.running
            helps = not tried and not self._runner.run(check, self._patience, running=True)
            causes.append(hints.ONLY_RUNNING if helps else hints.NO_VICTIM)
        return [*causes, f"If it does not promise {check.feature}, take that out of features."]

    def _report(
        self, check: DoctorCheck, failure: FailedCheck | None, causes: Iterable[str]
    ) -> bool:
        advice = [line for cause in causes for line in wrap(cause, 92, break_on_hyphens=False)]
        details = [*hints.story(failure), *self._exit(), *advice] if failure else []
        _result(self._say, "FAIL" if failure else "ok", check.name, details)
        return failure is None

    def _exit(self) -> list[str]:
        code = self._runner.untimely_exit
        return [] if code is None else [f"It exited with code {code}."]
