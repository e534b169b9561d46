"""What is particular to claims on devices: their finalizer, and the stand-in for their controller.

The stand-in acts only when a step says so. It makes the controller's writes in the controller's
order, and as that does, it gives way if the scheduler has written first.
"""

from conformance.kinds.writer import LOST_RACE, Particulars, Writer
from reference_impl.objects import Claim, Json
from strategies.steps.devices import DeleteClaim, SyncClaim


def _delete(step: DeleteClaim, writer: Writer) -> None:
    def leaving() -> bool:
        claim = writer.world().named(Claim, step.claim)
        return claim is None or claim.terminating

    if step.force:
        writer.remove("claims", step.claim)
    else:
        writer.call("DELETE", "claims", step.claim)
        writer.until(leaving)


def _sync(step: SyncClaim, writer: Writer) -> None:
    # The version is read first, so that it is no newer than what the step is worked out from.
    raw, after = writer.raw("claims", step.claim), step.applied(writer.world())
    if not (raw and after):
        return
    new = after.named(Claim, step.claim) or Claim(step.claim)
    reserved = raw.get("status", {}).get("reservedFor", ())
    status: Json = {"reservedFor": [each for each in reserved if each["uid"] in new.consumers]}
    status |= {} if new.allocation else {"allocation": None}
    body = {"metadata": {"resourceVersion": raw["metadata"]["resourceVersion"]}, "status": status}
    reply = writer.patch("claims", step.claim, body, "/status", tolerate=LOST_RACE)
    if reply.ok and not new.protected:
        lifted = {"resourceVersion": reply.body["metadata"]["resourceVersion"], "finalizers": None}
        gone = "deletionTimestamp" in reply.body["metadata"]
        if writer.patch("claims", step.claim, {"metadata": lifted}, tolerate=LOST_RACE).ok and gone:
            writer.until(lambda: writer.raw("claims", step.claim) is None)


PARTICULARS = Particulars("claims", {DeleteClaim: _delete, SyncClaim: _sync})
