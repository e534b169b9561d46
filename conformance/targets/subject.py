"""A target as it runs in one lane: its processes, and the objects that its pods need."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from conformance.errors import HarnessError, SubjectError
from conformance.history.entry import MAIN_PROCESS, STANDBY
from conformance.processes import Process
from conformance.targets.installation import install, is_shared
from conformance.targets.inventory import Inventory
from conformance.targets.launch import Launch, launch, programs
from conformance.targets.logs import Logs
from conformance.targets.model import Target
from conformance.targets.network import Network
from conformance.targets.variables import fill, fill_all
from reference_impl.objects import Json
from reference_impl.objects.pod_json import GANG, QUEUE
from reference_impl.scheduler.client import Client

if TYPE_CHECKING:
    from conformance.targets.container import RunningContainer
    from conformance.targets.image import ImageRunner

# A Go program writes its coverage there as it exits, and so must not simply be killed.
_GO_COVERAGE, _EXIT_SECONDS = "GOCOVERDIR", 3.0


@dataclass(frozen=True)
class Site:
    """What a lane offers its subject. `kubeconfig` points at the proxy; `client` bypasses it."""

    lane: str
    labels: Mapping[str, str]
    namespaces: Mapping[str, str]
    folder: Path
    kubeconfig: Path
    proxy_port: int
    client: Client
    # Gives the kubeconfig of a process of this name that is about to start.
    admit: Callable[[str], Path] | None = None


class Subject:
    """A target's processes and objects in one lane.

    `prepare` once, then `start` and `stop` as often as needed, then `close`. Its `objects` last as
    long as the lane, and its `companions` as long as an example.
    """

    def __init__(self, target: Target, site: Site) -> None:
        self.target = target
        self._site = site
        self._folder = site.folder / "subject"
        self._lane = {
            "kubeconfig": str(site.kubeconfig),
            "lane": site.lane,
            "namespace": site.namespaces["default"],
        }
        self.values = {**target.values, **self._lane, "folder": str(self._folder)}
        self.objects = Inventory(site.client, site.labels)
        self.companions = Inventory(site.client, site.labels)
        self._uids: dict[tuple[str, str], str] = {}
        self._serial = count(1)
        self._network: Network | None = None
        self._image: ImageRunner | None = None
        self._processes: list[Process | RunningContainer] = []
        self._standby: Process | RunningContainer | None = None
        self._logs = Logs(site.folder)

    def prepare(self) -> None:
        """Create the target's objects. Shared ones stay, since other lanes may be using them."""
        install(Inventory(self._site.client, self._site.labels), self.target)
        for each in self.target.objects:
            if not is_shared(self.target, each):
                stored = self.objects.add(fill_all(each, self.values), self._lane["namespace"])
                self._uids[_identity(stored)] = stored["metadata"]["uid"]
        if self.target.isolate_network and not self._network:
            self._network = Network(self._site.proxy_port, self._site.folder)
        if self.target.image and not self._image:
            # testcontainers is slow to import, and most targets do without it.
            from conformance.targets.image import ImageRunner

            site = self._site
            self._image = ImageRunner(self.target, site.proxy_port, site.folder, self._folder)

    def start(self, variables: Mapping[str, str] = {}) -> None:
        """Start fresh processes. `variables` are an evictor's limits, or ask for an election."""
        self.stop()
        self._processes = []
        self._logs.restart()
        for how in self._launches(variables):
            self._processes.append(self._run(how, self._logs.add(Path(how.argv[0]).name)))

    def start_standby(self) -> None:
        """Start a second instance of the main process, with files and a token of its own."""
        assert self._site.admit
        lane = {**self._lane, "kubeconfig": str(self._site.admit(STANDBY)), "with_standby": "true"}
        how = launch(self.target, programs(self.target)[-1], self._site.folder / STANDBY, lane)
        self._standby = self._run(how, self._logs.add(STANDBY))

    @property
    def standby_runs(self) -> bool:
        return self._standby is not None and self._standby.exit_code() is None

    def promote(self, kill: bool) -> None:
        """The standby and the main process swap places."""
        assert self._standby
        self._standby, self._processes[-1] = self._processes[-1], self._standby
        if kill:
            self._standby.stop()

    def stop(self) -> None:
        counts = _GO_COVERAGE in (*self.target.env, *self.target.inherit_env)
        for process in filter(None, (self._standby, *reversed(self._processes))):
            if counts and isinstance(process, Process):
                process.stop(_EXIT_SECONDS)
            process.stop()
        self._standby = None

    def exit_code(self) -> int | None:
        """The main process's exit code, or that of a side process that has failed."""
        *sides, main = [process.exit_code() for process in self._processes] or [None]
        return main if main is not None else next((code for code in sides if code), None)

    def mark_log(self) -> None:
        """Note that an example begins."""
        self._logs.mark()

    def log(self) -> str:
        """What each process has logged since the mark, or without one since the last start."""
        return self._logs.since_mark()

    def log_tail(self, lines: int = 30) -> str:
        """The last lines of each current process."""
        return self._logs.tail(lines)

    def headers(self) -> Mapping[str, str] | None:
        """Headers to add to the subject's calls, so that they are its ServiceAccount's."""
        if not self.target.service_account:
            return None
        account = self.target.service_account.replace("/", ":")
        return {"Impersonate-User": f"system:serviceaccount:{account}"}

    def decorate_pod(self, pod: Json) -> Json:
        """The pod with what the target adds to its own pods, whose companions now exist."""
        target, metadata = self.target, pod["metadata"]
        scheduler = pod["spec"].get("schedulerName", "default-scheduler")
        if target.kind == "scheduler" and scheduler != target.scheduler_name:
            return pod
        namespace = metadata.get("namespace", self._lane["namespace"])
        values = {
            **self.values,
            "pod": metadata["name"],
            "pod_id": f"{self._site.lane}-{next(self._serial)}",
            "pod_namespace": namespace,
            "priority_class": pod["spec"].get("priorityClassName", ""),
        }
        wanted = pod_additions(target, metadata, values)
        uids = dict(self._uids)
        for companion in wanted["companions"]:
            stored = self.companions.add(companion, namespace, replace=True)
            uids[_identity(stored)] = stored["metadata"]["uid"]
        owners = [
            {
                **owner,
                "uid": uids.get((owner["kind"], owner["name"])) or _made_up_uid(owner),
                "controller": position == 0,
            }
            for position, owner in enumerate(wanted["owners"])
        ]
        added = {
            "labels": {**wanted["labels"], **metadata.get("labels", {})},
            "annotations": {**wanted["annotations"], **metadata.get("annotations", {})},
            "ownerReferences": owners,
        }
        return {**pod, "metadata": {**metadata, **{k: v for k, v in added.items() if v}}}

    def clear(self) -> None:
        """Remove the companions of an example's pods."""
        self.companions.clear()

    def close(self) -> None:
        with suppress(HarnessError):
            self.stop()
        if self._network:
            self._network.close()
        if self._image:
            self._image.close()
        self._network = self._image = None
        with suppress(HarnessError):
            self.clear()
            self.objects.clear()

    def _launches(self, variables: Mapping[str, str]) -> list[Launch]:
        """All of them at once, so that no process reads a file while it is being written."""
        if not self.target.command:
            return []
        *sides, main = programs(self.target)
        named = {f"side-{number}": side for number, side in enumerate(sides, 1)} | {
            MAIN_PROCESS: main
        }
        admit = self._site.admit or (lambda _: self._site.kubeconfig)
        kubeconfigs = {name: admit(name) for name in named}
        lane = {**self._lane, "kubeconfig": str(kubeconfigs[MAIN_PROCESS]), "with_standby": "false"}
        lane |= variables
        return [
            launch(self.target, program, self._folder, lane, kubeconfigs[name])
            for name, program in named.items()
        ]

    def _run(self, how: Launch, log: Path) -> "Process | RunningContainer":
        if self.target.image:
            assert self._image, "prepare() comes before start()"
            return self._image.start(how, log)
        argv = self._isolated(how.argv) if self.target.isolate_network else how.argv
        try:
            return Process(argv, log=log, env=how.env, cwd=how.cwd)
        except OSError as error:
            raise SubjectError(f"{how.argv[0]} cannot be started: {error.strerror}") from error

    def _isolated(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        assert self._network, "prepare() comes before start()"
        return self._network.inside(argv)


def pod_additions(target: Target, metadata: Json, values: Mapping[str, str]) -> Json:
    """`[pods]`, filled in for one pod. A gang's objects take the place of companions like them."""
    told = metadata.get("annotations", {})
    if target.queues:
        values = {**values, "queue": told.get(QUEUE) or fill(target.queues.default, values)}
    wanted: Json = fill_all(target.pods.model_dump(), values)
    if target.gangs and GANG in told:
        kinds = [each["kind"] for each in target.gangs.objects]
        wanted["companions"] = [each for each in wanted["companions"] if each["kind"] not in kinds]
    return wanted


def _identity(stored: Json) -> tuple[str, str]:
    return stored["kind"], stored["metadata"]["name"]


def _made_up_uid(owner: Json) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{owner['kind']}/{owner['name']}"))
