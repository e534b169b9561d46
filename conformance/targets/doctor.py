"""`schedcheck doctor`: start the subject, have it do one plain job, and try each feature once."""

from collections.abc import Callable, Iterable
from contextlib import closing
from textwrap import wrap

from conformance.cluster.endpoint import Endpoint
from conformance.errors import SubjectError
from conformance.history.calls import Removal
from conformance.history.timeline import timeline
from conformance.lane import Lane, open_lane
from conformance.machines.catalogue import machines_for
from conformance.targets import diagnosis, trials
from conformance.targets.examination import Examination, Failure
from conformance.targets.model import Target
from conformance.targets.subject import Subject
from conformance.targets.trials import Trial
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
        self._examination = Examination(lane, subject)

    def run(self) -> int:
        subject = self._subject
        self._lane.install(subject)
        plain, *others = trials.EVICTOR if self._target.kind == "evictor" else trials.SCHEDULER
        if self._starts() and self._does_its_job(plain):
            code = 0 if self._keeps_its_promises(others) else _FEATURE_FAILED
        else:
            code = SubjectError.exit_code
        evidence = list(diagnosis.refusals(self._lane.proxy.refused.copy()))
        if code:
            evidence += diagnosis.log(subject.log(), subject.log_tail(15))
        if evidence:
            self._say("\n".join(evidence))
        return code

    def _starts(self) -> bool:
        if self._target.kind == "evictor":
            return True
        started = self._examination.start()
        _result(self._say, "ok" if started else "FAIL", "start", self._exit())
        return started

    def _does_its_job(self, trial: Trial) -> bool:
        failure = self._examination.run(trial, self._target.timing.start)
        causes: Iterable[str] = ()
        if failure and not self._exit():
            proxy = self._lane.proxy
            watches = bool(proxy.taps["pods"].streams)
            causes = diagnosis.idleness(self._target, failure, proxy.refused.copy(), watches)
        return self._report(trial, failure, causes)

    def _keeps_its_promises(self, possible: list[Trial]) -> bool:
        target = self._target
        passed: dict[str, bool] = {}
        for trial in possible:
            if trial.feature and trial.feature not in target.features:
                continue
            if target.kind == "scheduler" and self._exit():
                return False
            if trial.preempts and not passed.get(Feature.PREEMPTION.value):
                _result(self._say, "skip", f"{trial.name}: it needs preemption")
                continue
            failure = self._examination.run(trial, self._patience)
            passed[trial.name] = self._report(trial, failure, self._causes(trial, failure))
        for feature in sorted(target.features - {trial.feature for trial in possible}):
            _result(
                self._say, "skip", f"{feature}: it cannot be seen from outside this {target.kind}"
            )
        return all(passed.values())

    @property
    def _patience(self) -> float:
        timing = self._target.timing
        return timing.start if self._target.kind == "evictor" else 2 * timing.deadline

    def _causes(self, trial: Trial, failure: Failure | None) -> list[str]:
        if not failure or self._exit() or not trial.feature:
            return []
        causes = []
        if trial.feature is Feature.PREEMPTION and not timeline(failure.history).exchanges(Removal):
            tried = self._target.pods.running
            helps = not tried and not self._examination.run(trial, self._patience, running=True)
            causes.append(diagnosis.ONLY_RUNNING if helps else diagnosis.NO_VICTIM)
        return [*causes, f"If it does not promise {trial.feature}, take that out of features."]

    def _report(self, trial: Trial, failure: Failure | None, causes: Iterable[str]) -> bool:
        advice = [line for cause in causes for line in wrap(cause, 92, break_on_hyphens=False)]
        details = [*diagnosis.story(failure), *self._exit(), *advice] if failure else []
        _result(self._say, "FAIL" if failure else "ok", trial.name, details)
        return failure is None

    def _exit(self) -> list[str]:
        code = self._examination.untimely_exit
        return [] if code is None else [f"It exited with code {code}."]
