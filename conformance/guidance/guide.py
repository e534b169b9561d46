"""One lane's use of the guidance file: what it tells the other lanes, and takes from them."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from conformance.guidance.observations import observations
from conformance.guidance.store import GuidanceFile
from conformance.history import History
from strategies.features import Feature, Features
from strategies.steps import trace_file
from strategies.steps.trace import Trace
from strategies.variation import Original

# How many varied examples follow a batch of fresh ones.
_FEWEST, _MOST = 1, 4
# The weight of the past in the running totals of what each kind of example has reached.
_MEMORY = 0.95
_SHARING_SECONDS = 1.0


class SharedCounts:
    """How often each situation has been aimed at: by all lanes when last asked, and here since.

    It calls `share` when it is read and that is due, since lanes choose at the same time.
    """

    def __init__(self, share: Callable[[], None]) -> None:
        self.shared: dict[str, int] = {}
        self.added: Counter[str] = Counter()
        self._share = share
        self._due = 0.0

    def __getitem__(self, situation: Hashable) -> int:
        if time.monotonic() > self._due:
            self._share()
            self._due = time.monotonic() + _SHARING_SECONDS
        name = repr(situation)
        return self.shared.get(name, 0) + self.added[name]

    def __setitem__(self, situation: Hashable, count: int) -> None:
        name = repr(situation)
        self.added[name] = count - self.shared.get(name, 0)


class Guide:
    """Without a `file`, or once that has failed, a lane goes by its own counts alone."""

    def __init__(self, file: Path | None, warn: Callable[[str], None]) -> None:
        self.seen = SharedCounts(self.share_aims)
        self._warn = warn
        self._store: GuidanceFile | None = None
        # By whether the examples were varied ones. A kind that has not been tried looks good.
        self._new = {False: 1.0, True: 1.0}
        self._steps = {False: 1.0, True: 1.0}
        with self._guarded():
            self._store = GuidanceFile(file) if file else None

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def share_aims(self) -> None:
        with self._guarded():
            if self._store:
                self.seen.shared = self._store.exchange_aims(self.seen.added)
                self.seen.added.clear()

    def learn(self, history: History, features: Features, varied: bool, passed: bool) -> None:
        """`features` are those that the example was made from.

        One that has not `passed` is not kept, since most of its variations would fail alike. Nor is
        one with a takeover, which is too slow.
        """
        if not self._store:
            return
        steps, trace = tuple(history.steps()), None
        if passed and Feature.FAILOVER not in features:
            trace = trace_file.dumps(Trace(steps, history.machine, None, tuple(sorted(features))))
        with self._guarded():
            new = self._store.add(observations(history), trace)
            self._new[varied] = _MEMORY * self._new[varied] + new
            self._steps[varied] = _MEMORY * self._steps[varied] + len(steps)

    def variations_due(self) -> int:
        """More of them, the more they have reached for each step, beside fresh examples."""
        fresh, varied = (self._new[each] / self._steps[each] + 1e-9 for each in (False, True))
        return min(max(round(2 * varied / fresh), _FEWEST), _MOST) if self._store else 0

    def original(self, features: Features) -> Original | None:
        """A kept example. One of an earlier run may be of no use to this one."""
        with self._guarded(), suppress(ValueError):
            if kept := self._store and self._store.rarest():
                trace = trace_file.loads(kept.trace)
                own = frozenset(trace.features or ())
                if own <= features and 0 <= kept.step < len(trace.steps):
                    return Original(trace.steps, own, kept.step)
        return None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self.close()
            self._warn(f"the search goes on without guidance, whose file failed: {error}")
