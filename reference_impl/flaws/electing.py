"""Flaws in leader election."""

import time
from typing import NoReturn

from reference_impl.flaws.flaw import BLACK_BOX, NO_ORIGIN, Flaw, Parts
from reference_impl.scheduler.election import RETRY_SECONDS, Election


class ActsWithoutLease(Election):
    def win(self) -> None:
        self.try_lease()

    def keep(self) -> NoReturn:
        while True:
            time.sleep(RETRY_SECONDS)
            self.try_lease()


class WatchesAsStandby(Election):
    watches_early = True


FLAWS = (
    Flaw(
        "standby-schedules",
        NO_ORIGIN,
        "An instance takes part in the election, and schedules whether or not it has won.",
        BLACK_BOX,
        ("standby-writes-nothing",),
        Parts(election=ActsWithoutLease),
    ),
    Flaw(
        "leads-on-stale-watches",
        "kubernetes#137308",
        "A new leader goes on from the watches that it had as a standby, however far behind.",
        BLACK_BOX,
        ("no-overcommit", "constraints-hold", "binds-own-pods"),
        Parts(election=WatchesAsStandby),
    ),
)
