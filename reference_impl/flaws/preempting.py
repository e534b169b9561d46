"""Flaws in choosing victims, marking them, and holding their room."""

import json

from reference_impl.decode import Json
from reference_impl.flaws.flaw import BOTH, Flaw, Parts
from reference_impl.objects import Pod
from reference_impl.writes import Writes


class PatchesVictimWithPreemptor(Writes):
    def victim_status(self, victim: Pod, preemptor: Pod) -> Json:
        copied = {field: json.loads(value) for field, value in preemptor.other_status.items()}
        return {**copied, "phase": preemptor.phase, **super().victim_status(victim, preemptor)}


FLAWS = (
    Flaw(
        "patches-victim-with-preemptor",
        "kubernetes#126644",
        "The patch that marks a victim is built from the preemptor's status.",
        BOTH,
        ("writes-are-valid", "victim-status-intact"),
        Parts(writes=PatchesVictimWithPreemptor),
    ),
)
