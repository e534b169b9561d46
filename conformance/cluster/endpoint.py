"""How to reach an apiserver as its administrator."""

import base64
import re
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from conformance.masking import keep_secret
from reference_impl.scheduler.client import Client

LOOPBACK = "127.0.0.1"
# Each watch of each new process takes two handshakes. Every TLS 1.3 peer has this curve, and
# OpenSSL is four times as fast with it as with the larger ones that a machine may prefer.
LOOPBACK_CURVE = "prime256v1"
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----([^-]*)-----END [A-Z ]*-----\n?")


@dataclass(frozen=True)
class Endpoint:
    """An apiserver's address and credentials, as plain values that can be sent to a worker.

    `authority` and `identity` are PEM text: the certificates to trust, and a client certificate
    with its key. `authorization` is the value of that header.
    """

    url: str
    description: str = ""
    version: str = ""
    authority: str = field(default="", repr=False)
    identity: str = field(default="", repr=False)
    authorization: str = field(default="", repr=False)
    verify: bool = True

    def __post_init__(self) -> None:
        scheme, _, credential = self.authorization.rpartition(" ")
        keep_secret(credential)
        if scheme == "Basic":
            with suppress(ValueError):
                keep_secret(base64.b64decode(credential).decode("latin-1").partition(":")[2])
        for key in _PRIVATE_KEY.finditer(self.identity):
            # The second is how a kubeconfig holds it.
            keep_secret(key[1], base64.b64encode(key[0].encode()).decode())

    def ssl_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.authority or None)
        # Python 3.13 demands certificate extensions that Go's clients, and so many clusters, omit.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if urlsplit(self.url).hostname == LOOPBACK:
            context.set_ecdh_curve(LOOPBACK_CURVE)
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self.identity:
            with tempfile.NamedTemporaryFile("w", prefix="schedcheck-") as file:
                file.write(self.identity)
                file.flush()
                context.load_cert_chain(file.name)
        return context

    def headers(self) -> dict[str, str]:
        return {"Authorization": self.authorization} if self.authorization else {}

    def client(self, timeout: float = 70) -> "EndpointClient":
        return EndpointClient(self, timeout)


class EndpointClient(Client):
    """The small client, with the endpoint from which another kind of client can be made."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        super().__init__(endpoint.url, endpoint.ssl_context(), endpoint.headers(), timeout)
        self.endpoint = endpoint
