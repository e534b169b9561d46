"""A request to the Kubernetes API as a value, and what its path names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from reference_impl.objects.kinds import CORE_KINDS, Kind

_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>[^/]+)(?P<watch>/watch)?"
    # `status` and `finalize` are parts of the namespace itself, not resources inside it.
    r"(?:/namespaces/(?P<namespace>[^/]+)(?!/(?:status|finalize)/?$))?"
    r"/(?P<resource>[^/]+)(?:/(?P<name>[^/]+)(?:/(?P<part>.+?))?)?/?"
)


@dataclass(frozen=True)
class Route:
    """What a path names. Every field is empty for paths such as /version."""

    group: str = ""
    version: str = ""
    namespace: str = ""
    resource: str = ""
    name: str = ""
    part: str = ""
    watch: bool = False

    @property
    def is_event(self) -> bool:
        return self.resource == "events" and self.group in ("", "events.k8s.io")

    @property
    def path(self) -> str:
        parts = (
            f"apis/{self.group}" if self.group else "api",
            self.version,
            "watch" if self.watch else "",
            self.namespace and f"namespaces/{self.namespace}",
            self.resource,
            self.name,
            self.part,
        )
        return "".join(f"/{part}" for part in parts if part)


def route(path: str) -> Route:
    found = _PATH.fullmatch(path)
    if found is None:
        return Route()
    parts = found.groupdict("")
    return Route(watch=bool(parts.pop("watch")), **parts)


@dataclass(frozen=True)
class ApiRequest:
    """One request, without its credentials. The names of its headers are in lower case.

    `kinds` are those that its lane watches.
    """

    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    kinds: Sequence[Kind] = field(default=CORE_KINDS, repr=False)

    @cached_property
    def route(self) -> Route:
        return route(self.path)

    @property
    def kind(self) -> Kind | None:
        """The watched kind that the path is about, if any."""
        named = (self.route.group, self.route.resource)
        return next((each for each in self.kinds if (each.group, each.plural) == named), None)

    @property
    def creates(self) -> bool:
        return self.method == "POST" and not self.route.name and "dryRun" not in self.query

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def reads(self) -> bool:
        return self.method in ("GET", "HEAD")

    @property
    def watches(self) -> bool:
        """Whether it is a watch. On the path of one object, the apiserver ignores `?watch`."""
        return self.reads and (self.route.watch or (self.flag("watch") and not self.route.name))

    @property
    def selects(self) -> bool:
        """Whether the apiserver applies selectors to it: a list, watch or deletecollection."""
        return self.watches or (not self.route.name and (self.reads or self.method == "DELETE"))

    def flag(self, name: str) -> bool:
        """A boolean of the query. To the apiserver any value but these two is true, even none."""
        return self.query.get(name, "false").lower() not in ("0", "false")

    def narrowed(self, selector: str, requirement: str) -> Self:
        """The request with one more requirement in its `labelSelector` or `fieldSelector`."""
        both = ",".join(filter(None, (self.query.get(selector, "").strip(), requirement)))
        return replace(self, query={**self.query, selector: both})

    def with_header(self, name: str, value: str) -> Self:
        return replace(self, headers={**self.headers, name: value})
