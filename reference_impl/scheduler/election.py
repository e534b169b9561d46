"""Leader election by a Lease, so that of several instances only one acts."""

import time
import uuid
from datetime import UTC, datetime
from typing import NoReturn

from reference_impl.objects import Json
from reference_impl.scheduler.client import Client

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
# A leader gives up well before a standby may take its place.
LEASE_SECONDS, RENEW_SECONDS, RETRY_SECONDS = 4, 3.0, 0.2


class LostLeaseError(Exception):
    """The leader could not renew its Lease in time."""


class Election:
    """One instance's part in the election. It trusts no clock but its own."""

    # Whether the watches start before it leads. They may then be behind when it does.
    watches_early = False

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._name = name
        self._identity = uuid.uuid4().hex
        self._seen: tuple[object, float] = None, 0.0

    def win(self) -> None:
        while not self.try_lease():
            time.sleep(RETRY_SECONDS)

    def keep(self) -> NoReturn:
        renewed = time.monotonic()
        while time.monotonic() - renewed < RENEW_SECONDS:
            time.sleep(RETRY_SECONDS)
            asked = time.monotonic()
            renewed = asked if self.try_lease() else renewed
        raise LostLeaseError("the Lease could not be renewed")

    def try_lease(self) -> bool:
        """Take or renew the Lease, unless another instance still has it."""
        spec = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        }
        path = f"{_LEASES}/{self._name}"
        try:
            reply = self._client.request("GET", path)
            if reply.status == 404:
                body = {"metadata": {"name": self._name}, "spec": spec}
                return self._client.request("POST", _LEASES, body).ok
            free = reply.ok and self.is_free(reply.body["spec"])
            return free and self._client.request("PUT", path, {**reply.body, "spec": spec}).ok
        except OSError:
            return False

    def is_free(self, spec: Json) -> bool:
        if spec != self._seen[0]:
            self._seen = spec, time.monotonic()
        expired = time.monotonic() - self._seen[1] > LEASE_SECONDS
        return expired or spec.get("holderIdentity") == self._identity
