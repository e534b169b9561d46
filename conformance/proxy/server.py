"""The proxy between a subject and the apiserver: on loopback, behind TLS and a token."""

import hmac
import json
import logging
import secrets
import socket
import ssl
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trustme
from aiohttp import web

from conformance.history.recorder import Recorder
from conformance.names import LANE_LABEL, RESOURCES
from conformance.proxy import decoding
from conformance.proxy.upstream import Upstream, refusal
from conformance.proxy.watches import Tap, relay
from conformance.proxy.writes import HeldCall, Writes
from strategies.steps import Watch

_WATCHES = {resource: watch for watch, resource in RESOURCES.items()}


@dataclass(frozen=True)
class Refused:
    """A request of the subject's that was answered with an error."""

    method: str
    path: str
    status: int
    message: str


class Proxy:
    """`scoped` are the resources of which the subject sees only what its lane owns."""

    def __init__(
        self, recorder: Recorder, versions: Mapping[Watch, int], upstream: Upstream
    ) -> None:
        self.upstream = upstream
        self.writes = Writes(recorder, upstream)
        self.taps = {
            watch: Tap(watch, recorder, partial(versions.__getitem__, watch)) for watch in RESOURCES
        }
        self.scoped = {*RESOURCES.values(), "priorityclasses"}
        self.refused: deque[Refused] = deque(maxlen=200)
        self.watched: set[str] = set()
        self.port = 0
        self._recorder = recorder
        self._token = secrets.token_urlsafe(32)
        self._authority = trustme.CA()
        # A subject that is killed mid-request is routine here, not something to log.
        quiet = logging.Logger("proxy", logging.CRITICAL)
        server = web.Server(self._handle, handler_cancellation=True, access_log=None, logger=quiet)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)

    async def start(self) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert("127.0.0.1").configure_cert(context)
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        await self._runner.setup()
        await web.SockSite(self._runner, listener, ssl_context=context).start()

    async def stop(self) -> None:
        await self._runner.cleanup()

    def write_kubeconfig(self, file: Path, namespace: str) -> None:
        authority = file.with_name("proxy-ca.pem")
        self._authority.cert_pem.write_to_path(str(authority))
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(authority),
        }
        context = {"cluster": "lane", "user": "subject", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lane",
            "clusters": [{"name": "lane", "cluster": cluster}],
            "users": [{"name": "subject", "user": {"token": self._token}}],
            "contexts": [{"name": "lane", "context": context}],
        }
        file.touch(mode=0o600)
        file.write_text(json.dumps(config))

    def admit(self, process: str, file: Path, namespace: str) -> Path:
        """Write the kubeconfig of a process that is about to start, and return its path."""
        self.write_kubeconfig(file, namespace)
        return file

    def held(self) -> tuple[HeldCall, ...]:
        return self.writes.held

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, f"Bearer {self._token}".encode()):
            return refusal(401, "use the kubeconfig that schedcheck wrote").response()
        if request.method in ("GET", "HEAD"):
            where, query = decoding.route(request.path), dict(request.query)
            watching = where.watch or query.pop("watch", "").lower() in ("1", "true")
            if watching:
                query["watch"] = "true"
                self.watched.add(request.path)
            tap = None
            if where.resource in self.scoped and not where.name:
                own = f"{LANE_LABEL}={self._recorder.names.lane}"
                query["labelSelector"] = ",".join(filter(None, (query.get("labelSelector"), own)))
                tap = self.taps[_WATCHES[where.resource]] if where.resource in _WATCHES else None
            if watching:
                return await relay(self.upstream, request, query, tap)
            if tap:
                tap.refuses(query)
            answer = await self.upstream.exchange(request, query)
        else:
            answer = await self.writes.handle(request)
        if not answer.ok and not answer.injected:
            self.refused.append(
                Refused(request.method, request.path, answer.status, answer.message)
            )
        return answer.response()
