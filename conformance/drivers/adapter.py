"""What the drivers of the component level share: an adapter's process, and its place in a lane."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, cast

from pydantic import TypeAdapter

from conformance.adapters.client import Adapter, AdapterDied
from conformance.adapters.contract import Setup
from conformance.drivers.base import START_ADVICE, BaseDriver
from conformance.drivers.driver import Setting
from conformance.history.entries import Died, Ended, Stepped
from conformance.lane import open_files
from conformance.processes import scratch_folder
from conformance.targets.launch import launch
from conformance.targets.logs import Logs
from conformance.targets.model import Target
from strategies.steps import Step
from strategies.steps.trace import AnyStep

Action = Callable[[], object]
_ANYTHING: TypeAdapter[object] = TypeAdapter(object)
_offers: dict[str, frozenset[str]] = {}


def _start(target: Target, folder: Path, logs: Logs) -> Adapter:
    assert target.adapter
    how = launch(target, target.adapter, folder / "adapter")
    logs.restart()
    log = logs.add("adapter")
    try:
        with open_files.named():
            return Adapter(how.argv, log=log, timeout=target.timing.start, env=how.env, cwd=how.cwd)
    except AdapterDied as death:
        if death.code is None:
            raise AdapterDied(f"{death}\n{START_ADVICE}", None) from None
        raise


def offers(target: Target) -> frozenset[str]:
    """The components that a target's adapter has. Only its handshake can tell."""
    key = repr(target)
    if key not in _offers:
        with scratch_folder() as folder:
            adapter = _start(target, folder, Logs(folder))
            adapter.close()
        _offers[key] = adapter.offers
    return _offers[key]


class AdapterDriver(BaseDriver):
    """The driver of a component behind an adapter.

    Each example gets a new instance of the component; the process lasts until `renew`. A subclass
    says what each of its steps comes to in `_action`.
    """

    component: ClassVar[str]

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.over = False
        self._patience = 1.0
        # The subject's own files have the same names.
        folder = self._lane.site.folder / "adapter-logs"
        folder.mkdir(exist_ok=True)
        self._logs = Logs(folder)
        self._adapter = _start(setting.target, self._lane.site.folder, self._logs)
        self._set_up()

    def _take(self, step: AnyStep) -> bool:
        action = None if self.over else self._action(step)
        return action is not None and self._guarded(action) is not False

    def log(self) -> str:
        return self._logs.since_mark()

    def close(self) -> None:
        self._adapter.close()
        super().close()

    def _mark_log(self) -> None:
        self._logs.mark()

    def _replace_process(self) -> None:
        self._adapter.close()
        self._adapter = _start(self._setting.target, self._lane.site.folder, self._logs)

    def _begin_example(self, patience: float) -> None:
        # Until it has finished an example, nobody knows what the process still has under way.
        self.over, self._needs_restart, self._patience = False, True, max(patience, 1.0)
        self._adapter.timeout = self._setting.target.timing.barrier * self._patience
        self._lane.begin(self.machine, self._setting.features, self._slack)
        self._guarded(self._open)

    def _end_example(self) -> None:
        if not self.over:
            self._lane.record(Ended())
            self._guarded(self._end)
        self._needs_restart = self.over

    @property
    def _slack(self) -> float:
        """The machine hands over the world itself, so no view can be late."""
        return 0.0

    def _check_start(self) -> None:
        self._new()

    @abstractmethod
    def _open(self) -> None:
        """Make the example's instance."""

    @abstractmethod
    def _action(self, step: Step) -> Action | None:
        """What running the step comes to. If it does not apply, that is None or gives False."""

    @abstractmethod
    def _end(self) -> None:
        """End the faults, and make the last observations."""

    def _recorded(self, step: Step, action: Action) -> Action:
        def run() -> None:
            self._lane.record(Stepped(cast(AnyStep, step)))
            action()

        return run

    def _new(self, *limits: int | None) -> None:
        setup = Setup(str(self._lane.site.kubeconfig), self._setting.target.scheduler_name, *limits)
        self._adapter.result(self._adapter.send(f"{self.component}.new", setup), _ANYTHING)

    def _guarded(self, action: Action) -> object:
        try:
            return action()
        except AdapterDied as death:
            self._lane.record(Died(death.code, detail=str(death)))
            self.over = True
            return None
