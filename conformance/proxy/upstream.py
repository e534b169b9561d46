"""Passes a request on to the apiserver unchanged, but for its credentials and lane scope."""

from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
import orjson
from aiohttp import web

from conformance.proxy import bodies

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
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    410: "Expired",
    429: "TooManyRequests",
    500: "InternalError",
    502: "ServiceUnavailable",
}


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes
    injected: bool = False

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        return "" if self.ok else str(bodies.read(self.body, "Status").get("message", ""))

    def response(self) -> web.Response:
        return web.Response(status=self.status, headers=self.headers, body=self.body)


def refusal(status: int, message: str) -> Answer:
    """An error as the apiserver words it. Without Retry-After, client-go shows it at once."""
    body = {
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "reason": _REASONS[status],
        "message": message,
        "code": status,
    }
    return Answer(status, {"Content-Type": "application/json"}, orjson.dumps(body), injected=True)


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _PER_HOP}


class Upstream:
    """`session` must carry no credentials of its own: they are given with each request."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, credentials: Mapping[str, str]
    ) -> None:
        self.session = session
        self.credentials = credentials
        self._url = url

    async def open(
        self, request: web.BaseRequest, query: Mapping[str, str], body: bytes = b""
    ) -> aiohttp.ClientResponse:
        return await self.session.request(
            request.method,
            self._url + request.path,
            params=query,
            data=body or None,
            headers={**end_to_end(request.headers), **self.credentials},
            # aiohttp would add a Content-Type where the client sent none, and earn a 415.
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            allow_redirects=False,
        )

    async def exchange(
        self, request: web.BaseRequest, query: Mapping[str, str], body: bytes = b""
    ) -> Answer:
        try:
            async with await self.open(request, query, body) as response:
                return Answer(response.status, end_to_end(response.headers), await response.read())
        except (aiohttp.ClientError, OSError) as error:
            return refusal(502, f"the apiserver did not answer: {error}")
