"""A lane: namespaces, nodes and a proxy that one subject has to itself, on a shared apiserver."""

import asyncio
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import singledispatchmethod
from pathlib import Path
from typing import TypeVar

import aiohttp

from conformance.cluster.client import Admin
from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError, InputError, InternalError
from conformance.history import Ceiling, History
from conformance.history.entries import Stepped
from conformance.history.recorder import Recorder
from conformance.kinds.writer import PodDecoration
from conformance.lane import open_files
from conformance.lane.background import Background
from conformance.lane.codec import Codec
from conformance.lane.executor import Executor
from conformance.lane.fixtures import Fixtures
from conformance.lane.membership import Group, Membership
from conformance.lane.releases import needs_release, unserved
from conformance.lane.watcher import Watcher
from conformance.names import LANE_LABEL, Names
from conformance.processes import scratch_folder
from conformance.proxy.server import Proxy
from conformance.proxy.upstream import Upstream
from conformance.targets.model import Target
from conformance.targets.subject import Site, Subject
from reference_impl.objects import Gang, Json, Queue
from reference_impl.objects.kinds import CORE_KINDS, KINDS, Kind
from strategies import steps
from strategies.features import Feature, Features
from strategies.steps import NAMESPACES, ClusterStep, Hold, Outcome
from strategies.steps.features_used import features_used

T = TypeVar("T")
_PATIENCE = 30.0


