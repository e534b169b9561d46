"""The keys of a target file. The reference page is generated from these descriptions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from conformance.cluster.versions import is_before
from conformance.errors import unknown
from conformance.history import Ceiling
from conformance.invariants.catalogue import INVARIANTS
from conformance.targets import fields
from conformance.targets.fields import Filled, Seconds, Table, Text, Texts

FORMAT = 1
# Top-level keys that a file of format 1 may also use as the name of a file or a variable.
_COMMON_WORDS = (
    *("name", "version", "extends", "image", "rule", "resources", "apiserver"),
    *("gangs", "queues", "ceiling", "assume"),
)


def unknown_invariant(name: object) -> str | None:
    """What is wrong with an invariant's id, if anything."""
    ids = [invariant.id for invariant in INVARIANTS]
    return None if name in ids else unknown("invariant", str(name), ids)


def _stray(key: str) -> str:
    return f"{key!r} is a top-level key: move it above the first [table]"


class Section(Table):
    """A table below the top level, which is where TOML puts every key that follows its header."""

    @classmethod
    def _unknown_key(cls, key: str) -> str:
        if key in TargetFile.model_fields:
            return f"{_stray(key)}, or choose from {', '.join(sorted(cls.model_fields))}"
        return super()._unknown_key(key)


class Variable(Section):
    """A value that the user gives with `--set NAME=VALUE`."""

    help: str = Field(
        default="", description="What to give. It is shown when the value is missing."
    )
    default: Text | None = Field(default=None, description="The value without `--set`.")
    path: bool = Field(
        default=False, description="The value is a path, relative to where `schedcheck` is run."
    )


class Program(Section):
    """A process other than the subject's main one."""

    command: fields.Command = Field(description="The program and its arguments.")
    env: fields.Environment = Field(default={}, description="Added to the target's `env`.")


class File(Section):
    """A file that is written, with its variables filled in, before each start."""

    text: str | None = Field(default=None, description="Its text.")
    template: Filled | None = Field(
        default=None, description="The path of a file that holds its text."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.text is None) == (self.template is None):
            raise ValueError("give either text or template")
        return self


class Owner(Section):
    """An owner reference. It gets the UID of the companion or object of that kind and name."""

    apiVersion: Filled = Field(description="The owner's API version.")
    kind: Filled = Field(description="The owner's kind.")
    name: Filled = Field(description="The owner's name.")


class Pods(Section):
    """What each pod that is meant for the subject needs."""

    labels: dict[str, Text] = Field(default={}, description="Labels to add.")
    annotations: dict[str, Text] = Field(default={}, description="Annotations to add.")
    owners: tuple[Owner, ...] = Field(
        default=(), description="Owners; the first is the controller."
    )
    companions: tuple[fields.ApiObject, ...] = Field(
        default=(),
        description="Objects created before the pod, in its namespace, such as a PodGroup.",
    )
    running: bool = Field(
        default=False,
        description="The simulated kubelet reports each pod Running and Ready once it is bound, "
        "for a scheduler that preempts only running pods. Otherwise it waits for a step.",
    )


class GangForm(Section):
    """How the subject is told that a pod is a member. It is laid over `[pods]` and `[queues]`."""

    labels: dict[str, Text] = Field(default={}, description="Labels to add to each member.")
    annotations: dict[str, Text] = Field(default={}, description="Annotations to add to each.")
    spec: dict[str, JsonValue] = Field(default={}, description="Merged into each one's spec.")
    objects: tuple[fields.ApiObject, ...] = Field(
        default=(),
        description="Objects that describe it. The watch of the first that has just its name can "
        "be delayed, and the subject's writes to that one can be held.",
    )


class QueueForm(GangForm):
    """How the subject is told that a pod is in a queue. It is laid over `[pods]`."""

    default: Text = Field(default="", description="`${queue}` for a pod or gang that has none.")
    entry: Text = Field(
        default="", description="One queue's part of a list of all: see `${queue_entries}`."
    )
    namespaces: bool = Field(
        default=False,
        description="Each queue has a namespace of its own, for its pods, gangs and objects.",
    )


