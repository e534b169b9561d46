"""What is particular to writing nodes."""

from conformance.kinds.writer import Particulars, Writer
from reference_impl.objects.node import encode_taints
from strategies.steps import AddNode, UpdateNode


def _add(step: AddNode, writer: Writer) -> None:
    stored = writer.add(writer.encode(step.made()))
    if len(stored["spec"].get("taints", ())) > len(step.taints):
        # Admission has marked it not ready, and no controller will lift that.
        writer.patch("nodes", step.node, {"spec": {"taints": encode_taints(step.taints)}})


def _update(step: UpdateNode, writer: Writer) -> None:
    if step.labels or step.allocatable or step.taints is not None or step.cordoned is not None:
        writer.apply(step)
    else:
        writer.touch("nodes", step.node)


PARTICULARS = Particulars("nodes", {AddNode: _add, UpdateNode: _update})
