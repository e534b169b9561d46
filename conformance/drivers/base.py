"""The life cycle that every driver shares: set up, begin and finish each example, and close."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import UnionType
from typing import ClassVar

from conformance.drivers.driver import Setting
from conformance.errors import SubjectError
from conformance.history import History
from conformance.lane import open_files
from conformance.targets.subject import Subject
from reference_impl.objects import World
from strategies.steps import Change, Hold, SetPhase
from strategies.steps.trace import AnyStep

START_ADVICE = "If it only needs longer, raise `timing.start` in its target file."


class BaseDriver(ABC):
    """A driver, but for its steps. A subclass's constructor ends with `_set_up`."""

    machine: ClassVar[str]
    # The types of step that the machine has. Another machine's do not apply.
    steps: ClassVar[UnionType]

    def __init__(self, setting: Setting) -> None:
        self.subject = Subject(setting.target, setting.lane.site)
        self._setting = setting
        self._lane = setting.lane
        self._needs_restart = False
        self._age = 0
        # How many examples the current process has had a part in.
        self._examples = 0

    @property
    def process_age(self) -> int:
        return self._age

    @property
    def cut_short(self) -> bool:
        return False

    def world(self) -> World:
        return self._lane.watcher.world()

    def holds(self) -> Sequence[Hold]:
        return self._lane.holds()

    def begin(self, patience: float = 1.0) -> None:
        self._mark_log()
        if self._needs_restart:
            self._replace_process()
            self._needs_restart, self._examples = False, 0
        self._age, self._examples = self._examples, self._examples + 1
        self._begin_example(patience)

    def take(self, step: AnyStep) -> bool:
        return isinstance(step, self.steps) and self._take(step)

    def finish(self) -> History:
        history = self._lane.history
        try:
            self._end_example()
        finally:
            self._clear()
        self._lane.recorder.check()
        self._lane.check_complete()
        return history

    def renew(self) -> None:
        self._needs_restart = True

    def log(self) -> str:
        return self.subject.log()

    def close(self) -> None:
        self.subject.close()

    @abstractmethod
    def _check_start(self) -> None:
        """Have the subject do one plain job, so that a mistake in the set-up is no finding."""

    @abstractmethod
    def _replace_process(self) -> None:
        """Put a fresh process in the current one's place, between two examples."""

    @abstractmethod
    def _begin_example(self, patience: float) -> None:
        """Begin the lane's history, and make whatever lasts for one example."""

    @abstractmethod
    def _take(self, step: AnyStep) -> bool:
        """Run and record one of `steps`, as `take` does."""

    @abstractmethod
    def _end_example(self) -> None:
        """End the faults, and make the last observations."""

    def _set_up(self) -> None:
        try:
            with open_files.named():
                self._lane.install(self.subject)
                self._check_start()
        except BaseException:
            self.close()
            raise
        self._age = self._examples = 0

    def _mark_log(self) -> None:
        self.subject.mark_log()

    def _clear(self) -> None:
        self._lane.clear()
        self.subject.clear()

    def _act(self, step: Change) -> None:
        """Make a change that is the harness's own doing, and no step of the trace."""
        self._lane.executor.perform(step)

    def _start_bound_pods(self, again: bool = False) -> None:
        """For a target that asks for it, the kubelet does not wait for a step."""
        for pod in self._lane.watcher.world().pods if self._setting.target.pods.running else ():
            unready = pod.phase == "Running" and pod.conditions.get("Ready") != "True"
            due = pod.phase == "Pending" or (again and unready)
            if due and pod.charged and not pod.terminating:
                self._act(SetPhase(pod.name))

    def _failure(self, what: str, advice: str = "") -> SubjectError:
        """The error for a subject that cannot be tested, unless the machine is to blame."""
        open_files.check()
        code, tail = self.subject.exit_code(), self.subject.log_tail()
        exited = "" if code is None else f" (exit code {code})"
        if open_files.SYMPTOM in tail.lower():
            advice = open_files.advice()
        return SubjectError(
            f"{self._setting.target.label} {what}{exited}. {advice}{' ' if advice else ''}"
            f"`schedcheck doctor` says more. The end of its log:\n{tail or '(empty)'}"
        )
