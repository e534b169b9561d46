"""The harness's direct line to the apiserver, on which any failure is the cluster's fault."""

from collections.abc import Container

from conformance.errors import HarnessError, RejectedStepError
from reference_impl.scheduler.client import MERGE_PATCH, Client, Reply


class Admin:
    """Makes the calls of every step, with the small client for its lower cost in CPU time."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        tolerate: Container[int] = (),
        patch: str = MERGE_PATCH,
    ) -> Reply:
        content_type = patch if method == "PATCH" else "application/json"
        try:
            reply = self.client.request(method, path, body, content_type)
        except OSError as error:
            raise HarnessError(f"the apiserver did not answer {method} {path}: {error}") from error
        if reply.ok or reply.status in tolerate:
            return reply
        blame = RejectedStepError if reply.status in (400, 422) else HarnessError
        raise blame(f"the apiserver answered {method} {path} with {reply.status}: {reply.message}")
