"""From a write request to a typed call. Names are still the real ones."""

from conformance.history.calls import Bind, Call, Event, OtherWrite, Removal, StatusWrite, Undecoded
from conformance.proxy import bodies, protobuf
from conformance.proxy.bodies import field, text
from conformance.proxy.requests import ApiRequest
from conformance.proxy.requests import route as route
from reference_impl.objects import Json

_ACTIONS = {"POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}


class _UnreadableError(Exception):
    """The body does not say what the write does."""


def call(request: ApiRequest) -> Call:
    """What a write does. A deletecollection of pods is a removal that names no pod."""
    try:
        judged = None if _is_dry_run(request) else _judged(request)
    except _UnreadableError:
        pod = request.route.name if request.route.resource == "pods" else ""
        return Undecoded(request.method, request.path, pod)
    return judged or _other(request)


def _judged(request: ApiRequest) -> Call | None:
    where = request.route
    match request.method, "" if where.group else where.resource, where.part:
        case ("POST", "pods", "binding") | ("POST", "bindings", ""):
            binding = _body(request, "v1", "Binding")
            return Bind(
                pod=where.name or text(binding, "metadata", "name"),
                node=text(binding, "target", "name"),
                uid=text(binding, "metadata", "uid") or None,
            )
        case "POST", "pods", "eviction":
            options = _body(request, "policy/v1", "Eviction").get("deleteOptions")
            if not field(options, "dryRun"):
                return Removal(where.name, text(options, "preconditions", "uid") or None, True)
        case "DELETE", "pods", "":
            return Removal(
                where.name, text(_delete_options(request), "preconditions", "uid") or None
            )
        case "PUT" | "PATCH", "pods", "status":
            return _status_write(request)
        case "POST", _, "" if where.is_event:
            event = _body(request, "events.k8s.io/v1" if where.group else "v1", "Event")
            about = event.get("regarding") or event.get("involvedObject")
            if text(about, "kind") == "Pod":
                return Event(
                    pod=text(about, "name"),
                    reason=text(event, "reason"),
                    message=text(event, "note") or text(event, "message"),
                    uid=text(about, "uid") or None,
                )
    return None


def _other(request: ApiRequest) -> OtherWrite:
    """A kind lists a write as its own name, a hyphen, and the subresource or else the action."""
    where, kind = request.route, request.kind
    if kind is None:
        return OtherWrite(request.method, request.path)
    name = where.name or text(bodies.metadata(request.body, request.content_type), "name")
    write = f"{kind.name}-{where.part or _ACTIONS.get(request.method)}"
    if write not in kind.writes or _is_dry_run(request):
        return OtherWrite(request.method, request.path, kind.name, name)
    return OtherWrite(request.method, request.path, kind.name, name, write)


def _is_dry_run(request: ApiRequest) -> bool:
    if request.method == "DELETE" and request.body:
        # The apiserver then ignores the options in the query.
        options = bodies.read(request.body, request.content_type, protobuf.META, "DeleteOptions")
        return bool(field(options, "dryRun"))
    return "dryRun" in request.query


def _delete_options(request: ApiRequest) -> Json:
    if request.body:
        return _body(request, protobuf.META, "DeleteOptions")
    return {"preconditions": {"uid": request.query.get("uid")}}


def _body(request: ApiRequest, api_version: str, kind: str) -> Json:
    body = bodies.read(request.body, request.content_type, api_version, kind)
    if isinstance(body, list) and "json-patch" in request.content_type:
        return _as_merge_patch(body)
    if not isinstance(body, dict):
        raise _UnreadableError
    return body


def _status_write(request: ApiRequest) -> StatusWrite:
    pod = _body(request, "v1", "Pod")
    status = pod.get("status")
    listed = field(status, "conditions")
    conditions = {
        text(each, "type"): each
        for each in (listed if isinstance(listed, list) else ())
        if text(each, "$patch") != "delete"
    }

    def sets(condition: str, value: str) -> bool:
        # A patch leaves out a condition's status where only its message changes.
        return condition in conditions and text(conditions[condition], "status") in (value, "")

    nominates = request.method == "PUT" or (
        isinstance(status, dict) and "nominatedNodeName" in status
    )
    return StatusWrite(
        pod=request.route.name,
        nominates=text(status, "nominatedNodeName") if nominates else None,
        unschedulable=sets("PodScheduled", "False"),
        marks_victim=sets("DisruptionTarget", "True"),
        uid=text(pod, "metadata", "uid") or None,
        message=text(conditions, "PodScheduled", "message"),
    )


def _as_merge_patch(operations: list[object]) -> Json:
    """What a JSON patch of a pod's status sets, if that is known without the stored pod."""
    pod: Json = {"status": {}}
    conditions: list[object] = []
    for operation in operations:
        op, value = text(operation, "op"), field(operation, "value")
        match text(operation, "path").split("/")[1:]:
            case ["metadata", "uid"]:
                pod["metadata"] = {"uid": value}
            case _ if op == "test":
                pass
            case _ if op not in ("add", "replace", "remove"):
                raise _UnreadableError
            case ["status"]:
                pod["status"] = {"nominatedNodeName": field(value, "nominatedNodeName")}
                listed = field(value, "conditions")
                conditions = listed if isinstance(listed, list) else []
            case ["status", "nominatedNodeName"]:
                pod["status"]["nominatedNodeName"] = value
            case ["status", "conditions"] | ["status", "conditions", _]:
                conditions += value if isinstance(value, list) else [value]
            case [] | ["status", "conditions", _, "status" | "type"]:
                raise _UnreadableError
    pod["status"]["conditions"] = conditions
    return pod
