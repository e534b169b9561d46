"""Short phrases for the parts of a step, as findings print them."""

from collections.abc import Iterable, Mapping

from reference_impl.objects import (
    Container,
    Device,
    DeviceRequest,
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


def listed(*phrases: str) -> str:
    return ", ".join(filter(None, phrases))


def labels(pairs: Mapping[str, str | None]) -> str:
    return " ".join(
        f"no {_short(key)}" if value is None else f"{_short(key)}={value}"
        for key, value in pairs.items()
    )


def selector(chosen: Selector | None) -> str:
    if chosen is None:
        return "nothing"
    return _all([labels(chosen.labels), *map(_requirement, chosen.expressions)]) or "everything"


def node(
    allocatable: Quantities,
    pairs: Mapping[str, str | None],
    taints: tuple[Taint, ...] | None,
    cordoned: bool | None,
) -> str:
    return listed(
        quantities(allocatable),
        labels(pairs),
        *(f"taint {each.key}={each.value}:{each.effect}" for each in taints or ()),
        {True: "cordoned", False: "uncordoned", None: ""}[cordoned],
    )


def pod(spec: PodSpec) -> str:
    return listed(
        " + ".join(map(_container, spec.containers)),
        *(
            f"{'sidecar' if each.sidecar else 'init'} ({_container(each)})"
            for each in spec.init_containers
        ),
        _after("in all", quantities(spec.requests)),
        _after("overhead", quantities(spec.overhead)),
        f"priority {spec.priority}" if spec.priority else "",
        "" if spec.may_preempt else "never preempts",
        _after("selects", labels(spec.node_selector)),
        *map(_toleration, spec.tolerations),
        _after("needs a node with", " or ".join(map(_node_term, spec.node_affinity))),
        _after("prefers a node with", " or ".join(map(_node_term, spec.preferred_nodes))),
        *(f"joins {_pod_term(term)}" for term in spec.affinity),
        *(f"avoids {_pod_term(term)}" for term in spec.anti_affinity),
        *(f"likes {_pod_term(term)}" for term in spec.preferred_affinity),
        *(f"dislikes {_pod_term(term)}" for term in spec.preferred_anti_affinity),
        *map(_spread, spec.spread),
        _after("claims", " and ".join(spec.claims)),
        "the first from a template" if spec.templated else "",
        _after("mounts", " and ".join(spec.volumes)),
        _after("gated by", " and ".join(map(_short, spec.gates))),
        _after("in gang", spec.gang or "") + _after(" as", spec.role or ""),
        _after("in queue", spec.queue or ""),
    )


def reach(terms: Iterable[NodeTerm]) -> str:
    return _after("for nodes with", " or ".join(map(_node_term, terms))) or "for all nodes"


def device(each: Device) -> str:
    values = {**each.attributes, **each.versions, **each.capacity}
    traits = " ".join(f"{_short(key)}={value}" for key, value in values.items())
    return f"{each.name} ({traits})" if traits else each.name


def device_request(request: DeviceRequest) -> str:
    return (
        " or else ".join(
            f"{each.count or 'all'} of {each.device_class}" + _after(" with", _all(each.selectors))
            for each in request.options
        )
        + " for admin access" * request.admin
    )


def storage(size: str, modes: Iterable[str], storage_class: str | None, block: bool) -> str:
    return listed(size, *modes, _after("class", storage_class or ""), "block" if block else "")


def _short(key: str) -> str:
    return key.rpartition("/")[2]


def _after(words: str, phrase: str) -> str:
    return f"{words} {phrase}" if phrase else ""


def _all(phrases: Iterable[str]) -> str:
    return " and ".join(filter(None, phrases))


def quantities(amounts: Quantities) -> str:
    return " ".join(f"{_short(name)} {text}" for name, text in amounts.items())


def _container(container: Container) -> str:
    ports = (
        f" port {each.ip + ':' if each.ip else ''}{each.port}/{each.protocol}"
        for each in container.host_ports
    )
    guaranteed = all(name in container.limits for name in ("cpu", "memory"))
    requests = quantities(container.requests) or "no requests"
    return requests + (" with limits" if guaranteed else "") + "".join(ports)


def _requirement(each: Requirement) -> str:
    values = f" ({' '.join(each.values)})" if each.values else ""
    return f"{_short(each.key)} {each.operator}{values}"


def _toleration(each: Toleration) -> str:
    value = "" if each.exists else f"={each.value}"
    return f"tolerates {each.key or 'any taint'}{value}{':' + each.effect if each.effect else ''}"


def _node_term(term: NodeTerm) -> str:
    return _all(map(_requirement, term.expressions + term.fields)) or "an empty term"


def _pod_term(term: PodTerm) -> str:
    scopes = list(term.namespaces)
    if term.namespace_selector is not None:
        scopes.append(f"[{selector(term.namespace_selector)}]")
    where = _after(" in namespaces", " ".join(scopes))
    where += _after(" of the same", _all(term.same_keys))
    where += _after(" of another", _all(term.other_keys))
    return f"[{selector(term.selector)}]{where} by {_short(term.topology_key)}"


def _spread(rule: Spread) -> str:
    options = listed(
        f"skew {rule.max_skew}",
        "" if rule.hard else "soft",
        f"{rule.min_domains} domains" if rule.min_domains > 1 else "",
        "" if rule.honor_affinity else "ignoring affinity",
        "honoring taints" if rule.honor_taints else "",
        _after("same", " ".join(rule.match_label_keys)),
    )
    return f"spreads [{selector(rule.selector)}] by {_short(rule.topology_key)} ({options})"
