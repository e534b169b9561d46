"""The fields of each kind by the apiserver's own schema, beside those that generation writes.

A path is a kind and its fields, joined by dots. `Pod.spec.tolerations.effect=NoExecute` is one
value of a field that has only some.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from reference_impl.objects.kinds import KINDS, kind_of
from reference_impl.objects.values import SameNames
from strategies import coverage
from strategies.constraints import catalogue
from strategies.objects import devices, volumes
from strategies.objects.pods import Style, create_pod, small
from strategies.rng import SeededRng
from strategies.scenarios.block import block
from strategies.step_factory import StepFactory
from strategies.steps import INITIAL, Change, PlacePod
from strategies.vocabulary import Vocabulary

# Each scheduler has its own objects for gangs and queues.
BUILT_IN = [kind for kind in KINDS if not kind.api_version.startswith("schedcheck.dev")]
# A number this large is at the edge of its type, or gets there in a sum of two.
LARGE = 2**30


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
    """The values that each path was given, and the paths that were `changed` in a live object."""

    maps: set[str]
    values: dict[str, set] = field(default_factory=lambda: defaultdict(set))
    changed: set[str] = field(default_factory=set)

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

    def note(self, step, world):
        before = {(type(each), each.name): each for each in world.objects}
        after = step.applied(world) if isinstance(step, Change) else None
        for new in after.objects if after else ():
            old = before.get((type(new), new.name))
            if old is not new and kind_of(new) in BUILT_IN:
                pairs = self.of(new)
                for path, value in pairs:
                    self.values[path].add(value)
                self.changed |= {
                    path for path, _ in set(pairs) ^ set(self.of(old) if old else pairs)
                }
        return after or world

    def has(self, path: str) -> bool:
        name, is_value, value = path.partition("=")
        return value in self.values.get(name, ()) if is_value else path in self.values


def written(paths) -> Written:
    """What the generators write with every feature on, each asked often enough for rare forms."""
    found, vocabulary = Written({path.rpartition(".*")[0] for path in paths}), Vocabulary()
    claims = [cell for cell in coverage.unblockings(vocabulary) if _has_objects(cell, vocabulary)]
    for seed in range(400):
        rng, world = SeededRng(seed), INITIAL
        factory = StepFactory(rng, vocabulary, None, Counter())
        for _ in range(2):
            world = found.note(factory.add_node(world), world)
        for step in factory.node_updates(world.nodes[0]):
            found.note(step, world)
        for cell in rng.sample(claims, 4):
            planned = block(factory, world, *cell)
            for step in [*planned.setup, planned.pod] if planned else ():
                world = found.note(step, world)
        for edit in catalogue.edits(vocabulary) * 2:
            world = rng.choice([world, *(found.note(s, world) for s in edit.make(rng, world))])
        for step in (devices.new_claim(rng, world), volumes.unbound_claim(rng, world, "any")) * 2:
            found.note(step, world)
        for blocker in [*catalogue.adders(vocabulary)] * 2:
            pod = create_pod(rng, vocabulary, Style(0.5, 0.5, 0.5), world, small(rng), blocker)
            added = found.note(pod, world)
            made = added.pod(pod.pod)
            changes = [*factory.pod_updates(made), *factory.resizes(made, added)]
            found.note(rng.choice([*changes, PlacePod(pod.pod, world.nodes[0].name)]), added)
    return found


def _has_objects(cell, vocabulary):
    generation = catalogue.generations(vocabulary).get(cell.blocker)
    return generation and generation.constraint.only_with
