"""The writes whose bodies the proxy could not read, and which call each of them stands for."""

from conformance.history.calls import Bind, Call, Event, Removal, StatusWrite, Undecoded
from conformance.history.timeline import Exchange, Timeline

UNDECODED = "a call could not be decoded"
_BY_LAST_PART: dict[str, type[Call]] = {
    "binding": Bind,
    "bindings": Bind,
    "status": StatusWrite,
    "events": Event,
}


def undecoded(line: Timeline, *kinds: type[Call]) -> list[Exchange[Undecoded]]:
    """The undecoded writes that, by their methods and paths, are calls of these kinds."""
    return [each for each in line.exchanges(Undecoded) if _stands_for(each.call) in kinds]


def _stands_for(call: Undecoded) -> type[Call]:
    last = call.path.rstrip("/").rpartition("/")[2]
    return Removal if call.method == "DELETE" else _BY_LAST_PART.get(last, Removal)