class Lane:
    """Takes steps on one part of a cluster, and records what happens there.

    The proxy and the watcher run on a background thread; everything here is synchronous.
    """

    def __init__(self, endpoint: Endpoint, name: str, folder: Path, cleanup: ExitStack) -> None:
        self.recorder = Recorder(name)
        self.record = self.recorder.record
        self.wait = self.recorder.wait
        self._codec = Codec(self.recorder)
        self.watcher = Watcher(self.recorder, self._codec)
        self.admin = Admin(endpoint.client(_PATIENCE))
        self.fixtures = Fixtures(self.admin, self.names)
        self.executor = Executor(
            self.admin, self.recorder, self.watcher, self._codec, self.fixtures, endpoint.version
        )
        self._endpoint = endpoint
        self._gaps = 0
        self._ceiling: Ceiling | None = None
        self._watches: dict[str, asyncio.Task[None]] = {}
        cleanup.callback(self.admin.client.close)

        # Before the watches, whose first lists then have all that lasts.
        cleanup.callback(self._remove_fixtures)
        self.fixtures.build()

        self._loop = cleanup.enter_context(closing(Background(self.recorder, _PATIENCE)))
        self.proxy = self._loop.run(self._open)
        cleanup.callback(self._stop)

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
        self._watch(CORE_KINDS)
        self.executor.collect = self._collect
        self.executor.clear()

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
        """Fit the lane to a subject. `headers` are added to its requests."""
        self._codec.resources = target.resources
        self.executor.owner = PodDecoration(target.scheduler_name, decorate_pod)
        self.proxy.scoped.update(target.scoped)
        self._ceiling = target.ceiling
        self.proxy.writes.assume = target.assume
        self.proxy.writes.means = target.events.means
        self.proxy.upstream.credentials = {**self._endpoint.headers(), **(headers or {})}

    def install(self, subject: Subject) -> None:
        """Create what a subject needs in the cluster, and host it."""
        subject.prepare()
        self.host(subject.target, subject.decorate_pod, subject.headers())

        def note(value: Group, deleted: bool) -> None:
            self.on_proxy(lambda: self.watcher.note(value, deleted))

        membership = self.executor.membership = Membership(subject, self.fixtures, note)
        features = subject.target.features
        served = features - unserved(features, self._endpoint.version)
        kinds = (
            membership.kind(kind, self.admin) if kind.type in (Gang, Queue) else kind
            for kind in KINDS
            if kind.feature in served
        )
        self._watch([kind for kind in kinds if kind])

    def holds(self) -> list[Hold]:
        return [Hold(each.call.write, each.name) for each in self.proxy.held() if each.call.write]

    def begin(self, machine: str, features: Features, slack: float = 0.0) -> History:
        """Start an example's history, under fresh names."""
        self._gaps = self.watcher.gaps
        self._switch(
            History(machine=machine, features=features, slack=slack, ceiling=self._ceiling)
        )
        return self.history

    def take(self, step: ClusterStep) -> bool:
        """Record and run a step, if it applies. A restart is left to whoever has the subject."""
        with open_files.named():
            action = self._action(step)
            if action:
                self.record(Stepped(step))
                action()
        return action is not None

    def heal(self, outcome: Outcome = "pass") -> None:
        """End every fault; held writes get `outcome`."""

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
        """Close the history, and undo what the example has done to the cluster."""
        self._switch(History())
        self.heal("fail")
        with open_files.named():
            self.executor.clear()
        self.recorder.check()
        open_files.check()

    def check_complete(self) -> None:
        """Raise if the latest history may lack versions. That matters only if it is to be judged.

        The first watch of a kind that has just been defined may well expire at once.
        """
        if self.watcher.gaps > self._gaps:
            raise HarnessError("the harness's own watch expired")

    def on_proxy(self, action: Callable[[], T]) -> T:
        """Run a function on the proxy's thread."""

        async def call() -> T:
            return action()

        return self._loop.run(call)

    @singledispatchmethod
    def _action(self, step: steps.Step) -> Callable[[], object] | None:
        """What running the step comes to, or None if it does not apply."""
        raise InternalError(f"schedcheck has no way to take the step `{step}`")

    @_action.register
    def _change(self, step: steps.Change) -> Callable[[], object] | None:
        for feature in unserved(features_used([step]), self._endpoint.version):
            raise InputError(f"the step `{step}`: {needs_release(feature, self._endpoint.version)}")
        named = {kind.feature for kind in self.watcher.kinds.values()}
        if features_used([step]) & {Feature.DEVICES, Feature.VOLUMES} - named:
            return None
        return (lambda: self.executor.perform(step)) if self.executor.applies(step) else None

    @_action.register
    def _intercept(self, step: steps.Intercept) -> Callable[[], object] | None:
        return lambda: self.on_proxy(lambda: self.proxy.writes.arm(step))

    @_action.register
    def _release(self, step: steps.Release) -> Callable[[], object] | None:
        def release() -> None:
            self.on_proxy(lambda: self.proxy.writes.release(held, step.outcome))
            self.drain()

        for held in self.proxy.held():
            if held.call.write == step.write and step.pod in (None, held.name):
                return release
        return None

    @_action.register
    def _delay(self, step: steps.DelayWatch) -> Callable[[], object] | None:
        tap = self.proxy.taps[step.watch]
        watched = step.watch in self.watcher.kinds
        able = self.proxy.leases.leadership.looked and not tap.standby_delayed
        applies = watched and (able if step.standby else not tap.delayed)
        return (lambda: self.on_proxy(lambda: tap.delay(step.standby))) if applies else None

    @_action.register
    def _resume(self, step: steps.ResumeWatch) -> Callable[[], object] | None:
        tap = self.proxy.taps[step.watch]
        return (lambda: self.on_proxy(tap.resume)) if tap.delayed or tap.standby_delayed else None

    @_action.register
    def _relist(self, step: steps.Relist) -> Callable[[], object] | None:
        tap = self.proxy.taps[step.watch]
        return (lambda: self.on_proxy(tap.expire)) if tap.streams else None

    def _watch(self, kinds: Sequence[Kind]) -> None:
        """Have the watcher and the proxy follow these kinds, if they do not yet."""
        watcher, session = self.watcher, self.proxy.upstream.session
        url, credentials = self._endpoint.url.rstrip("/"), self._endpoint.headers()

        def start() -> None:
            for kind in kinds:
                if old := self._watches.get(kind.name):
                    if watcher.kinds[kind.name].path() == kind.path():
                        continue
                    old.cancel()
                    watcher.listed.discard(kind.name)
                watcher.kinds = {**watcher.kinds, kind.name: kind}
                following = watcher.follow(session, url, credentials, kind)
                self._watches[kind.name] = asyncio.create_task(following)
            self.proxy.kinds = tuple(watcher.kinds.values())

        self.on_proxy(start)
        if not self.wait(lambda: watcher.listed >= watcher.kinds.keys(), _PATIENCE):
            unlisted = (kind.plural for kind in kinds if kind.name not in watcher.listed)
            raise watcher.failure(f"the apiserver did not list {', '.join(unlisted)}")

    def _collect(self) -> None:
        adoption = self.proxy.adoption
        if adoption.objects:
            pods = self.watcher.objects["pods"].values()
            if orphans := adoption.orphans({raw["metadata"]["uid"] for raw in pods}):
                self._loop.run(lambda: adoption.collect(orphans))

    def _switch(self, history: History) -> None:
        def switch() -> None:
            self.recorder.begin(history)
            self.watcher.reset()

        self.on_proxy(switch)

    async def _open(self) -> Proxy:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._endpoint.ssl_context()),
            timeout=aiohttp.ClientTimeout(connect=_PATIENCE),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=1 << 20,
        )
        url, credentials = self._endpoint.url.rstrip("/"), self._endpoint.headers()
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

    def _stop(self) -> None:
        self.recorder.abandoned = lambda: False
        with suppress(HarnessError, InternalError):
            self.clear()
        with suppress(InternalError):
            self._loop.run(self._close)

    def _remove_fixtures(self) -> None:
        with suppress(HarnessError):
            self.fixtures.teardown()


@contextmanager
def open_lane(endpoint: Endpoint, run: str = "lane") -> Iterator[Lane]:
    """All that the lane creates has a name, and a lane label, that start with `run`."""
    with open_files.named(), ExitStack() as cleanup:
        folder = cleanup.enter_context(scratch_folder())
        yield Lane(endpoint, f"{run}-{secrets.token_hex(3)}", folder, cleanup)