class Timing(Section):
    """How long to wait. Waits end on the event that they wait for; only a failure pays in full."""

    deadline: Seconds = Field(
        default=5.0, gt=0, description="Until a pod that fits counts as stuck."
    )
    barrier: Seconds = Field(
        default=10.0, gt=0, description="Until a silent subject counts as hung."
    )
    quiet: Seconds = Field(
        default=0.3,
        description="The silence that stands for a barrier without `reports-unschedulable`.",
    )
    digest: Seconds = Field(default=0.01, description="For the subject to take in a watch event.")
    slack: Seconds = Field(default=0.25, description="For a decision to arrive as an API call.")
    reclaim: Seconds = Field(
        default=0.0, description="In place of `deadline`, if longer, for a pod that has to reclaim."
    )
    start: Seconds = Field(default=30.0, gt=0, description="For the subject to start.")
    multiplier: float = Field(
        default=1.0, gt=0, le=1000, description="Multiplies all of the above, for a slow machine."
    )

    def multiplied(self) -> Self:
        waits = {name: value * self.multiplier for name, value in self if name != "multiplier"}
        return self.model_copy(update=waits)


class Events(Section):
    """What the reasons of the subject's Events about pods stand for."""

    evicted: Texts = Field(default=(), description="Reasons that say that the pod was evicted.")
    eviction_failed: Texts = Field(
        default=(), description="Reasons that say that its eviction failed."
    )

    def means(self, reason: str) -> Literal["evicted", "eviction-failed"] | None:
        if reason in self.evicted:
            return "evicted"
        return "eviction-failed" if reason in self.eviction_failed else None


class Waiver(Section):
    """A finding that is reported but does not fail the run."""

    invariant: Filled = Field(description="The invariant's id, or a list of ids.")
    cause: Filled = Field(description="The finding's cause, or its first parts up to a `/`.")
    reason: Filled = Field(description="Why it is accepted.")
    link: fields.Line | None = Field(default=None, description="Where it is tracked.")
    expires: fields.Day | None = Field(default=None, description="The last day on which it holds.")


class KnownIssue(Section):
    """A bug of the subject's that is reported but does not fail the run, unless it is `--strict`.

    It excuses a failure that contains the signature of its trace, and that goes away when the
    signature's trigger is taken out.
    """

    trace: Filled | None = Field(
        default=None, description="The path of a trace that shows it, from this file."
    )
    invariant: Filled | None = Field(
        default=None,
        description="The id of an invariant that it can break, or a list of ids. By default the "
        "trace's.",
    )
    cause: Filled | None = Field(
        default=None, description="In place of `trace`: a cause, as in a waiver."
    )
    reason: Filled = Field(description="What the bug is.")
    link: fields.Line | None = Field(default=None, description="Where it is tracked.")
    since: fields.Release | None = Field(default=None, description="The first release that has it.")
    fixed_in: fields.Release | None = Field(
        default=None, description="The first release without it."
    )
    expires: fields.Day | None = Field(default=None, description="The last day on which it holds.")

    @model_validator(mode="after")
    def _trace_or_cause(self) -> Self:
        if not (self.trace or (self.invariant and self.cause)):
            raise ValueError("trace is missing: name a finding's trace.json")
        if self.since and self.fixed_in and is_before(self.fixed_in, self.since):
            raise ValueError(f"fixed_in {self.fixed_in} is before since {self.since}: swap them")
        return self


class ApiServer(Section):
    """How to start the apiserver."""

    version: fields.ServerVersion | None = Field(
        default=None, description="Its release. By default it follows the subject's."
    )
    feature_gates: dict[fields.GateName, bool] = Field(
        default={}, description="Feature gates to set."
    )
    runtime_config: fields.ApiVersions = Field(default=(), description="API versions to turn on.")


