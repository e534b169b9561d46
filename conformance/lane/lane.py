"""A lane: namespaces, nodes and a proxy that one subject has to itself, on a shared apiserver."""

import asyncio
import secrets
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import singledispatchmethod
from pathlib import Path
from typing import TypeVar

import aiohttp
import uvloop

from conformance.cluster.client import Admin
from conformance.cluster.endpoint import Endpoint
from conformance.cluster.versions import is_before
from conformance.errors import HarnessError
from conformance.history import History
from conformance.history.entries import Stepped
from conformance.history.recorder import Recorder
from conformance.lane.executor import Executor
from conformance.lane.fixtures import Fixtures
from conformance.lane.watcher import Watcher
from conformance.names import LANE_LABEL, RESOURCES, Names
from conformance.processes import scratch_folder
from conformance.proxy.server import Proxy
from conformance.proxy.upstream import Upstream
from conformance.targets.model import Target
from conformance.targets.subject import Site, Subject
from reference_impl.objects import Json
from strategies import steps
from strategies.features import Features
from strategies.steps import NAMESPACES, ClusterStep, Hold, Outcome

T = TypeVar("T")
_PATIENCE = 30.0
_RESIZES_SINCE = "1.33"


class Lane:
    """The proxy and the mirror run on a background thread; everything here is synchronous."""

    def __init__(self, endpoint: Endpoint, name: str, folder: Path, cleanup: ExitStack) -> None:
        self.recorder = Recorder(name)
        self.record = self.recorder.record
        self.wait = self.recorder.wait
        self.watcher = Watcher(self.recorder)
        self.admin = Admin(endpoint.client(_PATIENCE))
        self.fixtures = Fixtures(self.admin, self.names)
        self.executor = Executor(self.admin, self.recorder, self.watcher, self.fixtures)
        self._endpoint = endpoint
        self._gaps = 0
        cleanup.callback(self.admin.client.close)

        self._loop = uvloop.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, name="lane", daemon=True)
        thread.start()
        cleanup.callback(self._loop.close)
        cleanup.callback(thread.join)
        cleanup.callback(self._loop.call_soon_threadsafe, self._loop.stop)
        self.proxy = self._run(self._open())
        cleanup.callback(lambda: self._run(self._close()))
        cleanup.callback(self._teardown)

        self.fixtures.build()
        namespaces = {short: self.names.namespace(short) for short in NAMESPACES}
        kubeconfig = folder / "kubeconfig"
        self.proxy.write_kubeconfig(kubeconfig, namespaces["default"])
        labels = {LANE_LABEL: name}
        client = self.admin.client

        def admit(process: str) -> Path:
            file = kubeconfig if process == "subject" else folder / f"kubeconfig-{process}"
            return self.proxy.admit(process, file, namespaces["default"])

        self.site = Site(
            name, labels, namespaces, folder, kubeconfig, self.proxy.port, client, admit
        )
        if not self.wait(lambda: len(self.watcher.listed) == len(RESOURCES), _PATIENCE):
            raise HarnessError("the apiserver did not list pods, nodes and budgets")

    @property
    def names(self) -> Names:
        return self.recorder.names

    @property
    def history(self) -> History:
        return self.recorder.history

    def host(
        self,
        target: Target,
        decorate_pod: Callable[[Json], Json] = lambda pod: pod,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Fit the stage and the proxy to a subject. `headers` are added to its requests."""
        self.executor.scheduler_name = target.scheduler_name
        self.executor.decorate_pod = decorate_pod
        self.proxy.scoped.update(target.scoped)
        self.proxy.writes.means = target.events.means
        self.proxy.upstream.credentials = {**self._endpoint.headers(), **(headers or {})}

    def install(self, subject: Subject) -> None:
        """Create what a subject needs in the cluster, and host it."""
        subject.prepare()
        self.host(subject.target, subject.decorate_pod, subject.headers())

    def holds(self) -> list[Hold]:
        held = (each.call for each in self.proxy.held())
        return [Hold(call.write, call.pod) for call in held if call.write]

    def begin(self, machine: str, features: Features, slack: float = 0.0) -> History:
        """Start an example's history, under fresh names."""
        self._gaps = self.watcher.gaps
        self._switch(History(machine=machine, features=features, slack=slack))
        return self.history

    def take(self, step: ClusterStep) -> bool:
        """Record and run a step, if it applies. A restart is left to whoever has the subject."""
        action = self._action(step)
        if action:
            self.record(Stepped(step))
            action()
        return action is not None

    def heal(self, outcome: Outcome = "pass") -> None:
        """End every fault; held writes meet `fate`."""

        def end_faults() -> None:
            self.proxy.writes.heal(outcome)
            for tap in self.proxy.taps.values():
                tap.heal()

        self.on_proxy(end_faults)

    def drain(self) -> None:
        """Wait for the writes that are on their way to the apiserver."""
        writes = self.proxy.writes
        if not self.wait(lambda: len(writes.under_way) <= len(writes.held), _PATIENCE):
            raise HarnessError("the apiserver did not answer one of the subject's writes")

    def clear(self) -> None:
        """Close the history, and remove the example's objects."""
        self._switch(History())
        self.heal("fail")
        self.executor.clear()
        if self.watcher.gaps > self._gaps:
            self._gaps = self.watcher.gaps
            raise HarnessError("the harness's own watch expired")

    def on_proxy(self, action: Callable[[], T]) -> T:
        """Run a function on the proxy's thread."""

        async def call() -> T:
            return action()

        return self._run(call())

    @singledispatchmethod
    def _action(self, step: steps.Step) -> Callable[[], object] | None:
        """What running the step comes to, or None if it does not apply."""
        return None

    @_action.register
    def _change(self, step: steps.Change) -> Callable[[], object] | None:
        if isinstance(step, steps.ResizePod) and is_before(self._endpoint.version, _RESIZES_SINCE):
            return None
        applies = step.applied(self.watcher.world()) is not None
        return (lambda: self.executor.perform(step)) if applies else None

    @_action.register
    def _intercept(self, step: steps.Intercept) -> Callable[[], object] | None:
        return lambda: self.on_proxy(lambda: self.proxy.writes.arm(step))

    @_action.register
    def _release(self, step: steps.Release) -> Callable[[], object] | None:
        def release() -> None:
            self.on_proxy(lambda: self.proxy.writes.release(held, step.outcome))
            self.drain()

        for held in self.proxy.held():
            if held.call.write == step.write and step.pod in (None, held.call.pod):
                return release
        return None

    @_action.register
    def _delay(self, step: steps.DelayWatch) -> Callable[[], object] | None:
        tap = self.proxy.taps[step.watch]
        return None if tap.delayed else lambda: self.on_proxy(tap.delay)

    @_action.register
    def _resume(self, step: steps.ResumeWatch) -> Callable[[], object] | None:
        tap = self.proxy.taps[step.watch]
        return (lambda: self.on_proxy(tap.resume)) if tap.delayed else None

    @_action.register
    def _relist(self, step: steps.Relist) -> Callable[[], object] | None:
        tap = self.proxy.taps[step.watch]
        return (lambda: self.on_proxy(tap.expire)) if tap.streams else None

    def _switch(self, history: History) -> None:
        def switch() -> None:
            self.recorder.begin(history)
            self.watcher.reset()

        self.on_proxy(switch)

    def _run(self, work: Coroutine[object, object, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self) -> Proxy:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._endpoint.ssl_context()),
            timeout=aiohttp.ClientTimeout(connect=_PATIENCE),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=1 << 20,
        )
        url, credentials = self._endpoint.url.rstrip("/"), self._endpoint.headers()
        self._watches = [
            asyncio.create_task(self.watcher.follow(session, url, credentials, watch))
            for watch in RESOURCES
        ]
        proxy = Proxy(self.recorder, self.watcher.versions, Upstream(session, url, credentials))
        await proxy.start()
        return proxy

    async def _close(self) -> None:
        await self.proxy.stop()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self.proxy.upstream.session.close()

    def _teardown(self) -> None:
        self.recorder.abandoned = lambda: False
        with suppress(HarnessError):
            self.clear()
        with suppress(HarnessError):
            self.fixtures.teardown()


@contextmanager
def open_lane(endpoint: Endpoint, run: str = "lane") -> Iterator[Lane]:
    """All that the lane creates has a name, and a lane label, that start with `run`."""
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(scratch_folder())
        yield Lane(endpoint, f"{run}-{secrets.token_hex(3)}", folder, cleanup)
