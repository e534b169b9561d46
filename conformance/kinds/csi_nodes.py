"""What is particular to CSINodes: the kubelet makes them, and drivers come and go in them."""

from conformance.kinds.writer import Particulars, Writer
from reference_impl.objects import CsiNode, StorageClass, Volume
from strategies.steps import DeleteNode
from strategies.steps.volumes import SetAttachLimit


def _register_drivers(writer: Writer) -> None:
    """Each driver that an example uses is on every node, with no limit until a step sets one."""
    world = writer.world()
    drivers = {each.driver for each in world.others if isinstance(each, Volume | StorageClass)}
    for driver in sorted(filter(None, drivers)):
        for node in world.nodes:
            if driver not in (world.named(CsiNode, node.name) or CsiNode(node.name)).limits:
                writer.apply(SetAttachLimit(node.name, None, driver))


def _set(step: SetAttachLimit, writer: Writer) -> None:
    """The API lets no driver's entry change."""
    old = writer.world().named(CsiNode, step.node)
    if old and step.driver in old.limits:
        others = {driver: limit for driver, limit in old.limits.items() if driver != step.driver}
        spec = writer.encode(CsiNode(step.node, others))["spec"]
        writer.patch("csi-nodes", step.node, {"spec": spec})
    writer.apply(step)


def _delete_node(step: DeleteNode, writer: Writer) -> None:
    """A node owns its CSINode. A scheduler may count on a new one when the node comes back."""
    writer.apply(step)
    writer.remove("csi-nodes", step.node)


PARTICULARS = Particulars(
    "csi-nodes", {SetAttachLimit: _set, DeleteNode: _delete_node}, after_step=_register_drivers
)