class Place(Section):
    """Where an object says how much of a resource it asks for or offers. Give one of the keys."""

    annotation: fields.AnnotationKey | None = Field(
        default=None, description="The key of an annotation."
    )
    label: fields.LabelKey | None = Field(default=None, description="The key of a label.")
    capacity: fields.Capacity | None = Field(
        default=None, description="For nodes: what every node offers, from 1 to 1,000,000,000."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        given = [key for key, value in self if value is not None]
        if not given:
            raise ValueError('it is empty: write it like { annotation = "example.com/share" }')
        if len(given) > 1:
            raise ValueError(f"it has {' and '.join(given)}: keep one")
        return self


class Resource(Section):
    """A countable thing of your own, in whole numbers."""

    name: fields.ResourceName = Field(description="Its name in traces and reports.")
    pod: Place = Field(description="Where a pod asks for it.")
    node: Place = Field(description="Where a node offers it.")

    @model_validator(mode="before")
    @classmethod
    def _both_sides(cls, data: object) -> object:
        if isinstance(data, dict) and data.keys() <= cls.model_fields.keys():
            for side in {"pod", "node"} - data.keys() if data.keys() & {"pod", "node"} else ():
                example = f'{side} = {{ annotation = "example.com/share" }}'
                raise ValueError(f"{side} is missing: a resource has two sides, so add {example}")
        return data

    @field_validator("pod")
    @classmethod
    def _asks(cls, place: Place) -> Place:
        if place.capacity:
            raise ValueError("capacity is for nodes: give the annotation or label that a pod has")
        return place

    @property
    def key(self) -> str:
        """Its name among a pod's requests. Any other target takes that for an extended resource."""
        return f"schedcheck.dev/{self.name}"


FileOrText = Annotated[
    File, BeforeValidator(lambda value: {"text": value} if isinstance(value, str) else value)
]


class TargetFile(Table):
    """How to run one subject, and what it promises.

    The file may have 1 MiB, 50,000 keys and values, and 128 levels. A dotted key may have 32 parts
    and a number 30 digits. A name may have 256 characters, a path or a reason 10,000, and an
    argument or a variable 100,000. Templates, and all that variables fill in, may each come to
    8 MiB.
    """

    format: Literal[1] = Field(default=1, description="The version of the file format.")
    name: Annotated[fields.Name, fields.NOT_EMPTY] = Field(
        description="The subject's name in reports."
    )
    extends: Filled | None = Field(
        default=None,
        description="The target to start from: `NAME[@VERSION]` of a built-in one, or the path of "
        "a file, in a chain of up to 16. Own keys win, tables merge by key, and lists are "
        "replaced. `waivers` and `known_issues` add up, unless they are set to `[]`.",
    )
    version: fields.Name | None = Field(
        default=None, description="The subject's release, shown in reports."
    )
    kind: Literal["scheduler", "evictor"] = Field(
        default="scheduler",
        description="A `scheduler` keeps running. An `evictor` evicts pods once and exits.",
    )
    command: fields.Command | None = Field(
        default=None,
        description="The program and its arguments, as a list or one string. No shell reads it. "
        "It runs in the folder of the file that gives it.",
    )
    scheduler_name: fields.DnsName = Field(
        default="default-scheduler", description="The `spec.schedulerName` of the subject's pods."
    )
    features: fields.Declared = Field(
        default=frozenset(), description="What it promises beyond the core."
    )
    features_since: fields.Releases = Field(
        default={},
        description="For any of `features`, the first `version` that has it, as in "
        '`{ in-place-resize = "1.33" }`. An earlier version is tested without it.',
    )
    package: fields.DnsName | None = Field(
        default=None, description="A conda-forge package to fetch at `version`; see `${package}`."
    )
    image: fields.Image | None = Field(
        default=None, description="A container image to run `command` in. It may use variables."
    )
    rule: Filled | None = Field(
        default=None, description="The path of a Python file that gives one constraint of your own."
    )
    resources: tuple[Resource, ...] = Field(default=(), description="Resources of your own.")
    apiserver: ApiServer = Field(default=ApiServer(), description="How to start the apiserver.")
    env: fields.Environment = Field(default={}, description="Environment variables to set.")
    inherit_env: Texts = Field(default=(), description="Names of environment variables to pass on.")
    files: dict[fields.FileName, FileOrText] = Field(
        default={}, description="Files to write into `${folder}`, by name: the text, or a table."
    )
    manifests: Texts = Field(
        default=(),
        description="YAML or JSON files, or folders of them, to apply once: CRDs, RBAC, or the "
        "output of `helm template`. Workloads, services and webhooks in them are left out. "
        "Together they may have 32 MiB and 500,000 values, with YAML aliases expanded.",
    )
    objects: tuple[fields.ApiObject, ...] = Field(
        default=(),
        description="Objects to create after the manifests, with their `status` if they have one. "
        "One that a manifest has created is patched.",
    )
    scoped: tuple[fields.Plural, ...] = Field(
        default=(), description="Further resources of which each lane's subject sees only its own."
    )
    own_apiserver: bool = Field(
        default=False, description="Give each lane an apiserver, where scoping is not enough."
    )
    service_account: fields.Account | None = Field(
        default=None,
        description="`NAMESPACE/NAME`: make the subject's calls with only its permissions.",
    )
    isolate_network: bool = Field(
        default=False,
        description="Run in a network namespace from which only the proxy can be reached, for a "
        "subject whose ports cannot be closed or moved. Linux only.",
    )
    side_processes: tuple[Program, ...] = Field(
        default=(),
        description="Processes that start before the subject's main one, and end with it.",
    )
    adapter: Program | None = Field(
        default=None, description="The adapter for the component level."
    )
    variables: dict[str, Variable] = Field(default={}, description="Help and defaults for `--set`.")
    pods: Pods = Field(default=Pods(), description="What each of the subject's pods needs.")
    gangs: GangForm | None = Field(default=None, description="For the feature `gangs`.")
    queues: QueueForm | None = Field(default=None, description="For the feature `queues`.")
    ceiling: Ceiling | None = Field(
        default=None,
        description="A limit on the whole cluster, for which a pod that fits may wait. "
        "`allocatable`: all pods stay within the sum of the nodes. `shares`: the pods of all "
        "queues stay within the sum of the shares.",
    )
    assume: fields.Plural | None = Field(
        default=None,
        description="The resource of which the scheduler creates one object, named as a pod, for "
        "a side process to bind that pod. A bind is judged by what was known then.",
    )
    timing: Timing = Field(
        default=Timing(),
        description="Waits of up to a day, as seconds or like `250ms` and `1m30s`.",
    )
    events: Events = Field(default=Events(), description="Which Events report evictions.")
    waivers: tuple[Waiver, ...] = Field(default=(), description="Findings that you accept.")
    known_issues: tuple[KnownIssue, ...] = Field(
        default=(),
        description="Bugs that are known. `--strict` ignores them. Built-in targets use these.",
    )

    @model_validator(mode="before")
    @classmethod
    def _known_format(cls, data: object) -> object:
        written = data.get("format", FORMAT) if isinstance(data, dict) else FORMAT
        if isinstance(written, int) and written > FORMAT:
            raise ValueError(f"format {written} is newer than {FORMAT}: upgrade schedcheck")
        return data

    @field_validator("env", "files", mode="before")
    @classmethod
    def _no_stray_keys(cls, table: object) -> object:
        """These take any key, so one that was meant for the top level would go unnoticed."""
        for key in table if isinstance(table, dict) else ():
            if key in cls.model_fields and key not in _COMMON_WORDS:
                raise ValueError(_stray(key))
        return table

    @field_validator("resources")
    @classmethod
    def _described_once(cls, resources: tuple[Resource, ...]) -> tuple[Resource, ...]:
        names: set[str] = set()
        owners: dict[tuple[str, Place], str] = {}
        for each in resources:
            if each.name in names:
                raise ValueError(f"{each.name!r} is described twice: keep one")
            names.add(each.name)
            for side, place in (("pod", each.pod), ("node", each.node)):
                owner = owners.setdefault((side, place), each.name)
                if owner != each.name and not place.capacity:
                    raise ValueError(
                        f"{owner!r} and {each.name!r} have the same {side} key, "
                        f"{place.annotation or place.label}: give each its own"
                    )
        return resources

    @model_validator(mode="after")
    def _amounts_are_free(self) -> Self:
        for each in self.resources:
            if each.pod.annotation in self.pods.annotations or each.pod.label in self.pods.labels:
                raise ValueError(
                    f"pods: it sets {each.pod.annotation or each.pod.label}, which holds the "
                    f"amount of the resource {each.name!r}: remove it from [pods]"
                )
        return self

    @field_validator("waivers", "known_issues", mode="wrap")
    @classmethod
    def _one_invariant_each(cls, written: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """An entry with a list of invariants stands for one entry for each."""
        if not isinstance(written, list):
            return validate(written)
        lists = [_listed_invariants(entry) for entry in written]
        # Entries are split after validation, so that a mistake has the number that the user sees.
        singles = [
            {**entry, "invariant": ids[0]} if ids else entry
            for entry, ids in zip(written, lists, strict=True)
        ]
        entries = tuple(
            entry.model_copy(update={"invariant": id})
            for entry, ids in zip(validate(singles), lists, strict=True)
            for id in ids or [entry.invariant]
        )
        for entry in entries:
            if entry.invariant is not None and (mistake := unknown_invariant(entry.invariant)):
                raise ValueError(mistake)
        return entries

    def incompleteness(self) -> str | None:
        """What keeps it from being run. A file that is only extended may be incomplete."""
        if not (self.command or self.adapter):
            return (
                'command is missing: add command = ["./scheduler", "--kubeconfig", "${kubeconfig}"]'
            )
        if self.package and not self.version:
            return "package needs a version: add the release to fetch"
        if self.image and not self.command:
            return "image: it needs a command: add the program to run in the image"
        if self.image and self.isolate_network:
            return "image: a container has its own network: set isolate_network = false"
        for feature in sorted(self.features):
            if feature.base and feature.base not in self.features:
                return f"features: {feature} adds to {feature.base}: declare that too"
        if {"pending-resizes"} <= self.features and "in-place-resize" not in self.features:
            return "features: pending-resizes adds to in-place-resize: declare that too"
        if "failover" in self.features and (self.image or self.side_processes):
            return "features: failover cannot have an image or side processes: remove it"
        for name, table in (("gangs", self.gangs), ("queues", self.queues)):
            told = table and (table.labels or table.annotations or table.spec or table.objects)
            if name in self.features and not told:
                example = f'annotations = {{ "example.com/{name[:-1]}" = "${{{name[:-1]}}}" }}'
                return f"features: {name} needs a [{name}] table: add one, such as {example}"
        return None


def _listed_invariants(entry: object) -> list[object]:
    ids = entry.get("invariant") if isinstance(entry, dict) else None
    return ids if isinstance(ids, list) else []


class Target(TargetFile):
    """A target file with all that it extends, and where it came from.

    `load_target` makes it ready to run: it reads the templates, multiplies the waits and fills in
    `values`, the variables that are the same in every lane. `spec` and `settings` load it again
    from any folder.
    """

    spec: str
    settings: Mapping[str, str] = {}
    values: Mapping[str, str] = {}
    # The folder of its own file, and the folder in which its programs run.
    here: Path = Path()
    home: Path = Path()
    flaw: str | None = None
    # The version that `${package}`, `features_since` and known issues refer to: `version`, or that
    # of the target that it extends.
    release: str | None = None
    # The built-in target that it is or extends, as `NAME[@VERSION]`, and that target's version.
    upstream: str | None = None
    upstream_version: str | None = None
    # Whether its `features` are a built-in target's, and no file of the user's lists them.
    features_built_in: bool = False
    # The target to take as the baseline if the user names none.
    default_baseline: str | None = None

    @property
    def label(self) -> str:
        name = f"{self.name}+{self.flaw}" if self.flaw else self.name
        return f"{name} {self.version}" if self.version else name
