"""The subject's writes: each is recorded, and may be held, failed, or applied and then failed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Literal

import orjson

from conformance.history import History
from conformance.history.calls import (
    Bind,
    Call,
    Event,
    Handover,
    OtherWrite,
    Removal,
    StatusWrite,
    Undecoded,
    written_name,
)
from conformance.history.entries import Answered, Arrived
from conformance.history.recorder import Recorder
from conformance.names import LANE_LABEL
from conformance.proxy import bodies, decoding
from conformance.proxy.identities import Identity
from conformance.proxy.requests import ApiRequest
from conformance.proxy.upstream import Answer, Upstream, refusal
from reference_impl.objects import Json
from strategies.steps import Intercept, Outcome

Meaning = Literal["evicted", "eviction-failed"] | None
Send = Callable[[], Awaitable[Answer]]
_STATUSES: dict[Outcome | None, int] = {"throttle": 429, "refuse": 403}


@dataclass(frozen=True)
class HeldCall:
    """A write that waits in the proxy. Its outcome is None if the subject hangs up first."""

    id: int
    call: Call
    outcome: asyncio.Future[Outcome | None]

    @property
    def name(self) -> str:
        return written_name(self.call)


class Interceptor:
    """Records each write, and gives it the outcome that the steps have planned.

    Its methods run on the proxy's thread. `means` explains the reasons of Events, and `assume` is
    the resource whose creation asks another process for a bind.
    """

    def __init__(self, recorder: Recorder, upstream: Upstream) -> None:
        self.means: Callable[[str], Meaning] = lambda reason: None
        self.assume: str | None = None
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

    async def handle(
        self, request: ApiRequest, sender: Identity, send: Send | None = None
    ) -> Answer:
        """`send` takes the write to the apiserver, where passing it on is not enough."""
        call = decoding.call(request)
        if request.creates and request.route.resource == self.assume:
            call = Handover(
                bodies.text(bodies.metadata(request.body, request.content_type), "name")
            )
        if isinstance(call, StatusWrite) and call.pod.startswith(self._recorder.names.sentinel("")):
            self.last_sentinel = call.pod if call.unschedulable else self.last_sentinel
            self._recorder.notify()
            return refusal(404, "the sentinel has done its job, and is being deleted")
        if isinstance(call, Removal) and not call.pod:
            return await self._remove_selected(request, call, sender)
        if not request.route.is_event:
            send = send or partial(self._upstream.exchange, request)
            return await self._submit(call, send, sender)
        if isinstance(call, Event):
            call = replace(call, means=self.means(call.reason))
        send = partial(self._send_event, request, call)
        return await (send() if isinstance(call, OtherWrite) else self._submit(call, send, sender))

    async def _send_event(self, request: ApiRequest, call: Call) -> Answer:
        """Events would fill etcd, so none is stored. Those that may be judged are validated."""
        if request.method != "POST":
            return refusal(404, "events are not stored")
        if isinstance(call, Undecoded) or (isinstance(call, Event) and call.means):
            dry_run = replace(request, query={**request.query, "dryRun": "All"})
            return await self._upstream.exchange(dry_run)
        return Answer(201, {"content-type": request.content_type or bodies.JSON}, request.body)

    async def _remove_selected(
        self, request: ApiRequest, call: Removal, sender: Identity
    ) -> Answer:
        """A deletecollection: one removal after another, up to the first that fails."""
        request = request.with_header("accept", bodies.JSON)
        # Selecting nothing, it still has the apiserver check the permission and the options.
        nothing = request.narrowed("labelSelector", f"!{LANE_LABEL}")
        whole = OtherWrite(request.method, request.path, "pods")
        checked = await self._submit(whole, partial(self._upstream.exchange, nothing), sender)
        if not checked.ok:
            return checked
        listing = replace(request, method="GET", body=b"")
        listed = await self._upstream.exchange(listing, as_harness=True)
        if not listed.ok:
            return listed
        removed: list[Json] = []

        async def send(name: str) -> Answer:
            one = request.narrowed("fieldSelector", f"metadata.name={name}")
            answer = await self._upstream.exchange(one)
            if not answer.ok:
                return answer
            pods = answer.json()["items"] or ()
            removed.extend(pods)
            # The list's version is from before the removal, and is left out of the record.
            return replace(answer, body=b"") if pods else refusal(404, f'pods "{name}" not found')

        for pod in listed.json()["items"] or ():
            name = pod["metadata"]["name"]
            answer = await self._submit(replace(call, pod=name), partial(send, name), sender)
            if not answer.ok and answer.status != 404:
                return answer
        return replace(checked, body=orjson.dumps({**checked.json(), "items": removed}))

    async def _submit(self, call: Call, send: Send, sender: Identity) -> Answer:
        if sender.replaced:
            return refusal(401, "another process has taken this one's place")
        local = self._localised(call)
        return await (send() if local is None else self._recorded(local, send, sender))

    def _localised(self, call: Call) -> Call | None:
        """The call under short names, or None if it is about a pod of no concern."""
        names = self._recorder.names
        match call:
            case OtherWrite() if names.owns(call.name):
                return replace(call, name=names.short(call.name))
            case OtherWrite():
                return replace(call, name="", write=None)
            case Undecoded(pod=""):
                return call
            case _ if not names.owns(call.pod):
                return None
            case Bind():
                call = replace(call, node=names.short(call.node))
            case StatusWrite():
                message = call.message.replace(names.real(""), "").replace(names.namespace(""), "")
                nominates = call.nominates and names.short(call.nominates)
                call = replace(call, nominates=nominates, message=message)
        return replace(call, pod=names.short(call.pod))

    async def _recorded(self, call: Call, send: Send, sender: Identity) -> Answer:
        number = next(self._ids)
        meeting = (each for each in self.armed if each.meets(call.write, written_name(call)))
        intercept = next(meeting, None)
        self.armed = tuple(each for each in self.armed if each is not intercept)
        planned = intercept.outcome if intercept else "pass"
        outcome: asyncio.Future[Outcome | None] = asyncio.get_running_loop().create_future()
        held = None
        if planned == "hold":
            held = HeldCall(number, call, outcome)
            self.held += (held,)
        else:
            outcome.set_result(planned)
        # A write that is on its way to the apiserver is seen through, even if the subject goes.
        concluded = self._conclude(self._recorder.history, number, outcome, send)
        task = self._recorder.spawn("proxy", concluded)
        self.under_way.add(task)
        task.add_done_callback(self._done)
        self._recorder.record(Arrived(number, call, held is not None, sender.name))
        try:
            return await asyncio.shield(task)
        finally:
            if held:
                self.release(held, None)

    def _done(self, task: asyncio.Task[Answer]) -> None:
        self.under_way.discard(task)
        self._recorder.notify()

    async def _conclude(
        self, history: History, number: int, decided: Awaitable[Outcome | None], send: Send
    ) -> Answer:
        names = self._recorder.names
        outcome = await decided
        real = await send() if outcome in ("pass", "apply-then-fail") else None
        # Where the apiserver refuses a write, the subject hears that, whatever was planned.
        if real and (outcome == "pass" or not real.ok):
            answer, outcome = real, "pass"
        else:
            answer = refusal(_STATUSES.get(outcome, 500), "injected by schedcheck")
        if history is self._recorder.history:
            version = bodies.text(real.metadata, "resourceVersion") if real else ""
            self._recorder.record(
                Answered(
                    number,
                    status=answer.status if outcome else 0,
                    applied=real is not None and real.ok,
                    outcome=outcome or "fail",
                    message=answer.message.replace(names.real(""), "") if outcome == "pass" else "",
                    version=int(version) if version.isdecimal() else None,
                )
            )
        return answer
