"""A small JSON client for the Kubernetes API, shared by the reference scheduler and the harness.

It keeps one connection for each thread and builds no model classes: on a small machine, the
client's CPU time is taken from the search.
"""

import http.client
import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

import orjson

from reference_impl.objects import Json

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"


@dataclass(frozen=True)
class Reply:
    """The apiserver's answer to a request."""

    status: int
    body: Json

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def message(self) -> str:
        return str(self.body.get("message", ""))


class Client:
    """A client of one apiserver. Any failure to get an answer is raised as an OSError."""

    def __init__(
        self, url: str, context: ssl.SSLContext, headers: Mapping[str, str], timeout: float = 70
    ) -> None:
        self._url = urlsplit(url)
        self._context = context
        self._headers = {"Accept": "application/json", **headers}
        self._timeout = timeout
        self._local = threading.local()

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str = "application/json",
        connected: Callable[[socket.socket], None] | None = None,
    ) -> Reply:
        """Make one call. `connected` gets its socket, by which another thread can cut it off."""
        connection = self._kept_connection()
        payload = None if body is None else orjson.dumps(body)
        headers = {**self._headers, "Content-Type": content_type} if payload else self._headers
        try:
            if connected:
                if connection.sock is None:
                    connection.connect()
                connected(connection.sock)
            connection.request(method, self._url.path.rstrip("/") + path, payload, headers)
            response = connection.getresponse()
            return Reply(response.status, _parse(response.read()))
        except BaseException as error:
            connection.close()
            if isinstance(error, http.client.HTTPException):
                raise ConnectionError(f"{method} {path}: {error!r}") from error
            raise

    def watch(self, path: str) -> Iterator[Json]:
        """The events of one watch until the server ends it. A refusal comes as an ERROR event."""
        # It takes over the connection of the list before it, which saves a handshake.
        connection = self._kept_connection()
        del self._local.connection
        connection.timeout = None
        try:
            if connection.sock:
                connection.sock.settimeout(None)
            connection.request("GET", self._url.path.rstrip("/") + path, headers=self._headers)
            response = connection.getresponse()
            if response.status != 200:
                yield {"type": "ERROR", "object": _parse(response.read())}
                return
            yield from (orjson.loads(line) for line in response if line.endswith(b"\n"))
        except http.client.HTTPException as error:
            raise ConnectionError(f"watch {path}: {error!r}") from error
        finally:
            connection.close()

    def close(self) -> None:
        """Close the calling thread's connection."""
        if hasattr(self._local, "connection"):
            self._local.connection.close()

    def _kept_connection(self) -> http.client.HTTPConnection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._connect()
        connection: http.client.HTTPConnection = self._local.connection
        # An idle connection that is readable has been closed by the server.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        return connection

    def _connect(self) -> http.client.HTTPConnection:
        host, timeout = self._url.netloc, self._timeout
        if self._url.scheme == "http":
            return http.client.HTTPConnection(host, timeout=timeout)
        return http.client.HTTPSConnection(host, timeout=timeout, context=self._context)


def _parse(data: bytes) -> Json:
    try:
        body = orjson.loads(data)
    except orjson.JSONDecodeError:
        body = None
    return body if isinstance(body, dict) else {"message": data.decode(errors="replace")}
