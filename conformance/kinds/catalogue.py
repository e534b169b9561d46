"""The kinds that have anything particular. A kind that is not here needs no code in the harness."""

from conformance.kinds import budgets, claims, csi_nodes, nodes, pods
from conformance.kinds.writer import Particulars
from reference_impl.objects.kinds import Kind

PARTICULARS = (
    pods.PARTICULARS,
    nodes.PARTICULARS,
    budgets.PARTICULARS,
    claims.PARTICULARS,
    csi_nodes.PARTICULARS,
)
STEPS = {step: perform for each in PARTICULARS for step, perform in each.steps.items()}
CONDITIONS = {step: holds for each in PARTICULARS for step, holds in each.conditions.items()}
_BY_KIND = {each.kind: each for each in PARTICULARS}


def particulars(kind: Kind) -> Particulars:
    return _BY_KIND.get(kind.name) or Particulars(kind.name)
