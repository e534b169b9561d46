"""The fields of each kind by the apiserver's own schema, beside those that generation writes.

A path is a kind and its fields, joined by dots. `Pod.spec.tolerations.effect=NoExecute` is one
value of a field that has only some.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from reference_impl.objects.kinds import KINDS, kind_of
from reference_impl.objects.values import SameNames
from strategies.features import Feature, within_areas
from tests.strategies.rehearsal import Rehearsal

# Each scheduler has its own objects for gangs and queues.
BUILT_IN = [kind for kind in KINDS if not kind.api_version.startswith("schedcheck.dev")]
# A number this large is at the edge of its type, or gets there in a sum of two.
LARGE = 2**30
_AREAS = (Feature.DEVICES, Feature.VOLUMES, Feature.PENDING_RESIZES, Feature.POD_FINALIZERS)


def schema_paths(client) -> dict[str, str]:
    """The type of each field, of each list and of each value."""
    found = {}
    for kind in BUILT_IN:
        root = kind.path().rpartition("/")[0]
        schemas = client.request("GET", f"/openapi/v3{root}").body["components"]["schemas"]
        [name] = [
            each
            for each in schemas
            if each.startswith("io.k8s.api.") and each.endswith(f".{kind.kind}")
        ]
        found |= _walk(schemas, schemas[name], kind.kind)
    return found


def _walk(schemas, schema, path) -> Iterator[tuple[str, str]]:
    values = schema.get("enum", ())
    while reference := (schema.get("allOf") or [schema])[0].get("$ref"):
        schema = schemas[reference.rpartition("/")[2]]
    if schema.get("type") == "array":
        yield f"{path}[]", "array"
        yield from _walk(schemas, schema["items"], path)
    elif isinstance(inner := schema.get("additionalProperties"), dict):
        yield from _walk(schemas, inner, f"{path}.*")
    elif "properties" in schema:
        for name, each in schema["properties"].items():
            yield from _walk(schemas, each, f"{path}.{name}")
    else:
        yield path, schema.get("type", "string")
        yield from ((f"{path}={each}", "value") for each in values)


@dataclass
class Written:
    """The values that each path was given, and how often a step `changed` it in a live object."""

    maps: set[str]
    values: dict[str, set] = field(default_factory=lambda: defaultdict(set))
    changed: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def flat(self, value, path) -> Iterator[tuple[str, object]]:
        if isinstance(value, list):
            yield f"{path}[]", len(value)
            for each in value:
                yield from self.flat(each, path)
        elif isinstance(value, dict):
            is_map = path in self.maps
            for key, each in value.items():
                yield from self.flat(each, f"{path}.{'*' if is_map else key}")
        elif value is not None:
            yield path, value

    def of(self, value) -> list[tuple[str, object]]:
        kind = kind_of(value)
        return list(self.flat(kind.encode(value, SameNames()), kind.kind))

    def has(self, path: str) -> bool:
        name, is_value, value = path.partition("=")
        return value in self.values.get(name, ()) if is_value else path in self.values


def written(paths, examples: int) -> Written:
    """What so many rehearsed examples write, with every feature on."""
    found = Written({path.rpartition(".*")[0] for path in paths})

    class Noting(Rehearsal):
        def take(self, step):
            before = {(type(each), each.name): each for each in self.world().objects}
            after = step.applied(self.world()) if hasattr(step, "applied") else None
            for new in after.objects if after else ():
                old = before.get((type(new), new.name))
                if old is not new and kind_of(new) in BUILT_IN:
                    pairs = found.of(new)
                    for path, value in pairs:
                        found.values[path].add(value)
                    for path in {
                        path for path, _ in set(pairs) ^ set(found.of(old) if old else pairs)
                    }:
                        found.changed[path] += 1
            return super().take(step)

    Noting().run(within_areas(frozenset(Feature), _AREAS), examples, 1)
    return found
