"""Dynamic resource allocation: the devices that drivers offer, and the claims on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from reference_impl.objects.pod import NodeTerm
from reference_impl.objects.values import Quantities, Uid

GPU_DRIVER = "gpu.example.com"
# A namespace needs this label, with the value "true", for its claims to ask for admin access.
ADMIN_LABEL = "resource.kubernetes.io/admin-access"
# A device's driver, pool and name.
DeviceId = tuple[str, str, str]


@dataclass(frozen=True)
class Device:
    """A device. The name of an attribute or a capacity without a domain is in its driver's.

    `versions` are the attributes whose values are semantic versions.
    """

    name: str
    attributes: Mapping[str, bool | int | str] = field(default_factory=dict)
    capacity: Quantities = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DeviceClass:
    """The devices for which all of these CEL expressions are true."""

    name: str
    selectors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slice:
    """One of the `parts` of a pool, as of one `generation`.

    Its devices are on `node`, or else reachable from the `nodes` that match, or else from all.
    """

    name: str
    devices: tuple[Device, ...]
    pool: str
    node: str | None = None
    nodes: NodeTerm | None = None
    driver: str = GPU_DRIVER
    generation: int = 1
    parts: int = 1
    uid: Uid = ""


@dataclass(frozen=True)
class DeviceOption:
    """So many devices of a class that also match `selectors`. A `count` of null asks for all."""

    device_class: str
    count: int | None = 1
    selectors: tuple[str, ...] = ()


@dataclass(frozen=True)
class DeviceRequest:
    """A request that the first available of its `options` meets.

    One for `admin` access may have devices that are in use, and takes none away from others.
    """

    options: tuple[DeviceOption, ...]
    admin: bool = False


@dataclass(frozen=True)
class SameAttribute:
    """The devices of the `requests` with these indexes, or of all, agree in an attribute."""

    attribute: str
    requests: tuple[int, ...] = ()


@dataclass(frozen=True)
class AllocatedDevice:
    """A device that is given for the `option` of a `request`, both by index."""

    device: str
    pool: str
    driver: str = GPU_DRIVER
    request: int = 0
    option: int = 0

    @property
    def id(self) -> DeviceId:
        return self.driver, self.pool, self.device


@dataclass(frozen=True)
class Allocation:
    """The devices of a claim, which pods can use on the `nodes` that match, or else on all."""

    devices: tuple[AllocatedDevice, ...]
    nodes: tuple[NodeTerm, ...] = ()


@dataclass(frozen=True)
class Claim:
    """One version of a ResourceClaim. `consumers` has the name of each pod by its UID.

    It is `protected` while it has the scheduler's finalizer. One that was made from a template has
    its pod among its `owners`.
    """

    name: str
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[SameAttribute, ...] = ()
    allocation: Allocation | None = None
    consumers: Mapping[Uid, str] = field(default_factory=dict)
    terminating: bool = False
    protected: bool = False
    namespace: str = "default"
    uid: Uid = ""
    owners: Mapping[Uid, str] = field(default_factory=dict)

    @property
    def held(self) -> set[DeviceId]:
        """The devices that no other claim can have, but for admin access."""
        shared = {at for at, each in enumerate(self.requests) if each.admin}
        given = self.allocation.devices if self.allocation else ()
        return {each.id for each in given if each.request not in shared}
