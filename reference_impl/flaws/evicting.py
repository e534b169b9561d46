"""Flaws in removing pods and in telling of it."""

import re

from reference_impl.eviction import Announce, BackgroundEvictor, Cancel, Effect
from reference_impl.flaws.flaw import BOTH, COMPONENT, Flaw, Parts
from reference_impl.objects import Json, Pod, Uid
from reference_impl.scheduler.writes import ApiWrites


class EventBeforeEviction(BackgroundEvictor):
    def evict(self, pod: Pod, reason: str) -> list[Effect]:
        effects = super().evict(pod, reason)
        return effects and [Announce(pod, True, reason), *effects]

    def _succeeded(self, pod: Pod, reason: str) -> list[Effect]:
        super()._succeeded(pod, reason)
        return []


class SilentEvictionFailure(BackgroundEvictor):
    def _failed(self, pod: Pod, reason: str, error: str) -> list[Effect]:
        super()._failed(pod, reason, error)
        return []


class EvictsAfterShutdown(BackgroundEvictor):
    def shutdown(self) -> list[Effect]:
        return []


class StuckReleasing(BackgroundEvictor):
    def _abandon(self, pod: Pod) -> Effect:
        del self._calls[pod.uid]
        return Cancel(pod)


class ReasonAsFormat(BackgroundEvictor):
    def _succeeded(self, pod: Pod, reason: str) -> list[Effect]:
        return super()._succeeded(pod, re.sub(r"%[-+# 0-9.]*(.?)", _go_verb, reason))


def _go_verb(directive: re.Match[str]) -> str:
    """What Go's Sprintf prints for a directive that has no argument."""
    return {"%": "%", "": "%!(NOVERB)"}.get(directive[1], f"%!{directive[1]}(MISSING)")


class LimitCheckRaces(BackgroundEvictor):
    def _taken(self) -> list[Pod]:
        return self.evicted


class UnguardedRemoval(ApiWrites):
    def delete_options(self, uid: Uid | None) -> Json:
        return super().delete_options(None)


FLAWS = (
    Flaw(
        "event-before-eviction",
        "volcano#5225",
        "The success event is recorded before the call, so also when the call fails.",
        BOTH,
        ("event-after-success",),
        Parts(evictor=EventBeforeEviction),
    ),
    Flaw(
        "silent-eviction-failure",
        "volcano#5225",
        "The error of a failed eviction is dropped.",
        BOTH,
        ("failure-is-reported",),
        Parts(evictor=SilentEvictionFailure),
    ),
    Flaw(
        "evicts-after-shutdown",
        "volcano#5225",
        "Calls still start after shutdown, and those in flight hang on.",
        COMPONENT,
        ("no-calls-after-shutdown",),
        Parts(evictor=EvictsAfterShutdown),
    ),
    Flaw(
        "stuck-releasing",
        "volcano#5225",
        "A pod is left as releasing when its eviction is abandoned.",
        COMPONENT,
        ("failed-eviction-rolls-back",),
        Parts(evictor=StuckReleasing),
    ),
    Flaw(
        "reason-as-format",
        "volcano#5225",
        "The reason is used as a format string.",
        COMPONENT,
        ("reason-is-verbatim",),
        Parts(evictor=ReasonAsFormat),
    ),
    Flaw(
        "limit-check-races",
        "descheduler#1388",
        "Limits are checked before the call and the counters raised after it, with no lock.",
        COMPONENT,
        ("limits-hold",),
        Parts(evictor=LimitCheckRaces),
    ),
    Flaw(
        "unguarded-removal",
        "karpenter#998",
        "A removal names its pod but not the pod's UID.",
        BOTH,
        ("removal-hits-its-pod",),
        Parts(writes=UnguardedRemoval),
    ),
)
