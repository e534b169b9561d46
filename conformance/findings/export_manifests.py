"""The objects of an export as plain manifests: short names, and nothing of a lane's."""

import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count

import yaml

from conformance.kinds.pods import FOREIGN_SCHEDULER
from conformance.lane import resources
from conformance.names import Names
from conformance.targets import variables
from conformance.targets.forms import Forms, merged
from conformance.targets.model import Target
from conformance.targets.subject import pod_additions
from reference_impl.objects import Budget, Gang, Json, Namespace, Pod, PodSpec, Queue, World
from reference_impl.objects.kinds import kind_of
from reference_impl.objects.values import SameNames, present
from strategies.steps import FOREIGN, INITIAL

# Go's YAML reads `n` as false and `1e3` as a number, where PyYAML sees no need for quotes.
_PLAIN = re.compile(r"[A-Za-z][-A-Za-z0-9./_]+")


class Manifests:
    """Turns a trace's objects into API objects, as its target wants them if that is known.

    It collects the classes that its pods name, and the variables that it could not fill in.
    """

    def __init__(self, target: Target | None) -> None:
        self.scheduler_name = target.scheduler_name if target else "default-scheduler"
        self.unset: set[str] = set()
        self._target = target
        self._classes: dict[str, Json] = {}
        self._overheads: dict[frozenset[tuple[str, str]], str] = {}
        self._namespaces: set[str] = set()
        self._serial = count(1)

    def of(self, value: object) -> Json:
        """The manifest of an object of any kind, with its status."""
        plain, carried = resources.taken_out(value, self._target.resources if self._target else ())
        if isinstance(plain, Pod):
            scheduler = FOREIGN_SCHEDULER if plain.scheduler == FOREIGN else self.scheduler_name
            body = _encoded(replace(plain, scheduler=scheduler))
            body["spec"] |= self._classes_for(plain.spec)
            if plain.spec.queue and (forms := self._forms()):
                body["metadata"]["namespace"] = self._namespace(forms, plain.spec.queue)
        else:
            body = _encoded(plain)
        metadata = body["metadata"]
        for part, entries in carried.items():
            metadata[part] = {**metadata.get(part, {}), **entries}
        return {**body, "metadata": present(**metadata)}

    def of_group(self, value: Gang | Queue, world: World) -> list[Json]:
        """The objects by which the target knows a gang or a queue, and its lists of all queues."""
        if not (forms := self._forms()):
            return [self.of(value)]
        namespace = self._namespace(forms, value.name if isinstance(value, Queue) else value.queue)
        own = [_within(namespace, each) for each in forms.objects(value, world, SameNames())]
        lists = forms.lists(world, SameNames()) if isinstance(value, Queue) else []
        return [*own, *(_within("default", each) for each in lists)]

    def created(self, value: object, world: World) -> list[Json]:
        """The manifest of a new object, after those of the companions that its target gives it."""
        body = self.of(value)
        if not (self._target and isinstance(value, Pod) and value.scheduler != FOREIGN):
            return [body]
        metadata = body["metadata"]
        values = self._values(
            self._target.model_dump(include={"pods": True, "queues": {"default"}}),
            pod=value.name,
            pod_id=f"{value.name}-{next(self._serial)}",
            pod_namespace=metadata["namespace"],
            priority_class=body["spec"].get("priorityClassName", ""),
            **({"queue": ""} if self._target.queues else {}),
        )
        wanted = pod_additions(self._target, metadata, values)
        added = {
            "labels": {**wanted["labels"], **metadata.get("labels", {})},
            "annotations": {**wanted["annotations"], **metadata.get("annotations", {})},
            "ownerReferences": [
                {**owner, "uid": _made_up_uid(owner), "controller": position == 0}
                for position, owner in enumerate(wanted["owners"])
            ],
        }
        metadata |= present(**added)
        forms = self._forms() if value.member else None
        for patch in forms.member(value, world, SameNames()) if forms else ():
            body = merged(body, patch)
        return [*(_within(metadata["namespace"], each) for each in wanted["companions"]), body]

    def fixtures(self) -> list[Json]:
        """What has to exist before the first step. Ask once every pod has been made."""
        namespaces = (*INITIAL.each(Namespace), *map(Namespace, sorted(self._namespaces)))
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        return [
            *map(self.of, namespaces),
            *(_within(each.name, account) for each in namespaces),
            *self._classes.values(),
        ]

    def target_objects(self) -> list[Json]:
        """The `objects` of the target file."""
        objects = self._target.objects if self._target else ()
        return [_within("default", variables.fill_all(it, self._values(it))) for it in objects]

    def _forms(self) -> Forms | None:
        if not (self._target and (self._target.gangs or self._target.queues)):
            return None
        tables = self._target.model_dump(include={"gangs", "queues"})
        provided = dict.fromkeys({**variables.GANG, **variables.MEMBER, **variables.QUEUE}, "")

        def priority_class(priority: int) -> str:
            return str(self._classes_for(PodSpec(priority=priority))["priorityClassName"])

        return Forms(self._target, self._values(tables, **provided), priority_class)

    def _namespace(self, forms: Forms, queue: str | None) -> str:
        self._namespaces |= {forms.namespace(queue)} - {"default"}
        return forms.namespace(queue)

    def _classes_for(self, spec: PodSpec) -> Json:
        fields = {}
        if spec.priority or not spec.may_preempt:
            name = Names("priority").priority_class(spec.priority, spec.may_preempt)
            fields["priorityClassName"] = name
            self._classes[name] = {
                "apiVersion": "scheduling.k8s.io/v1",
                "kind": "PriorityClass",
                "metadata": {"name": name},
                "value": spec.priority,
                "preemptionPolicy": "PreemptLowerPriority" if spec.may_preempt else "Never",
            }
        if spec.overhead:
            fresh = f"overhead-{len(self._overheads) + 1}"
            name = self._overheads.setdefault(frozenset(spec.overhead.items()), fresh)
            fields["runtimeClassName"] = name
            self._classes[name] = {
                "apiVersion": "node.k8s.io/v1",
                "kind": "RuntimeClass",
                "metadata": {"name": name},
                "handler": "none",
                "overhead": {"podFixed": dict(spec.overhead)},
            }
        return fields

    def _values(self, template: Mapping[str, object], **given: str) -> dict[str, str]:
        """The variables of a template. One that has no value here stays as it is written."""
        assert self._target
        declared = self._target.variables.items()
        values = {name: each.default for name, each in declared if each.default is not None}
        values |= {"scheduler_name": self.scheduler_name, "lane": "export", "namespace": "default"}
        values |= given | ({"version": self._target.version} if self._target.version else {})
        unset = set(variables.used(template)) - values.keys()
        self.unset |= unset
        return values | {name: f"${{{name}}}" for name in unset}


def as_yaml(documents: Iterable[Json]) -> str:
    """YAML in ASCII, in which every string reads as that string."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=1 << 20)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if _PLAIN.fullmatch(data) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _within(namespace: str, body: Json) -> Json:
    return {**body, "metadata": {"namespace": namespace, **body["metadata"]}}


def _made_up_uid(owner: Json) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{owner['kind']}/{owner['name']}"))


def _encoded(value: object) -> Json:
    if isinstance(value, Namespace):
        metadata = {"name": value.name, "labels": dict(value.labels)}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    kind = kind_of(value)
    body = {"apiVersion": kind.api_version, "kind": kind.kind, **kind.encode(value, SameNames())}
    if isinstance(value, Budget):
        # No controller is there to work this out.
        body["status"] = {
            "observedGeneration": 1,
            "disruptionsAllowed": value.allowed,
            "currentHealthy": value.allowed + 1,
            "desiredHealthy": 1,
            "expectedPods": value.allowed + 1,
            "disruptedPods": None,
        }
    return body
