"""The objects that a target needs once in a cluster, whatever the number of lanes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from conformance.errors import HarnessError, InputError
from conformance.names import ALL_LANES, SEEN_BY_LABEL
from conformance.targets.inventory import Inventory
from conformance.targets.manifests import read_manifests
from conformance.targets.model import Target
from conformance.targets.variables import fill_all, used
from reference_impl.objects import Json
from reference_impl.scheduler.client import Client

# A new CRD is served within two seconds on an idle machine, and much later on a busy one.
_SERVED_WITHIN = 60.0


@contextmanager
def installed(client: Client, target: Target, labels: Mapping[str, str] = {}) -> Iterator[None]:
    """For the owner of a cluster: install the target, and afterwards remove what that created."""
    inventory = Inventory(client, labels)
    try:
        install(inventory, target)
        yield
    finally:
        with suppress(HarnessError):
            inventory.clear()


def install(inventory: Inventory, target: Target) -> None:
    """Create what is missing of the manifests and the shared objects."""
    namespace = target.service_account.split("/")[0] if target.service_account else "default"
    for each in read_manifests(target):
        inventory.add(_for_all(each), namespace)
        if each["kind"] == "CustomResourceDefinition":
            _await_kind(inventory, each["spec"])
    for each in target.objects:
        if not is_shared(target, each):
            continue
        wanted = fill_all(each, target.values)
        if inventory.resource(wanted["apiVersion"], wanted["kind"]).name in target.scoped:
            raise InputError(
                f"{target.spec}: objects: no lane would see the {wanted['kind']} "
                f"{wanted['metadata']['name']}, whose kind is scoped: put ${{lane}} in its name"
            )
        inventory.add(_for_all(wanted), namespace)


def _for_all(wanted: Json) -> Json:
    labels = {**(wanted["metadata"].get("labels") or {}), SEEN_BY_LABEL: ALL_LANES}
    return {**wanted, "metadata": {**wanted["metadata"], "labels": labels}}


def is_shared(target: Target, wanted: Json) -> bool:
    """An object belongs to a lane if it uses one of the lane's variables."""
    return target.values.keys() >= set(used(wanted))


def _await_kind(inventory: Inventory, definition: Json) -> None:
    for version in definition["versions"]:
        if version.get("served"):
            api_version = f"{definition['group']}/{version['name']}"
            inventory.resource(api_version, definition["names"]["kind"], _SERVED_WITHIN)
