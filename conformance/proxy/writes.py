"""The subject's writes: each is recorded, and may be held, failed, or applied and then failed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from aiohttp import web

from conformance.history.calls import Bind, Call, Event, OtherWrite, Removal, StatusWrite
from conformance.history.entries import Answered, Arrived
from conformance.history.recorder import Recorder
from conformance.proxy import bodies, decoding
from conformance.proxy.upstream import Answer, Upstream, refusal
from strategies.steps import Intercept, Outcome

Meaning = Literal["evicted", "eviction-failed"] | None
_STATUSES: dict[Outcome | None, int] = {"throttle": 429, "refuse": 403}


@dataclass(frozen=True)
class HeldCall:
    """The future gives the call's fate, or None if the subject hangs up first."""

    id: int
    call: Bind | StatusWrite | Removal
    outcome: asyncio.Future[Outcome | None]


class Writes:
    """Its methods run on the proxy's thread. `means` explains the reasons of Events."""

    def __init__(self, recorder: Recorder, upstream: Upstream) -> None:
        self.means: Callable[[str], Meaning] = lambda reason: None
        self.armed: tuple[Intercept, ...] = ()
        self.held: tuple[HeldCall, ...] = ()
        self.under_way: set[asyncio.Task[Answer]] = set()
        self.last_sentinel = ""
        self._recorder = recorder
        self._upstream = upstream
        self._ids = count(1)

    def arm(self, intercept: Intercept) -> None:
        self.armed += (intercept,)

    def release(self, held: HeldCall, outcome: Outcome | None) -> None:
        self.held = tuple(each for each in self.held if each is not held)
        if not held.outcome.done():
            held.outcome.set_result(outcome)

    def heal(self, outcome: Outcome) -> None:
        self.armed = ()
        for held in self.held:
            self.release(held, outcome)

    async def handle(self, request: web.BaseRequest) -> Answer:
        body, query = await request.read(), dict(request.query)
        call = decoding.call(request.method, request.path, body)
        if "dryRun" in query:
            call = OtherWrite(request.method, request.path)
        if isinstance(call, StatusWrite) and call.pod.startswith(self._recorder.names.sentinel("")):
            self.last_sentinel = call.pod if call.unschedulable else self.last_sentinel
            self._recorder.notify()
            return refusal(404, "the sentinel has done its job, and is being deleted")
        if isinstance(call, Event):
            call = replace(call, means=self.means(call.reason))

        async def send() -> Answer:
            if not decoding.route(request.path).is_event:
                return await self._upstream.exchange(request, query, body)
            # Events would fill etcd. Those that we judge are validated; none is stored.
            if request.method != "POST":
                return refusal(404, "events are not stored")
            if isinstance(call, Event) and call.means:
                return await self._upstream.exchange(request, query | {"dryRun": "All"}, body)
            return Answer(201, {"Content-Type": request.content_type}, body)

        local = self._localised(call)
        return await (send() if local is None else self._recorded(local, send))

    def _localised(self, call: Call) -> Call | None:
        """The call under short names, or None if it is about a pod of no concern."""
        names = self._recorder.names
        if isinstance(call, OtherWrite):
            return None if decoding.route(call.path).is_event else call
        if not names.owns(call.pod):
            return None
        if isinstance(call, Bind):
            call = replace(call, node=names.short(call.node))
        if isinstance(call, StatusWrite):
            message = call.message.replace(names.real(""), "").replace(names.namespace(""), "")
            call = replace(call, message=message)
        if isinstance(call, StatusWrite) and call.nominates:
            call = replace(call, nominates=names.short(call.nominates))
        return replace(call, pod=names.short(call.pod))

    async def _recorded(self, call: Call, send: Callable[[], Awaitable[Answer]]) -> Answer:
        number = next(self._ids)
        intercept = next((each for each in self.armed if each.write == call.write), None)
        self.armed = tuple(each for each in self.armed if each is not intercept)
        planned = intercept.outcome if intercept else "pass"
        outcome: asyncio.Future[Outcome | None] = asyncio.get_running_loop().create_future()
        held = None
        if planned == "hold":
            assert isinstance(call, Bind | StatusWrite | Removal)
            held = HeldCall(number, call, outcome)
            self.held += (held,)
        else:
            outcome.set_result(planned)
        # A write that is on its way to the apiserver is seen through, even if the subject goes.
        task = asyncio.create_task(self._conclude(number, outcome, send))
        self.under_way.add(task)
        task.add_done_callback(self._done)
        self._recorder.record(Arrived(number, call, held=held is not None))
        try:
            return await asyncio.shield(task)
        finally:
            if held:
                self.release(held, None)

    def _done(self, task: asyncio.Task[Answer]) -> None:
        self.under_way.discard(task)
        self._recorder.notify()

    async def _conclude(
        self, number: int, decided: Awaitable[Outcome | None], send: Callable[[], Awaitable[Answer]]
    ) -> Answer:
        history, names = self._recorder.history, self._recorder.names
        outcome = await decided
        real = await send() if outcome in ("pass", "apply-then-fail") else None
        # Where the apiserver refuses a write, the subject hears that, whatever was planned.
        if real and (outcome == "pass" or not real.ok):
            answer, outcome = real, "pass"
        else:
            answer = refusal(_STATUSES.get(outcome, 500), "injected by schedcheck")
        if history is self._recorder.history:
            self._recorder.record(
                Answered(
                    number,
                    status=answer.status if outcome else 0,
                    applied=real is not None and real.ok,
                    outcome=outcome or "fail",
                    message=answer.message.replace(names.real(""), "") if outcome == "pass" else "",
                    version=_version(real),
                )
            )
        return answer


def _version(answer: Answer | None) -> int | None:
    if answer is None or not answer.ok:
        return None
    version = str(bodies.field(bodies.read(answer.body, "Object"), "metadata", "resourceVersion"))
    return int(version) if version.isdigit() else None
