"""The apiserver as the proxy calls it, and answers in the apiserver's form."""

import errno
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
import orjson
from aiohttp import web

from conformance.proxy import bodies, protobuf
from conformance.proxy.requests import ApiRequest
from reference_impl.objects import Json

_PER_HOP = frozenset(
    {
        "accept-encoding",
        "authorization",
        "connection",
        "content-length",
        "host",
        "keep-alive",
        "transfer-encoding",
    }
)
_REASONS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    409: "Conflict",
    410: "Expired",
    413: "RequestEntityTooLarge",
    429: "TooManyRequests",
    500: "InternalError",
    502: "ServiceUnavailable",
}
_IMPERSONATE = "impersonate-"


@dataclass(frozen=True)
class Answer:
    """A whole response. One that is `injected` is the proxy's own, and not the apiserver's."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    injected: bool = False

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        if self.ok:
            return ""
        status = bodies.read(self.body, self._content_type, protobuf.META, "Status")
        return bodies.text(status, "message")

    @property
    def metadata(self) -> Json:
        return bodies.metadata(self.body, self._content_type) if self.ok else {}

    @property
    def _content_type(self) -> str:
        return self.headers.get("content-type", "")

    def json(self) -> Any:
        """The body of an answer that was asked for in JSON."""
        return orjson.loads(self.body)

    def response(self) -> web.Response:
        return web.Response(status=self.status, headers=self.headers, body=self.body)


def error_status(code: int, message: str) -> Json:
    """An error as the apiserver words it."""
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "reason": _REASONS[code],
        "message": message,
        "code": code,
    }


def refusal(code: int, message: str) -> Answer:
    """An error of the proxy's own. It has no Retry-After, on which client-go would resend."""
    body = orjson.dumps(error_status(code, message))
    return Answer(code, {"content-type": bodies.JSON}, body, injected=True)


def unanswered(error: Exception) -> Answer:
    """What the subject is told when a call to the apiserver fails.

    An error that is this process's own, for want of files or memory, is raised again.
    """
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise error
    return refusal(502, f"the apiserver did not answer: {error}")


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that a proxy passes on, with their names in lower case."""
    lowered = ((name.lower(), value) for name, value in headers.items())
    return {name: value for name, value in lowered if name not in _PER_HOP}


class Upstream:
    """Sends requests to the apiserver, with `credentials`, which may impersonate an account.

    `session` must carry no credentials of its own. A request `as_harness` impersonates nobody.
    """

    def __init__(
        self, session: aiohttp.ClientSession, url: str, credentials: Mapping[str, str]
    ) -> None:
        self.session = session
        self.credentials = credentials
        self._url = url

    @property
    def impersonates(self) -> bool:
        return any(name.lower().startswith(_IMPERSONATE) for name in self.credentials)

    async def open(self, request: ApiRequest, as_harness: bool = False) -> aiohttp.ClientResponse:
        headers = {**request.headers, **{k.lower(): v for k, v in self.credentials.items()}}
        if as_harness:
            headers = {k: v for k, v in headers.items() if not k.startswith(_IMPERSONATE)}
        return await self.session.request(
            request.method,
            self._url + request.path,
            params=request.query,
            data=request.body or None,
            headers=headers,
            # aiohttp would add a Content-Type where the client sent none, and earn a 415.
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            allow_redirects=False,
        )

    async def exchange(self, request: ApiRequest, as_harness: bool = False) -> Answer:
        try:
            async with await self.open(request, as_harness) as response:
                return Answer(response.status, end_to_end(response.headers), await response.read())
        except (aiohttp.ClientError, OSError) as error:
            return unanswered(error)
