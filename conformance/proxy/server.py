"""The proxy's server, on loopback behind TLS and tokens, which routes each request."""

import logging
import socket
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from conformance.cluster.endpoint import LOOPBACK
from conformance.history.recorder import Recorder
from conformance.names import ALL_LANES, LANE_LABEL, SEEN_BY_LABEL
from conformance.proxy import bodies
from conformance.proxy.adoption import Adoption
from conformance.proxy.identities import Identities, Identity
from conformance.proxy.leases import Leadership, Leases, is_lease
from conformance.proxy.requests import ApiRequest
from conformance.proxy.streams import relay
from conformance.proxy.upstream import Answer, Upstream, end_to_end, refusal
from conformance.proxy.watches import Tap
from conformance.proxy.writes import HeldCall, Interceptor
from reference_impl.objects.kinds import CORE_KINDS, KINDS
from strategies.steps import Watch

# Above the apiserver's own limit of 3 MiB, so that it is the one to draw the line.
_MAX_BODY_BYTES = 4 << 20


@dataclass(frozen=True)
class Refused:
    """A request of the subject's that was answered with an error."""

    method: str
    path: str
    status: int
    message: str


class Proxy:
    """The API as one lane's subject sees it.

    `scoped` are the resources of which the subject sees only what its lane owns. `kinds` are those
    that the lane watches.
    """

    def __init__(
        self, recorder: Recorder, versions: Mapping[Watch, int], upstream: Upstream
    ) -> None:
        self.upstream = upstream
        self.writes = Interceptor(recorder, upstream)
        self.adoption = Adoption(recorder, upstream)
        self.kinds = CORE_KINDS
        self.taps = {
            kind.name: Tap(kind.name, recorder, partial(versions.__getitem__, kind.name))
            for kind in KINDS
        }
        self.scoped = {*(kind.plural for kind in CORE_KINDS), "priorityclasses"}
        self.refused: deque[Refused] = deque(maxlen=200)
        self.watched: set[str] = set()
        self.port = 0
        self._recorder = recorder
        self._identities = Identities()
        self.leases = Leases(recorder, upstream)
        # All that is left for aiohttp to log is a subject that is killed mid-request.
        quiet = logging.Logger("proxy", logging.CRITICAL)
        server = web.Server(self._handle, handler_cancellation=True, access_log=None, logger=quiet)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)

    async def start(self) -> None:
        listener = socket.create_server((LOOPBACK, 0))
        self.port = listener.getsockname()[1]
        await self._runner.setup()
        context = self._identities.server_context()
        await web.SockSite(self._runner, listener, ssl_context=context).start()

    async def stop(self) -> None:
        await self._runner.cleanup()
        await self.leases.close()

    def write_kubeconfig(self, file: Path, namespace: str) -> None:
        """Write a kubeconfig that counts as the main process's, for as long as the proxy runs."""
        self._identities.write_kubeconfig(self._identities.standing, file, self.port, namespace)

    def admit(self, process: str, file: Path, namespace: str) -> Path:
        """Write the kubeconfig of a process that is about to start, and return its path.

        The last process of that name loses its token and its Leases.
        """
        identity = self._identities.admit(process)
        self._identities.write_kubeconfig(identity, file, self.port, namespace)
        return file

    def promote(self, killed: bool) -> dict[Watch, int]:
        """The standby takes the main process's name. Gives the watches in which it is behind.

        The Lease of a leader that was `killed` is released for it.
        """
        self._identities.swap().replaced = killed
        self.leases.leadership = Leadership()
        behind = {watch: tap.promote() for watch, tap in self.taps.items()}
        return {watch: version for watch, version in behind.items() if version is not None}

    def held(self) -> tuple[HeldCall, ...]:
        return self.writes.held

    async def _handle(self, client: web.BaseRequest) -> web.StreamResponse:
        try:
            answer = await self._receive(client)
            if not isinstance(answer, Answer):
                return answer
            if not answer.ok and not answer.injected:
                refused = Refused(client.method, client.path, answer.status, answer.message)
                self.refused.append(refused)
            return answer.response()
        except Exception as error:
            # Any answer would pass for the apiserver's, and the subject would be judged on it.
            self._recorder.fail("proxy", error)
            return _dropped(client)

    async def _receive(self, client: web.BaseRequest) -> Answer | web.StreamResponse:
        identity = self._identities.identify(client.headers.get("Authorization", ""))
        if identity is None:
            return refusal(401, "use the kubeconfig that schedcheck wrote for this process")
        try:
            body = b""
            if client.body_exists:
                body = await client.clone(client_max_size=_MAX_BODY_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"the body is larger than {_MAX_BODY_BYTES >> 20} MiB")
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            return _dropped(client)
        headers = end_to_end(client.headers)
        query = dict(client.query)
        request = ApiRequest(client.method, client.path, query, headers, body, self.kinds)
        return await self._serve(client, request, identity)

    async def _serve(
        self, client: web.BaseRequest, request: ApiRequest, identity: Identity
    ) -> Answer | web.StreamResponse:
        where, lane = request.route, self._recorder.names.lane
        if is_lease(where):
            if request.watches:
                return await self.leases.watch(client, request)
            return await self.leases.exchange(request, identity)
        kind = request.kind
        shared = bool(kind and kind.feature)
        label, lanes = (SEEN_BY_LABEL, (lane, ALL_LANES)) if shared else (LANE_LABEL, (lane,))
        scoped = shared or where.resource in self.scoped
        if scoped and request.selects:
            selector = f"{label} in ({','.join(lanes)})" if shared else f"{label}={lane}"
            request = request.narrowed("labelSelector", selector)
        if scoped and request.creates and where.namespace:
            create = partial(self.adoption.create, request)
            return await self.writes.handle(request, identity, create)
        of_all = shared and not (where.namespace or where.name.startswith(lane))
        if of_all and (request.method, where.part) == ("PUT", "status"):
            # Each lane's subject would put its own view there, and answer every other's for ever.
            return Answer(200, {"content-type": request.content_type}, request.body)
        if not request.reads:
            return await self.writes.handle(request, identity)
        tap = self.taps[kind.name] if kind and request.selects else None
        if request.watches:
            self.watched.add(request.path)
            if tap:
                return await tap.watch(self.upstream, client, request, identity)
            return await relay(self.upstream, client, request)
        if tap:
            tap.lists(identity)
        answer = await self.upstream.exchange(request)
        owner = bodies.text(answer.metadata, "labels", label) if scoped and where.name else ""
        if owner not in ("", *lanes):
            return refusal(404, f'{where.resource} "{where.name}" not found')
        return answer


def _dropped(client: web.BaseRequest) -> web.Response:
    """Close the connection. The response is for aiohttp, which wants one, and is never sent."""
    if client.transport:
        client.transport.abort()
    return web.Response(status=502)
