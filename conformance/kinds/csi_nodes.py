"""What is particular to CSINodes: a limit changes only as its driver leaves and registers again."""

from dataclasses import replace

from conformance.kinds.writer import Particulars, Writer
from strategies.steps.volumes import SetAttachLimit


def _set(step: SetAttachLimit, writer: Writer) -> None:
    writer.apply(replace(step, limit=None))
    writer.apply(step)


PARTICULARS = Particulars("csi-nodes", {SetAttachLimit: _set})
