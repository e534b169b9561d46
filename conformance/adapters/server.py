"""The adapter's side of the wire protocol, for components written in Python."""

import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import IO, Any

from conformance.adapters.contract import PROTOCOL, Cache, Evictor, Json, Preemptor, Setup

# These wait on the API, where the harness may hold them while it makes other calls.
_CONCURRENT = frozenset({"preemptor.preempt", "evictor.evict", "evictor.shutdown"})
_THREADS = 64

Calls = dict[str, Callable[[Json], object]]


def serve(
    *,
    cache: Callable[[Setup], Cache] | None = None,
    preemptor: Callable[[Setup], Preemptor] | None = None,
    evictor: Callable[[Setup], Evictor] | None = None,
) -> None:
    """Answer the harness on stdin and stdout until stdin ends.

    Each argument makes a new instance of one component. Whatever else the process prints from
    here on goes to stderr.
    """
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        Server(replies, cache=cache, preemptor=preemptor, evictor=evictor).run(sys.stdin.buffer)


class Server:
    """Dispatches the harness's requests to an adapter's components."""

    def __init__(self, replies: IO[bytes], **factories: Callable[[Setup], Any] | None) -> None:
        self._replies = replies
        self._writing = threading.Lock()
        self._factories = {name: make for name, make in factories.items() if make}
        self._instances: dict[str, object] = {}
        self._calls: Calls = {"hello": self._hello}
        for name in self._factories:
            self._calls[f"{name}.new"] = self._maker(name)

    def run(self, requests: Iterable[bytes]) -> None:
        with ThreadPoolExecutor(_THREADS) as threads:
            for request in map(json.loads, requests):
                call = self._calls.get(request["call"])
                if request["call"] in _CONCURRENT:
                    threads.submit(self._answer, request, call)
                else:
                    self._answer(request, call)

    def _answer(self, request: Json, call: Callable[[Json], object] | None) -> None:
        try:
            if call is None:
                raise LookupError(f"this adapter cannot answer {request['call']}")
            reply = json.dumps({"id": request["id"], "result": call(request["args"])})
        except Exception as error:
            traceback.print_exc()
            reply = json.dumps({"id": request["id"], "error": f"{type(error).__name__}: {error}"})
        with self._writing:
            self._replies.write(reply.encode() + b"\n")
            self._replies.flush()

    def _hello(self, _: Json) -> Json:
        return {"protocol": PROTOCOL, "offers": list(self._factories)}

    def _maker(self, name: str) -> Callable[[Json], None]:
        def new(args: Json) -> None:
            if close := getattr(self._instances.pop(name, None), "close", None):
                close()
            known = args.keys() & {each.name for each in fields(Setup)}
            setup = Setup(**{key: args[key] for key in known})
            instance = self._instances[name] = self._factories[name](setup)
            for method, call in _CALLS[name](instance).items():
                self._calls[f"{name}.{method}"] = call if method == "state" else _for_effect(call)

        return new


class _Lender:
    """Hands out one object for each version, as an informer does, and notices changes to it."""

    def __init__(self) -> None:
        self._lent: dict[tuple[str, str], tuple[Json, Json]] = {}

    def __call__(self, raw: Json) -> Json:
        key = raw["metadata"]["uid"], raw["metadata"]["resourceVersion"]
        if key not in self._lent:
            self._lent[key] = raw, json.loads(json.dumps(raw))
        return self._lent[key][0]

    def modified(self) -> list[Json]:
        return [
            {"name": copy["metadata"]["name"], "field": ".".join(_difference(copy, lent))}
            for lent, copy in self._lent.values()
            if lent != copy
        ]


def _difference(before: object, after: object) -> Iterator[str]:
    """The path to the first field that differs."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys(), key=str):
            if before.get(key, ...) != after.get(key, ...):
                yield str(key)
                yield from _difference(before.get(key), after.get(key))
                return


def _for_effect(call: Callable[[Json], object]) -> Callable[[Json], None]:
    """What such a method returns means nothing, and need not even be JSON."""

    def quiet(args: Json) -> None:
        call(args)

    return quiet


def _cache_calls(cache: Cache) -> Calls:
    lend = _Lender()

    def state(_: Json) -> Json:
        nodes = {
            name: {"pods": list(node.pods), "requested": dict(node.requested)}
            for name, node in cache.state().items()
        }
        return {"nodes": nodes, "modified": lend.modified()}

    # The methods are looked up now, so that a missing one is not taken for a refusal later.
    def with_one(method: Callable[[Json, Any], None], *names: str) -> Callable[[Json], None]:
        return lambda args: method(lend(args[names[0]]), args[names[1]])

    def with_both(method: Callable[[Json, Json], None]) -> Callable[[Json], None]:
        return lambda args: method(lend(args["old"]), lend(args["new"]))

    return {
        "add_pod": with_one(cache.add_pod, "object", "initial"),
        "update_pod": with_both(cache.update_pod),
        "delete_pod": with_one(cache.delete_pod, "object", "missed"),
        "add_node": with_one(cache.add_node, "object", "initial"),
        "update_node": with_both(cache.update_node),
        "delete_node": with_one(cache.delete_node, "object", "missed"),
        "assume": with_one(cache.assume, "pod", "node"),
        "forget": with_one(cache.forget, "pod", "node"),
        "state": state,
    }


def _preemptor_calls(preemptor: Preemptor) -> Calls:
    preempt = preemptor.preempt
    return {"preempt": lambda args: preempt(args["pod"], args["objects"])}


def _evictor_calls(evictor: Evictor) -> Calls:
    evict, shutdown = evictor.evict, evictor.shutdown

    def state(_: Json) -> Json:
        now = evictor.state()
        return {
            "releasing": list(now.releasing),
            "per_node": dict(now.per_node),
            "per_namespace": dict(now.per_namespace),
            "total": now.total,
        }

    return {
        "evict": lambda args: evict(args["pod"], args["reason"]),
        "shutdown": lambda _: shutdown(),
        "state": state,
    }


_CALLS: dict[str, Callable[[Any], Calls]] = {
    "cache": _cache_calls,
    "preemptor": _preemptor_calls,
    "evictor": _evictor_calls,
}
