"""API calls that another thread can cut off, as cancelling a context does in Go."""

import socket
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock

from reference_impl.scheduler.client import Client
from reference_impl.scheduler.kubeconfig import connect
from reference_impl.scheduler.writes import OutgoingRequest


@cache
def _client(kubeconfig: str) -> Client:
    """Its connections outlast the examples, which spares a TLS handshake in each."""
    return connect(Path(kubeconfig))


class CancellableClient:
    """Makes one API call at a time, until someone hangs up."""

    def __init__(self, kubeconfig: str) -> None:
        self._client = _client(kubeconfig)
        self._lock = Lock()
        self._socket: socket.socket | None = None
        self._hung_up = False

    def send(self, request: OutgoingRequest) -> str | None:
        """Make the call, and return what went wrong, if anything."""
        try:
            reply = self._client.request(
                request.method, request.path, request.body, request.content_type, self._connected
            )
        except OSError as error:
            return str(error) or repr(error)
        finally:
            with self._lock:
                self._socket = None
        return None if reply.ok else f"{reply.status} {reply.message}"

    def hang_up(self) -> None:
        """End the call under way, and let no other start."""
        with self._lock, suppress(OSError):
            self._hung_up = True
            if self._socket:
                # SSLSocket's own method would take the TLS state away from under the reader.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _connected(self, connection: socket.socket) -> None:
        with self._lock:
            if self._hung_up:
                raise ConnectionAbortedError("the call was cancelled")
            self._socket = connection
