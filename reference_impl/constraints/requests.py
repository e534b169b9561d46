"""How much a pod asks for and a node offers: cpu in millicores, everything else in whole units."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

from reference_impl.objects import Container, Pod, PodSpec, Quantities

Amounts = Counter[str]

_QUANTITY = re.compile(r"\+?(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE])?)")
_SCALES = {
    **{suffix: Fraction(1000) ** (power - 3) for power, suffix in enumerate("num kMGTPE")},
    **{f"{suffix}i": Fraction(1024) ** (power + 1) for power, suffix in enumerate("KMGTPE")},
}


# The kubernetes package has a parser too, but importing it triples a subject's start-up time.
@lru_cache(maxsize=4096)
def _thousandths(quantity: str) -> int:
    """The apiserver stores each quantity rounded up to thousandths."""
    parts = _QUANTITY.fullmatch(quantity)
    if parts is None:
        raise ValueError(f"{quantity!r} is not a quantity: write it like '2', '500m' or '1Gi'")
    digits, exponent, suffix = parts.groups()
    value = Fraction(digits) * Fraction(10) ** int(exponent or 0) * _SCALES[suffix or " "]
    return math.ceil(value * 1000)


def _rounded(resource: str, thousandths: int) -> int:
    return thousandths if resource == "cpu" else -(-thousandths // 1000)


@lru_cache(maxsize=4096)
def amount(resource: str, quantity: str) -> int:
    """A quantity such as `1.5`, `500m` or `2Gi`, rounded up as Kubernetes does."""
    return _rounded(resource, _thousandths(quantity))


def quantity(resource: str, value: int) -> str:
    """The inverse of `amount`, in the largest unit that is exact."""
    if resource == "cpu":
        return f"{value}m" if value % 1000 else str(value // 1000)
    for suffix in ("Gi", "Mi", "Ki"):
        if value and value % _SCALES[suffix] == 0:
            return f"{value // _SCALES[suffix]}{suffix}"
    return str(value)


def amounts(quantities: Quantities) -> Amounts:
    return _copy({name: amount(name, text) for name, text in quantities.items()})


def _copy(counts: Mapping[str, int]) -> Amounts:
    """In a fifth of the time that Counter's constructor takes to find out what it was given."""
    made: Amounts = Counter.__new__(Counter)
    dict.update(made, counts)
    return made


def requests(spec: PodSpec) -> Amounts:
    """The pod's peak demand plus its overhead, and one pod slot.

    Init containers run one at a time, each beside the sidecars that started before it. Then the
    containers run, beside all sidecars. What the pod asks for as a whole takes the place of all
    that. Only the total is rounded up to whole units.
    """
    if "requests" not in spec.memo:
        spec.memo["requests"] = _requests(spec)
    return _copy(spec.memo["requests"])


def _requests(spec: PodSpec) -> Amounts:
    sidecars: Amounts = Counter()
    peak: Amounts = Counter()
    for container in spec.init_containers:
        running = sidecars + _exact(container.requests)
        peak |= running
        if container.sidecar:
            sidecars = running
    peak |= sum(map(_while_resized, spec.containers), sidecars)
    total = Counter({**peak, **_exact(spec.requests)}) + _exact(spec.overhead)
    return Counter({name: _rounded(name, value) for name, value in total.items()} | {"pods": 1})


def _while_resized(container: Container) -> Counter[str]:
    """The larger of the old and the new size, unless the kubelet has refused the new one."""
    reported = _exact(container.reported)
    return reported if container.refused else reported | _exact(container.requests)


def _exact(quantities: Quantities) -> Counter[str]:
    return Counter({name: _thousandths(text) for name, text in quantities.items()})


def usage(pods: Iterable[Pod]) -> Amounts:
    return sum((requests(pod.spec) for pod in pods), Counter())
