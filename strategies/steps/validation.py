"""The values of a step that its types allow, but that the harness or the apiserver would refuse.

A rule is here only if every supported release of the apiserver has it.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import singledispatch
from typing import Any

from reference_impl.constraints.requests import amount, requests
from reference_impl.objects import (
    Container,
    Device,
    DeviceOption,
    DeviceRequest,
    HostPort,
    NodeTerm,
    PodSpec,
    PodTerm,
    Quantities,
    Requirement,
    Selector,
    Spread,
    Taint,
    Toleration,
)
from strategies.steps import SetBudget, SetGang
from strategies.steps.base import Problems
from strategies.steps.devices import CreateClaim, GenerateClaim, SetSlice
from strategies.steps.documents import MAX_DIGITS
from strategies.steps.volumes import SetAttachLimit, SetStorageClass

_INT32 = 2**31 - 1
_INT64 = 2**63 - 1
_HIGHEST_PRIORITY = 1_000_000_000
_SHORT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,28}[a-z0-9])?")
_NAMES = (
    "pod",
    "node",
    "budget",
    "gang",
    "role",
    "queue",
    "parent",
    "claim",
    "slice",
    "pool",
    "device",
    "device_class",
    "storage_class",
    "volume_claim",
)
_QUANTITIES = ("allocatable", "requests", "limits", "overhead", "ceiling", "share", "reported")
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_WORD_RULE = "up to 63 letters, digits and inner `-`, `_` or `.`"
_CONTAINER_RESOURCES = re.compile(r"cpu|memory|ephemeral-storage|hugepages-.+|.+/.+")
# A target's own resources may never reach the apiserver as resources.
_OWN_RESOURCES = "schedcheck.dev/"


def bad_key(key: str) -> str | None:
    """Why this cannot be the key of a label, a taint or the like, if it cannot."""
    prefix, slash, name = key.rpartition("/")
    has_domain = len(prefix) <= 253 and re.fullmatch(_SUBDOMAIN, prefix)
    if re.fullmatch(_WORD, name) and (has_domain or not slash):
        return None
    return f"{key!r} is no key: write {_WORD_RULE}, after an optional `example.com/`"


def problems(value: object) -> Problems:
    """The problems of a step, or of any part of one. Inner ones come first."""
    if isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from _under(index, problems(each))
    elif is_dataclass(value):
        for field in fields(value):
            content = getattr(value, field.name)
            yield from _under(field.name, problems(content))
            yield from _under(field.name, _by_field(field.name, content))
        yield from _by_type(value)


def _under(field: str | int, found: Problems) -> Problems:
    return ((f"{field}.{inner}" if inner else str(field), problem) for inner, problem in found)


def _by_field(name: str, content: Any) -> Problems:
    """The rules for fields that mean the same wherever they are."""
    if name in _NAMES and isinstance(content, str):
        yield from _name(content)
    elif name in ("roles", "claims", "volumes"):
        yield from (problem for each in content for problem in _name(each))
    elif name == "volume":
        yield from _name(content.removeprefix("pv-"))
    elif name == "driver" and content is not None:
        if len(content) > 63 or not re.fullmatch(_SUBDOMAIN, content):
            yield "", f"{content!r} is no driver: write it like gpu.example.com"
    elif name == "size":
        yield from _size(content)
    elif name == "modes":
        if not content or ("ReadWriteOncePod" in content and len(content) > 1):
            yield "", "write ReadWriteOncePod alone, or one or more of the other modes"
    elif name in _QUANTITIES and isinstance(content, Mapping):
        yield from _quantities(content, of_pod=name != "allocatable")
    elif name in ("labels", "node_selector"):
        yield from _labels(content)
    elif name == "taints" and content:
        yield from _once("", (f"{each.key}:{each.effect}" for each in content))


def _name(name: str) -> Problems:
    if not _SHORT_NAME.fullmatch(name):
        yield "", f"{name!r} is no name: use up to 30 of a-z, 0-9 and inner hyphens"


def _key(field: str, key: str) -> Problems:
    if problem := bad_key(key):
        yield field, problem


def _value(field: str, value: str) -> Problems:
    if value and not re.fullmatch(_WORD, value):
        yield field, f"{value!r} is no value: write {_WORD_RULE}"


def _within(field: str, number: int, least: int, most: int) -> Problems:
    if not least <= number <= most:
        yield field, f"{number} is out of range: write a number from {least} to {most}"


def _once(field: str, items: Iterable[Hashable]) -> Problems:
    for item, count in Counter(items).items():
        if count > 1:
            yield field, f"{item} is given twice: keep one"


def _labels(labels: Mapping[str, str | None]) -> Problems:
    for key, value in labels.items():
        if value is not None:
            yield from _key("", key)
            yield from _value(key, value)


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def _thousandths(quantity: str) -> int:
    return amount("cpu", quantity)


def _quantities(quantities: Quantities, of_pod: bool) -> Problems:
    for name, text in quantities.items():
        if of_pod:
            yield from _key("", name)
            if not _CONTAINER_RESOURCES.fullmatch(name):
                yield "", f"{name!r} is no resource: write cpu, memory or like example.com/{name}"
        try:
            if sum(map(str.isdigit, text)) > MAX_DIGITS or amount(name, text) > _INT64:
                yield name, f"it is too large: the limits are {MAX_DIGITS} digits and 2^63 units"
            elif (name == "pods" or _is_extended(name)) and _thousandths(text) % 1000:
                yield name, f"{text!r} is a fraction: write a whole number"
        except ValueError as error:
            yield "", str(error)


def _size(text: str) -> Problems:
    found = list(_quantities({"storage": text}, of_pod=False))
    yield from (("", problem) for _, problem in found)
    if not found and not _thousandths(text):
        yield "", "it is zero: write a size like 1Gi"


@singledispatch
def _by_type(value: object) -> Problems:
    return iter(())


@_by_type.register
def _taint(taint: Taint) -> Problems:
    yield from _key("key", taint.key)
    yield from _value("value", taint.value)


@_by_type.register
def _toleration(toleration: Toleration) -> Problems:
    if toleration.key:
        yield from _key("key", toleration.key)
    elif not toleration.exists:
        yield "key", 'missing: add it, or tolerate every taint with "exists": true'
    if toleration.exists and toleration.value:
        yield "value", "`exists` stands for any value: remove one of the two"
    yield from _value("value", toleration.value)


@_by_type.register
def _requirement(requirement: Requirement) -> Problems:
    yield from _key("key", requirement.key)
    operator, count = requirement.operator, len(requirement.values)
    if operator in ("Gt", "Lt") and count != 1:
        yield "values", f"{operator} needs one number: give just one"
    elif operator in ("In", "NotIn") and not count:
        yield "values", f"{operator} needs at least one value: add it"
    elif operator in ("Exists", "DoesNotExist") and count:
        yield "values", f"{operator} takes no values: remove them"


@_by_type.register
def _selector(selector: Selector) -> Problems:
    for index, each in enumerate(selector.expressions):
        if each.operator in ("Gt", "Lt"):
            yield f"expressions.{index}.operator", f"{each.operator} is only for nodes: use In"
        for value in each.values:
            yield from _value(f"expressions.{index}.values", value)


@_by_type.register
def _node_term(term: NodeTerm) -> Problems:
    for index, each in enumerate(term.fields):
        is_plain = each.key == "metadata.name" and each.operator in ("In", "NotIn")
        # A short name is the end of a real one.
        if not (is_plain and len(each.values) == 1 and _ends(_SUBDOMAIN, each.values[0])):
            yield f"fields.{index}", "write the key metadata.name, In or NotIn, and one node's name"


def _ends(pattern: str, short: str) -> bool:
    return bool(re.fullmatch(pattern, f"lane-{short}"))


@_by_type.register
def _pod_term(term: PodTerm) -> Problems:
    yield from _key("topology_key", term.topology_key)
    for field, keys in (("same_keys", term.same_keys), ("other_keys", term.other_keys)):
        if keys and term.selector is None:
            yield field, "they need a selector: add one"
        yield from (problem for key in keys for problem in _key(field, key))
    for each in term.namespaces:
        if not _ends(_DNS_LABEL, each):
            yield "namespaces", f"{each!r} is no namespace: write default or other"


@_by_type.register
def _spread(spread: Spread) -> Problems:
    if not spread.topology_key:
        yield "topology_key", "it is empty: write the key of a node label"
    yield from _within("max_skew", spread.max_skew, 1, _INT32)
    if spread.min_domains > 1:
        yield from _within("min_domains", spread.min_domains, 1, _INT32)
        if not spread.hard:
            yield "min_domains", "it is only for a hard constraint: remove it"
    if spread.match_label_keys and spread.selector is None:
        yield "match_label_keys", "they need a selector: add one"
    for key in spread.match_label_keys:
        yield from _key("match_label_keys", key)


@_by_type.register
def _host_port(port: HostPort) -> Problems:
    yield from _within("port", port.port, 1, 65535)


@_by_type.register
def _container(container: Container) -> Problems:
    for name, text in container.requests.items():
        limit = container.limits.get(name)
        if limit and _thousandths(text) > _thousandths(limit):
            yield f"requests.{name}", f"{text} is above its limit of {limit}: raise the limit"
        is_exact = _is_extended(name) and not name.startswith(_OWN_RESOURCES)
        if is_exact and not (limit and _thousandths(text) == _thousandths(limit)):
            yield (
                f"limits.{name}",
                f"an extended resource needs a limit that is its request: {text}",
            )
    yield from _once("host_ports", _ports([container]))


def _ports(containers: Iterable[Container]) -> Iterator[str]:
    ports = (port for each in containers for port in each.host_ports)
    return (f"port {port.ip}:{port.port}/{port.protocol}" for port in ports)


@_by_type.register
def _pod_spec(spec: PodSpec) -> Problems:
    if not spec.containers:
        yield "containers", "a pod needs one: write [{}]"
    yield from _once("containers", _ports(spec.containers))
    yield from _within("priority", spec.priority, -_INT32 - 1, _HIGHEST_PRIORITY)
    spreads = (f"a {'hard' if s.hard else 'soft'} spread by {s.topology_key}" for s in spec.spread)
    yield from _once("spread", spreads)
    for gate in spec.gates:
        yield from _key("gates", gate)
    yield from _once("gates", spec.gates)
    if spec.templated and not spec.claims:
        yield "templated", "it has no claim to make from a template: name one in `claims`"
    parts = requests(replace(spec, requests={}, overhead={}))
    for name, text in spec.requests.items():
        if name not in ("cpu", "memory"):
            yield "requests", f"a whole pod cannot ask for {name}: write cpu or memory"
        elif amount(name, text) < parts[name]:
            yield f"requests.{name}", f"{text} is less than its containers ask for: raise it"


@_by_type.register
def _budget(step: SetBudget) -> Problems:
    # Its status also holds one more than this.
    yield from _within("allowed", step.allowed, 0, _INT32 - 1)


@_by_type.register
def _gang(step: SetGang) -> Problems:
    yield from _within("priority", step.priority, -_INT32 - 1, _HIGHEST_PRIORITY)


def _attribute(field: str, name: str, needs_domain: bool = False) -> Problems:
    if not re.fullmatch(rf"({_SUBDOMAIN}/){'' if needs_domain else '?'}[A-Za-z_]\w{{0,31}}", name):
        yield field, f"{name!r} is no attribute: write it like gpu.example.com/model"


@_by_type.register
def _device(device: Device) -> Problems:
    yield from _under("name", _name(device.name))
    for name, value in device.attributes.items():
        yield from _attribute("attributes", name)
        if isinstance(value, int):
            yield from _within(f"attributes.{name}", value, -_INT64 - 1, _INT64)
    for name, version in device.versions.items():
        yield from _attribute("versions", name)
        if name in device.attributes:
            yield f"versions.{name}", "it is among `attributes` too: keep one"
        elif not re.fullmatch(r"((0|[1-9]\d*)\.){2}(0|[1-9]\d*)([-+][-+.\w]+)?", version):
            yield f"versions.{name}", f"{version!r} is no semantic version: write it like 1.2.3"
    yield from (problem for name in device.capacity for problem in _attribute("capacity", name))
    yield from _under("capacity", _quantities(device.capacity, of_pod=False))


@_by_type.register
def _slice(step: SetSlice) -> Problems:
    if step.node and step.nodes:
        yield "nodes", "its devices are on one node already: remove `node` or `nodes`"
    yield from _once("devices", (each.name for each in step.devices))
    yield from _within("generation", step.generation, 0, _INT64)
    yield from _within("parts", step.parts, 1, _INT64)


@_by_type.register
def _option(option: DeviceOption) -> Problems:
    if option.count is not None:
        yield from _within("count", option.count, 1, _INT64)


@_by_type.register
def _request(request: DeviceRequest) -> Problems:
    if not 1 <= len(request.options) <= 8:
        yield "options", f"there are {len(request.options)}: write 1 to 8"
    elif request.admin and len(request.options) > 1:
        yield "admin", "the API has admin access only for a request with one option: remove some"


@_by_type.register
def _claim(step: CreateClaim | GenerateClaim) -> Problems:
    last = len(step.requests) - 1
    if last >= 32:
        yield "requests", f"there are {last + 1}: write at most 32"
    for at, each in enumerate(step.constraints):
        yield from _attribute(f"constraints.{at}.attribute", each.attribute, needs_domain=True)
        for index in each.requests:
            yield from _within(f"constraints.{at}.requests", index, 0, last)
    allocation = step.allocation if isinstance(step, CreateClaim) else None
    for at, given in enumerate(allocation.devices if allocation else ()):
        yield from _within(f"allocation.devices.{at}.request", given.request, 0, last)
        for request in step.requests[given.request :][:1]:
            options = len(request.options) - 1
            yield from _within(f"allocation.devices.{at}.option", given.option, 0, options)


@_by_type.register
def _storage_class(step: SetStorageClass) -> Problems:
    for at, term in enumerate(step.nodes):
        if term.fields or {each.operator for each in term.expressions} != {"In"}:
            yield f"nodes.{at}", "a class can only list the values of labels: use In alone"


@_by_type.register
def _attach_limit(step: SetAttachLimit) -> Problems:
    yield from _within("limit", step.limit or 0, 0, _INT32)
