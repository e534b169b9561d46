"""The subject's watches: each kind can be delayed or made to expire, and its delivery is known."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from conformance.history.entries import Delivered, Relisted
from conformance.history.entry import MAIN_PROCESS, STANDBY
from conformance.history.recorder import Recorder
from conformance.proxy import bodies
from conformance.proxy.frames import error_event
from conformance.proxy.identities import Identity
from conformance.proxy.requests import ApiRequest
from conformance.proxy.streams import WatchStream, relay
from conformance.proxy.upstream import Upstream, error_status
from strategies.steps import Watch

_CBOR = re.compile(r"application/cbor(-seq)?")


@dataclass(eq=False)
class _Reader:
    """One process's reading of one kind.

    `pumps` has each open watch, and `streams` those that are past their initial events. After an
    expiry it is `expired` until it has listed, and `relisting` until it watches again.
    """

    identity: Identity
    delivered: int = 0
    pumps: dict[asyncio.Task[None], WatchStream] = field(default_factory=dict)
    streams: frozenset[WatchStream] = frozenset()
    refusals: int = 0
    expired: bool = False
    relisting: bool = False

    def cut(self) -> None:
        for pump in self.pumps:
            pump.cancel()


class Tap:
    """Controls the watches of one kind. Its methods run on the proxy's thread.

    Its properties may be read from any thread. Waking the other thread is costly, so a delivery
    does that only while it is `awaited`.
    """

    def __init__(self, watch: Watch, recorder: Recorder, stored: Callable[[], int]) -> None:
        self.awaited = False
        self._watch = watch
        self._recorder = recorder
        self._stored = stored
        self._readers: tuple[_Reader, ...] = ()
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._to_standby = asyncio.Event()
        self._to_standby.set()

    @property
    def streams(self) -> frozenset[WatchStream]:
        """The main process's open watches. A streaming list is one once its list has ended."""
        return frozenset(stream for each in self._main() for stream in each.streams)

    @property
    def delivered(self) -> int:
        """The version up to which the main process has been sent everything."""
        return max((each.delivered for each in self._main()), default=0)

    @property
    def stalled(self) -> bool:
        """Whether events wait that the main process has not read. Ask after a missed deadline."""
        return any(stream.unread for each in self._main() for stream in list(each.pumps.values()))

    @property
    def relisting(self) -> bool:
        return any(each.relisting for each in self._readers)

    @property
    def delayed(self) -> bool:
        return not self._flowing.is_set()

    @property
    def standby_delayed(self) -> bool:
        return not self._to_standby.is_set()

    def delay(self, standby: bool = False) -> None:
        (self._to_standby if standby else self._flowing).clear()

    def resume(self) -> None:
        self._flowing.set()
        self._to_standby.set()

    def promote(self) -> int | None:
        """The standby has become the main process, and keeps its delay.

        If it is behind, this gives the version that it has got to.
        """
        behind = self.standby_delayed
        self.resume()
        if behind:
            self.delay()
        own = (each.delivered for each in self._readers if each.identity.name == MAIN_PROCESS)
        return min(own, default=None) if behind else None

    def expire(self) -> None:
        """Make each watcher list again. A cut alone would be resumed, so that is refused too."""
        for each in self._readers:
            if each.pumps:
                each.refusals = len(each.pumps)
                each.relisting = each.expired = True
                each.cut()
        self.resume()

    def heal(self) -> None:
        for each in self._readers:
            each.refusals = 0
            each.relisting = each.expired = False
        self.resume()

    def lists(self, identity: Identity) -> None:
        """Note a plain list."""
        reader = self._reader(identity)
        reader.refusals = max(reader.refusals - 1, 0)
        self._listed(reader, self._stored())

    async def watch(
        self, upstream: Upstream, client: web.BaseRequest, request: ApiRequest, identity: Identity
    ) -> web.StreamResponse:
        """Serve one watch. After `expire`, only one that starts afresh passes."""
        reader, accept = self._reader(identity), request.headers.get("accept", "")
        refused = reader.refusals and not _starts_afresh(request)
        reader.refusals = max(reader.refusals - 1, 0)
        if refused:
            content_type, body = error_event(error_status(410, "too old resource version"), accept)
            return web.Response(body=body, headers={"content-type": content_type})
        if "cbor" in accept:
            # Events in CBOR are not cut apart here, and a client that asks for it also reads JSON.
            request = request.with_header("accept", _CBOR.sub(bodies.JSON, accept))
        carry = partial(self._carry, reader, request, self._stored())
        return await relay(upstream, client, request, carry)

    def _main(self) -> tuple[_Reader, ...]:
        """The main process's readers. Where it leaves this kind to side processes, theirs."""
        readers = self._readers
        return tuple(each for each in readers if each.identity.name == MAIN_PROCESS) or readers

    def _gate(self, reader: _Reader) -> asyncio.Event:
        return self._to_standby if reader.identity.name == STANDBY else self._flowing

    def _reader(self, identity: Identity) -> _Reader:
        for each in self._readers:
            if each.identity is identity:
                return each
        namesakes = [each for each in self._readers if each.identity.name == identity.name]
        gone = [each for each in namesakes if each.identity.replaced or not each.pumps]
        for each in gone:
            each.cut()
        self._readers = (*(each for each in self._readers if each not in gone), _Reader(identity))
        return self._readers[-1]

    def _listed(self, reader: _Reader, version: int) -> None:
        """Called before the process can act on a list, since it may not live to watch again."""
        if reader.expired:
            entry = Relisted(self._watch, reader.delivered, version, reader.identity.name)
            self._recorder.record(entry)
            reader.expired = False

    def _established(self, reader: _Reader, stream: WatchStream, version: int) -> None:
        reader.delivered = max(reader.delivered, version)
        reader.streams |= {stream}
        reader.relisting = False
        self._recorder.notify()

    async def _carry(
        self, reader: _Reader, request: ApiRequest, stored: int, stream: WatchStream
    ) -> None:
        part = f"proxy, in a watch of {self._watch}"
        pump = self._recorder.spawn(part, self._pump(reader, request, stored, stream))
        reader.pumps[pump] = stream
        try:
            await asyncio.wait([pump])
        finally:
            pump.cancel()
            del reader.pumps[pump]
            reader.streams -= {stream}
            self._recorder.notify()

    async def _pump(
        self, reader: _Reader, request: ApiRequest, stored: int, stream: WatchStream
    ) -> None:
        """Initial events are a list: they come in no order of version, and are never delayed."""
        frames, afresh = stream.frames(), _starts_afresh(request)
        if request.flag("sendInitialEvents") and request.flag("allowWatchBookmarks"):
            async for frame in frames:
                if frame.ends_list:
                    self._listed(reader, frame.version)
                if not await stream.write(frame.data):
                    return
                if frame.ends_list:
                    self._established(reader, stream, frame.version)
                    break
            afresh = False
        elif afresh:
            # Nothing marks the end of these initial events, so they are known by their versions.
            self._listed(reader, stored)
            self._established(reader, stream, stored)
        else:
            start = request.query.get("resourceVersion", "")
            self._established(reader, stream, int(start) if start.isdecimal() else stored)
        async for frame in frames:
            afresh = afresh and frame.type == "ADDED" and frame.version <= stored
            while not afresh and not (gate := self._gate(reader)).is_set():
                await gate.wait()
            if reader.identity.replaced:
                return
            if not afresh and self._recorder.names.owns(frame.name):
                entry = Delivered(self._watch, frame.version, reader.identity.name)
                self._recorder.record(entry, notify=False)
            if not await stream.write(frame.data):
                return
            reader.delivered = max(reader.delivered, frame.version)
            if self.awaited:
                self._recorder.notify()


def _starts_afresh(request: ApiRequest) -> bool:
    """Whether a watch begins with an event for each object that there is."""
    if "sendInitialEvents" in request.query:
        return request.flag("sendInitialEvents")
    return request.query.get("resourceVersion", "") in ("", "0")
