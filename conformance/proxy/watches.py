"""The subject's watches: each kind can be delayed or made to expire, and its delivery is known."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

import aiohttp
from aiohttp import web

from conformance.history.entries import Delivered, Relisted
from conformance.history.recorder import Recorder
from conformance.proxy.bodies import Frames
from conformance.proxy.upstream import Upstream, end_to_end, refusal
from strategies.steps import Watch


async def relay(
    upstream: Upstream, request: web.BaseRequest, query: Mapping[str, str], tap: "Tap | None"
) -> web.StreamResponse:
    """Pass one watch on until either side ends it."""
    if tap and tap.refuses(query):
        return refusal(410, "too old resource version").response()
    try:
        source = await upstream.open(request, query)
    except (aiohttp.ClientError, OSError) as error:
        return refusal(502, f"the apiserver did not answer: {error}").response()
    sink = web.StreamResponse(status=source.status, headers=end_to_end(source.headers))
    try:
        with suppress(aiohttp.ClientError, OSError):
            await sink.prepare(request)
            if tap and source.status == 200:
                await tap.carry(source, sink, query)
            else:
                async for data in source.content.iter_any():
                    await sink.write(data)
    finally:
        source.close()
    return sink


class Tap:
    """Controls the watches of one kind. Its methods run on the proxy's thread.

    Waking the other thread is costly, so a delivery does that only while it is `awaited`.
    """

    def __init__(self, watch: Watch, recorder: Recorder, stored: Callable[[], int]) -> None:
        self.delivered = 0
        self.awaited = False
        self.streams: set[asyncio.Task[None]] = set()
        self.relisting = False
        self._watch = watch
        self._recorder = recorder
        self._stored = stored
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._refusals = 0
        self._expired = False

    @property
    def delayed(self) -> bool:
        return not self._flowing.is_set()

    def delay(self) -> None:
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def expire(self) -> None:
        """Cutting a watch only makes a client resume it, so the resumption is refused too."""
        self._refusals = len(self.streams)
        self.relisting = self._expired = True
        for stream in self.streams:
            stream.cancel()
        self.resume()

    def heal(self) -> None:
        self._refusals = 0
        self.relisting = self._expired = False
        self.resume()

    def refuses(self, query: Mapping[str, str]) -> bool:
        """Called for each list and watch: after `expire`, only one that starts afresh passes."""
        resumes = "watch" in query and query.get("sendInitialEvents") != "true"
        if self._expired and not resumes:
            # Recorded now, since the subject may not live to watch again.
            self._recorder.record(Relisted(self._watch, self.delivered, self._stored()))
            self._expired = False
        refused = resumes and self._refusals > 0
        self._refusals = max(self._refusals - 1, 0)
        return refused

    async def carry(
        self, source: aiohttp.ClientResponse, sink: web.StreamResponse, query: Mapping[str, str]
    ) -> None:
        start = query.get("resourceVersion", "")
        resumes = start.isdigit() and query.get("sendInitialEvents") != "true"
        version = int(start) if resumes else self._stored()
        self.relisting = False
        self.delivered = max(self.delivered, version)
        stream = asyncio.create_task(self._pump(source, sink))
        self.streams.add(stream)
        self._recorder.notify()
        try:
            await asyncio.wait([stream])
        finally:
            stream.cancel()
            self.streams.discard(stream)
            self._recorder.notify()

    async def _pump(self, source: aiohttp.ClientResponse, sink: web.StreamResponse) -> None:
        frames = Frames(source.content_type)
        with suppress(aiohttp.ClientError, OSError):
            async for data in source.content.iter_any():
                for frame, name, version in frames.feed(data):
                    await self._flowing.wait()
                    if self._recorder.names.owns(name):
                        self._recorder.record(Delivered(self._watch, version), notify=False)
                    await sink.write(frame)
                    self.delivered = max(self.delivered, version)
                if self.awaited:
                    self._recorder.notify()
