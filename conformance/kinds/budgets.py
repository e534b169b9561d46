"""What is particular to writing budgets: no controller is there to work their status out."""

from conformance.kinds.writer import Particulars, Writer
from reference_impl.objects import Budget
from strategies.steps import SetBudget

_JSON_PATCH = "application/json-patch+json"


def _set(step: SetBudget, writer: Writer) -> None:
    stored = writer.raw("budgets", step.budget)
    body = writer.encode(Budget(step.budget, step.selector))
    if stored is None:
        stored = writer.add(body)
    elif stored["spec"].get("selector") != body["spec"]["selector"]:
        change = [{"op": "replace", "path": "/spec", "value": body["spec"]}]
        stored = writer.call(
            "PATCH", "budgets", step.budget, change, tolerate=(), patch=_JSON_PATCH
        ).body
    status = {
        "observedGeneration": stored["metadata"]["generation"],
        "disruptionsAllowed": step.allowed,
        "currentHealthy": step.allowed + 1,
        "desiredHealthy": 1,
        "expectedPods": step.allowed + 1,
        # A controller drops a pod from these once it has seen its eviction.
        "disruptedPods": None,
    }
    writer.patch("budgets", step.budget, {"status": status}, "/status")


PARTICULARS = Particulars("budgets", {SetBudget: _set})
