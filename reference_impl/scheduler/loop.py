"""The threads around the scheduler: one for each watch and each call in flight, one to decide."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NoReturn

from reference_impl.objects.kinds import KINDS
from reference_impl.scheduler.client import Client, Reply
from reference_impl.scheduler.core import Scheduler
from reference_impl.scheduler.election import Election
from reference_impl.scheduler.outbox import Call
from reference_impl.scheduler.reflector import Reflector
from reference_impl.scheduler.store import Delta, Store

log = logging.getLogger(__name__)


class Loop:
    """Runs a scheduler against an apiserver.

    Only the thread that calls `run` touches the scheduler. The others leave it tasks.
    """

    def __init__(self, scheduler: Scheduler, client: Client) -> None:
        self._scheduler = scheduler
        self._client = client
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._idle: list[SimpleQueue[Call]] = []

    def run(self, election: Election | None = None) -> NoReturn:
        scheduler, stores = self._scheduler, []
        if election:
            stores = self._watch() if election.watches_early else []
            election.win()
            self._spawn(election.keep)
        stores = stores or self._watch()
        while not all(store.synced for store in stores):
            self._tasks.get()()
        while True:
            while not self._tasks.empty():
                self._tasks.get()()
            for call in scheduler.decide(time.monotonic()):
                self._start(call)
            due = scheduler.next_decision()
            with suppress(Empty):
                self._tasks.get(timeout=None if due is None else max(due - time.monotonic(), 0))()

    def _watch(self) -> list[Store]:
        scheduler, view = self._scheduler, self._scheduler.view
        return [
            self._inform("/api/v1/pods", scheduler.pod_changed),
            self._inform("/api/v1/nodes", view.node_changed),
            self._inform("/apis/policy/v1/poddisruptionbudgets", view.budget_changed),
            self._inform("/api/v1/namespaces", view.namespace_changed),
            *(
                self._inform(kind.path(), partial(view.other_changed, kind), optional=True)
                for kind in KINDS
                if kind.feature
            ),
        ]

    def _inform(self, path: str, handle: Callable[[Delta], None], optional: bool = False) -> Store:
        store = Store()

        def digest(update: Callable[[Any], list[Delta]], news: object) -> None:
            for change in update(news):
                handle(change)

        reflector = Reflector(
            self._client,
            path,
            listed=lambda items: self._tasks.put(partial(digest, store.replace, items)),
            changed=lambda event: self._tasks.put(partial(digest, store.apply, event)),
            optional=optional,
        )
        self._spawn(reflector.run)
        return store

    def _start(self, call: Call) -> None:
        """There is no limit on threads: a call may be held for any time, and must block none."""
        if not self._idle:
            self._idle.append(SimpleQueue())
            self._spawn(partial(self._serve, self._idle[-1]))
        self._idle.pop().put(call)

    def _serve(self, calls: SimpleQueue[Call]) -> None:
        while True:
            call = calls.get()
            request = call.request
            try:
                reply = self._client.request(
                    request.method, request.path, request.body, request.content_type
                )
            except OSError as error:
                reply = Reply(0, {"message": str(error)})
            self._tasks.put(partial(self._finish, calls, call, reply))

    def _finish(self, calls: SimpleQueue[Call], call: Call, reply: Reply) -> None:
        self._idle.append(calls)
        if not reply.ok:
            request = call.request
            log.info("%s %s: %s %s", request.method, request.path, reply.status, reply.message)
        self._scheduler.answered(call, reply, time.monotonic())

    def _spawn(self, work: Callable[[], None]) -> None:
        """A thread that fails takes the process with it, rather than leave it blind."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._tasks.put(partial(_raise, error))

        Thread(target=guarded, daemon=True).start()


def _raise(error: Exception) -> NoReturn:
    raise error
