"""How to reach an apiserver as its administrator."""

import ssl
import tempfile
from dataclasses import dataclass, field

from reference_impl.scheduler.client import Client


@dataclass(frozen=True)
class Endpoint:
    """Plain values only, so that `dataclasses.asdict` can carry one to a worker.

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

    def ssl_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.authority or None)
        # Python 3.13 demands certificate extensions that Go's clients, and so many clusters, omit.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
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

    def client(self, timeout: float = 70) -> Client:
        return Client(self.url, self.ssl_context(), self.headers(), timeout)
