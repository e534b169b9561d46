"""One watch on its way from the apiserver to a process."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp import web

from conformance.proxy.frames import Frame, Frames
from conformance.proxy.requests import ApiRequest
from conformance.proxy.upstream import Upstream, end_to_end, unanswered

_SOCKETS = Path("/proc/net/tcp")


class WatchStream:
    """Both ends of an open watch. Either side may hang up at any time, which is routine."""

    def __init__(
        self, source: aiohttp.ClientResponse, sink: web.StreamResponse, client: web.BaseRequest
    ) -> None:
        self._source = source
        self._sink = sink
        self._ports = [
            (client.get_extra_info(end) or ("", 0))[1] for end in ("peername", "sockname")
        ]
        self._writing = False

    @property
    def unread(self) -> bool:
        """Whether the process has been sent bytes that it has not read.

        Linux shows what waits in its socket. Elsewhere this is known only once that is full.
        """
        rows = _SOCKETS.read_text().splitlines()[1:] if _SOCKETS.exists() else []
        return self._writing or any(
            [int(end[-4:], 16) for end in (own, peer)] == self._ports and int(queues[-8:], 16)
            for _, own, peer, _, queues, *_ in map(str.split, rows)
        )

    async def chunks(self) -> AsyncIterator[bytes]:
        with suppress(aiohttp.ClientError, OSError):
            async for data in self._source.content.iter_any():
                yield data

    async def frames(self) -> AsyncIterator[Frame]:
        frames = Frames(self._source.content_type)
        async for data in self.chunks():
            for frame in frames.feed(data):
                yield frame

    async def write(self, data: bytes) -> bool:
        """Whether the process is still there."""
        self._writing = True
        try:
            await self._sink.write(data)
        except OSError:
            return False
        finally:
            self._writing = False
        return True

    async def copy(self) -> None:
        async for data in self.chunks():
            if not await self.write(data):
                return


async def relay(
    upstream: Upstream,
    client: web.BaseRequest,
    request: ApiRequest,
    carry: Callable[[WatchStream], Awaitable[None]] = WatchStream.copy,
    as_harness: bool = False,
) -> web.StreamResponse:
    """Open a watch, and have `carry` pass it on until either side ends it."""
    try:
        source = await upstream.open(request, as_harness)
    except (aiohttp.ClientError, OSError) as error:
        return unanswered(error).response()
    sink = web.StreamResponse(status=source.status, headers=end_to_end(source.headers))
    try:
        try:
            await sink.prepare(client)
        except OSError:
            return sink
        stream = WatchStream(source, sink, client)
        await (carry(stream) if source.status == 200 else stream.copy())
    finally:
        source.close()
    return sink
