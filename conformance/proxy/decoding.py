"""From a request's method, path and body to a typed call. Names are still the real ones."""

import re
from dataclasses import dataclass

from conformance.history.calls import Bind, Call, Event, OtherWrite, Removal, StatusWrite
from conformance.proxy.bodies import field, read

_PATH = re.compile(
    r"/(?:api/v1|apis/(?P<group>[^/]+)/[^/]+)(?P<watch>/watch)?(?:/namespaces/[^/]+(?=/))?"
    r"/(?P<resource>[^/]+)(?:/(?P<name>[^/]+)(?:/(?P<part>.+))?)?/?"
)


@dataclass(frozen=True)
class Route:
    """What a path names. Every field is empty for paths such as /version."""

    group: str = ""
    resource: str = ""
    name: str = ""
    part: str = ""
    watch: bool = False

    @property
    def is_event(self) -> bool:
        return self.resource == "events" and self.group in ("", "events.k8s.io")


def route(path: str) -> Route:
    found = _PATH.fullmatch(path)
    if found is None:
        return Route()
    parts = found.groupdict("")
    return Route(
        parts["group"], parts["resource"], parts["name"], parts["part"], bool(parts["watch"])
    )


def call(method: str, path: str, body: bytes) -> Call:
    where = route(path)
    resource = "" if where.group else where.resource
    match method, resource, where.part:
        case ("POST", "pods", "binding") | ("POST", "bindings", ""):
            binding = read(body, "Binding")
            return Bind(
                pod=where.name or _text(binding, "metadata", "name"),
                node=_text(binding, "target", "name"),
                uid=_text(binding, "metadata", "uid") or None,
            )
        case "POST", "pods", "eviction":
            options = field(read(body, "Eviction"), "deleteOptions")
            if not field(options, "dryRun"):
                return Removal(where.name, _text(options, "preconditions", "uid") or None, True)
        case "DELETE", "pods", "" if where.name:
            options = read(body, "DeleteOptions")
            if not field(options, "dryRun"):
                return Removal(where.name, _text(options, "preconditions", "uid") or None)
        case "PUT" | "PATCH", "pods", "status":
            return _status_write(where.name, body, whole=method == "PUT")
        case "POST", _, "" if where.is_event:
            event = read(body, "Event" if where.group else "CoreEvent")
            about = field(event, "regarding") or field(event, "involvedObject")
            if _text(about, "kind") == "Pod":
                return Event(
                    pod=_text(about, "name"),
                    reason=_text(event, "reason"),
                    message=_text(event, "note") or _text(event, "message"),
                    uid=_text(about, "uid") or None,
                )
    return OtherWrite(method, path)


def _status_write(name: str, body: bytes, whole: bool) -> StatusWrite:
    pod = read(body, "Pod")
    status = field(pod, "status")
    listed = field(status, "conditions")
    conditions = {
        _text(each, "type"): _text(each, "status")
        for each in (listed if isinstance(listed, list) else ())
    }
    nominates = whole or (isinstance(status, dict) and "nominatedNodeName" in status)
    return StatusWrite(
        pod=name,
        nominates=_text(status, "nominatedNodeName") if nominates else None,
        # A patch leaves out a condition's status where only its message changes.
        unschedulable=conditions.get("PodScheduled") in ("False", ""),
        marks_victim=conditions.get("DisruptionTarget") in ("True", ""),
        uid=_text(pod, "metadata", "uid") or None,
        message="".join(
            _text(each, "message")
            for each in (listed if isinstance(listed, list) else ())
            if _text(each, "type") == "PodScheduled"
        ),
    )


def _text(body: object, *keys: str) -> str:
    value = field(body, *keys)
    return value if isinstance(value, str) else ""
