"""The user's Docker engine, reached through testcontainers, and containers that do not outlive us.

Run as a module, with an owner's name, to remove what that owner made before it was killed.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from docker.errors import APIError, DockerException
from testcontainers.core.config import testcontainers_config
from testcontainers.core.docker_client import DockerClient

from conformance.errors import HarnessError
from conformance.processes import last_will

ENGINE_ERRORS = (DockerException, OSError)
_OWNER_LABEL = "schedcheck.dev/owner"
# How long the engine may take to answer, before it counts as hung. A pull has no limit.
ANSWER_SECONDS = 30

# Ryuk, which removes containers after a crash, takes orders on every interface.
testcontainers_config.ryuk_disabled = True


def connect(needed_by: str, otherwise: str) -> DockerClient:
    """An engine on this machine. The error for none names what needs it, and what else to do."""
    try:
        engine = DockerClient(timeout=ANSWER_SECONDS)
        engine.client.ping()
    except ENGINE_ERRORS as error:
        raise HarnessError(
            f"{needed_by} needs a Docker engine, and none answers ({error}). "
            f"Start Docker or set DOCKER_HOST, or {otherwise}."
        ) from error
    if (host := engine.host()) not in ("localhost", "127.0.0.1", "::1"):
        engine.client.close()
        raise HarnessError(
            f"{needed_by} needs a Docker engine on this machine, since it uses only loopback, "
            f"but the engine is on {host}. Set DOCKER_HOST to one that is here, or {otherwise}."
        )
    return engine


def size() -> tuple[int, int] | None:
    """The engine's cores and bytes of memory, which in a virtual machine are not the host's."""
    with suppress(*ENGINE_ERRORS), closing(DockerClient(timeout=ANSWER_SECONDS).client) as client:
        info = client.info()
        return info["NCPU"], info["MemTotal"]
    return None


def reason(error: Exception) -> str:
    """What the engine said, without the request's URL."""
    return str(error.explanation if isinstance(error, APIError) else error)


@contextmanager
def owning(owner: str) -> Iterator[dict[str, str]]:
    """Labels for containers, volumes and images that are removed however this block ends."""
    with last_will(__name__, owner):
        try:
            yield {_OWNER_LABEL: owner}
        finally:
            _remove(owner)


def _remove(owner: str) -> None:
    owned: dict[str, Any] = {"label": f"{_OWNER_LABEL}={owner}"}
    deadline = time.monotonic() + ANSWER_SECONDS
    with suppress(*ENGINE_ERRORS), DockerClient(timeout=ANSWER_SECONDS).client.api as api:
        while (left := api.containers(all=True, filters=owned)) and time.monotonic() < deadline:
            for container in left:
                try:
                    api.remove_container(container["Id"], force=True, v=True)
                except APIError:
                    # Its removal is already under way.
                    time.sleep(0.05)
        for volume in api.volumes(filters=owned)["Volumes"] or ():
            api.remove_volume(volume["Name"])
        for image in api.images(filters=owned):
            api.remove_image(image["Id"])


if __name__ == "__main__":
    _remove(sys.argv[1])
    # The engine may still have been creating something when its owner was killed.
    time.sleep(1)
    _remove(sys.argv[1])
