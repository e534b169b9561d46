"""The harness's side of the wire protocol: one adapter process, and the calls under way in it."""

import os
import select
import shlex
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from conformance.adapters.contract import PROTOCOL
from conformance.errors import SubjectError, unknown
from conformance.processes import Process

COMPONENTS = ("cache", "preemptor", "evictor")
_MAX_LINE = 8 * 1024 * 1024
_EXCERPT = 200

T = TypeVar("T")


class AdapterDied(SubjectError):
    """The adapter exited with `code`, or, if that is None, it hung."""

    def __init__(self, message: str, code: int | None) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class AdapterReply:
    """An adapter's answer to a call."""

    result: Any = None
    error: str | None = None


@dataclass(frozen=True)
class Pending:
    """A call that has been sent. Its future is None if the adapter broke down first."""

    name: str
    future: Future[AdapterReply | None]


@dataclass(frozen=True)
class _Hello:
    protocol: int
    offers: tuple[str, ...] = ()


class Adapter:
    """A running adapter that has shaken hands. It has `timeout` seconds to answer a call."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        log: Path,
        timeout: float,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.timeout = timeout
        self._ids = count(1)
        self._lock = threading.Lock()
        self._pending: dict[int, Pending] = {}
        self._ended = False
        self._garbage: bytes | None = None
        try:
            self._process = Process(argv, log=log, env=env, cwd=cwd, pipes=True)
        except OSError as error:
            raise SubjectError(
                f"the adapter did not start: {shlex.join(argv)}: {error.strerror}"
            ) from None
        os.set_blocking(self._process.stdin.fileno(), False)
        # The reader has a descriptor of its own, so that stopping never waits for it.
        replies = os.dup(self._process.stdout.fileno())
        threading.Thread(target=self._read, args=(replies,), daemon=True).start()
        try:
            self.offers = self._shake_hands()
        except BaseException:
            self.close()
            raise

    def send(
        self, name: str, args: object, then: Callable[[AdapterReply | None], None] | None = None
    ) -> Pending:
        """Start a call. `then` runs when it ends, on any thread."""
        id, pending = next(self._ids), Pending(name, Future())
        if then:
            pending.future.add_done_callback(lambda future: then(future.result()))
        with self._lock:
            ended = self._ended
            if not ended:
                self._pending[id] = pending
        if ended:
            pending.future.set_result(None)
        else:
            self._write(name, orjson.dumps({"id": id, "call": name, "args": args}) + b"\n")
        return pending

    def wait(self, pending: Pending, timeout: float | None = None) -> AdapterReply:
        """The reply, which may be an error. If there is none, raise what became of the adapter."""
        try:
            reply = pending.future.result(self.timeout if timeout is None else timeout)
        except TimeoutError:
            raise self._hung(pending.name) from None
        if reply is None:
            raise self._broken(pending.name)
        return reply

    def result(self, pending: Pending, shape: TypeAdapter[T]) -> T:
        """The result of a call that may not fail."""
        reply = self.wait(pending)
        if reply.error is not None:
            raise self.failure(f"answered {pending.name} with an error: {reply.error}")
        try:
            return shape.validate_python(reply.result)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, ("result", *first["loc"])))
            problem = f"answered {pending.name} with garbage: {field}: {first['msg']}"
            raise self.failure(problem) from None

    def failure(self, problem: str) -> SubjectError:
        return SubjectError(self._message(problem))

    def log_tail(self, lines: int) -> str:
        return self._process.log_tail(lines)

    def close(self) -> None:
        self._process.stop()

    def _shake_hands(self) -> frozenset[str]:
        hello = self.result(self.send("hello", {"protocol": PROTOCOL}), TypeAdapter(_Hello))
        if hello.protocol != PROTOCOL:
            raise self.failure(f"speaks protocol {hello.protocol}, not protocol {PROTOCOL}")
        if not set(hello.offers) & set(COMPONENTS):
            what = f"an {unknown('component', hello.offers[0], COMPONENTS)}" if hello.offers else ""
            raise self.failure(f"offers {what or 'none of ' + ', '.join(COMPONENTS)}")
        return frozenset(hello.offers)

    def _write(self, name: str, line: bytes) -> None:
        pipe = self._process.stdin.fileno()
        while line:
            try:
                line = line[os.write(pipe, line) :]
            except BlockingIOError:
                if not select.select([], [pipe], [], self.timeout)[1]:
                    raise self._hung(name) from None
            except BrokenPipeError:
                return  # The reader finds out why.

    def _read(self, descriptor: int) -> None:
        with open(descriptor, "rb") as replies:
            while self._garbage is None and (line := replies.readline(_MAX_LINE)):
                if not self._settle(line):
                    self._garbage = line
        with self._lock:
            self._ended = True
            unanswered, self._pending = self._pending, {}
        for pending in unanswered.values():
            pending.future.set_result(None)

    def _settle(self, line: bytes) -> bool:
        try:
            raw = orjson.loads(line)
            reply = AdapterReply(raw.get("result"), raw.get("error"))
            # A request that is merely echoed has a known id too.
            if "call" in raw or not isinstance(reply.error, str | None):
                return False
            with self._lock:
                pending = self._pending.pop(raw["id"])
        except (ValueError, AttributeError, KeyError, TypeError):
            return False
        pending.future.set_result(reply)
        return True

    def _hung(self, name: str) -> SubjectError:
        if self._process.exit_code() is not None:
            return self._broken(name)
        problem = f"hung: no answer to {name} within {self.timeout:g} s"
        return AdapterDied(self._message(problem), None)

    def _broken(self, name: str) -> SubjectError:
        if self._garbage is not None:
            excerpt = self._garbage[:_EXCERPT].decode(errors="replace").rstrip("\n")
            return self.failure(
                f"printed garbage instead of its answer to {name}: {excerpt!r}\n"
                "Its stdout is for replies alone, one a line: send all else to stderr."
            )
        code = self._process.wait(self.timeout)
        if code is None:
            return self.failure(f"closed its stdout instead of answering {name}")
        how = f"exit code {code}" if code >= 0 else signal.strsignal(-code)
        return AdapterDied(self._message(f"crashed ({how}) before it answered {name}"), code)

    def _message(self, problem: str) -> str:
        tail = self._process.log_tail()
        stderr = f"Its stderr ends:\n{tail}" if tail else "Its stderr is empty."
        return f"the adapter {problem}\n{stderr}"
