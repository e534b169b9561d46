"""A container that is run, logged and stopped as a `Process` is."""

import signal
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError
from docker.types import LogConfig
from testcontainers.core.docker_client import DockerClient

from conformance.cluster.engine import ANSWER_SECONDS, ENGINE_ERRORS, reason
from conformance.errors import HarnessError

_SIGNALLED = 128


class RunningContainer:
    """A program that runs in an image, in place of the image's own entry point.

    Its output is appended to `log`, and it is removed once it has ended. `options` are those of
    docker-py's `create`. What the engine refuses raises one of ENGINE_ERRORS.
    """

    def __init__(
        self,
        engine: DockerClient,
        image: str,
        argv: Sequence[str],
        *,
        log: Path,
        env: Mapping[str, str] = {},
        **options: Any,
    ) -> None:
        self._container = engine.create(
            image,
            entrypoint=list(argv),
            environment=dict(env),
            detach=True,
            healthcheck={"test": ["NONE"]},
            log_config=LogConfig(type="none"),
            # SELinux would keep it from the files that are mounted.
            security_opt=["label=disable"],
            use_config_proxy=False,
            **options,
        )
        self.id = str(self._container.id)
        self._ended = threading.Event()
        self._code: int | None = None
        self._lost: str | None = None
        # Before the start, so that no line is missed.
        output: Any = self._container.attach(stream=True)
        try:
            engine.start(self._container)
        except BaseException:
            output.close()
            raise
        threading.Thread(target=self._follow, args=(output, log), daemon=True).start()

    def exit_code(self) -> int | None:
        """None while it runs, and minus the signal's number if one ended it."""
        if self._lost:
            raise HarnessError(f"the subject's container is out of reach: {self._lost}")
        return self._code

    def stop(self) -> None:
        """Kill it. Its log is then complete."""
        if self._ended.is_set():
            return
        try:
            # The engine refuses if it has just ended by itself.
            with suppress(APIError):
                self._container.kill()
        except ENGINE_ERRORS as error:
            raise HarnessError(f"the Docker engine does not answer: {reason(error)}") from error
        if not self._ended.wait(ANSWER_SECONDS):
            raise HarnessError(f"the Docker engine did not stop a container in {ANSWER_SECONDS} s")

    def _follow(self, output: Any, log: Path) -> None:
        try:
            with closing(output), log.open("ab", buffering=0) as file:
                for chunk in output:
                    file.write(chunk)
            code = self._container.wait(timeout=None)["StatusCode"]
            signalled = code - _SIGNALLED in signal.valid_signals()
            self._code = _SIGNALLED - code if signalled else code
        except Exception as error:
            self._lost = reason(error)
        self._ended.set()
        with suppress(*ENGINE_ERRORS):
            self._container.remove(force=True, v=True)
