"""Who may call the proxy: each process of the subject's has a token of its own."""

import hmac
import json
import secrets
import ssl
from dataclasses import dataclass, field
from pathlib import Path

import trustme

from conformance.cluster.endpoint import LOOPBACK, LOOPBACK_CURVE
from conformance.history.entry import MAIN_PROCESS, STANDBY
from conformance.masking import keep_secret


@dataclass(eq=False)
class Identity:
    """One process. It is `replaced` once another has been admitted under its name."""

    name: str
    token: str = field(repr=False)
    replaced: bool = False


class Identities:
    """Issues the proxy's certificate and its clients' tokens.

    `standing` is an identity of the main process that lasts as long as the proxy.
    """

    def __init__(self) -> None:
        self._authority = trustme.CA()
        # All tokens start with this, so that there is one thing to mask however long the run.
        self._secret = secrets.token_urlsafe(32)
        keep_secret(self._secret)
        self.standing = self._issue(MAIN_PROCESS)
        self._admitted: dict[str, Identity] = {}

    def admit(self, name: str) -> Identity:
        """A new identity, in place of the last one of this name."""
        if name in self._admitted:
            self._admitted[name].replaced = True
        # Replaced, never changed, since the proxy's thread may be reading it.
        self._admitted = {**self._admitted, name: self._issue(name)}
        return self._admitted[name]

    def swap(self) -> Identity:
        """The standby becomes the main process. Gives the one that was."""
        old, new = self._admitted[MAIN_PROCESS], self._admitted[STANDBY]
        old.name, new.name = STANDBY, MAIN_PROCESS
        self._admitted = {**self._admitted, MAIN_PROCESS: new, STANDBY: old}
        return old

    def identify(self, authorization: str) -> Identity | None:
        offered = authorization.encode(errors="replace")
        for each in (*self._admitted.values(), self.standing):
            if hmac.compare_digest(offered, f"Bearer {each.token}".encode()):
                return each
        return None

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # Tickets take time to make in each of a new process's many handshakes, and go unused.
        context.num_tickets = 0
        context.set_ecdh_curve(LOOPBACK_CURVE)
        self._authority.issue_cert(LOOPBACK).configure_cert(context)
        return context

    def write_kubeconfig(self, identity: Identity, file: Path, port: int, namespace: str) -> None:
        authority = file.with_name("proxy-ca.pem")
        self._authority.cert_pem.write_to_path(str(authority))
        cluster = {"server": f"https://{LOOPBACK}:{port}", "certificate-authority": str(authority)}
        context = {"cluster": "lane", "user": identity.name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lane",
            "clusters": [{"name": "lane", "cluster": cluster}],
            "users": [{"name": identity.name, "user": {"token": identity.token}}],
            "contexts": [{"name": "lane", "context": context}],
        }
        file.touch(mode=0o600)
        file.write_text(json.dumps(config))

    def _issue(self, name: str) -> Identity:
        return Identity(name, f"{self._secret}.{secrets.token_hex(8)}")
