"""Bugs of released kube-schedulers that the search is measured on. It never reads this."""

from dataclasses import dataclass
from pathlib import Path

from conformance.targets.loading import BUILTIN

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Bug:
    """It is searched for on `affected`, and its trace passes on `unaffected`.

    That is a `known` issue's trace, if there is one.
    """

    name: str
    invariant: str
    causes: tuple[str, ...]
    affected: str
    unaffected: str
    known: Path | None = None

    @property
    def trace(self) -> Path:
        return self.known or HERE / "upstream" / f"{self.name}.json"

    @property
    def keys(self) -> list[tuple[str, str]]:
        return [(self.invariant, cause) for cause in self.causes]


def _release(version: str) -> str:
    return f"kube-scheduler@{version}"


def _listed(name: str, invariant: str, cause: str, trace: str) -> Bug:
    file = BUILTIN / "kube-scheduler" / "known" / f"{trace}.json"
    return Bug(name, invariant, (cause,), _release("1.34.3"), "reference", file)


OLD, NEWER = _release("1.30.3"), _release("1.32.3")
_SPREAD = ("spread/node-deleted",)
_NOMINEE = ("nomination/nominee-deleted/resources",)

BUGS = (
    Bug("126644", "writes-are-valid", ("victim-mark",), OLD, _release("1.31.4")),
    Bug("128307", "cheapest-victims", ("victim-priority",), OLD, NEWER),
    Bug("127464", "fits-gets-bound", _SPREAD, OLD, NEWER),
    Bug("129058", "nomination-released", _NOMINEE, NEWER, _release("1.34.3")),
    Bug(
        "failed-delete",
        "preemptor-progresses",
        ("after-failed-removal",),
        NEWER,
        _release("1.34.3"),
    ),
    Bug("132040", "constraints-hold", ("host-port",), NEWER, _release("1.34.3")),
    Bug("135325", "fits-gets-bound", ("repelled/pod-deleted",), NEWER, OLD),
    Bug("134157", "fits-gets-bound", ("held-bind-of-deleted-pod",), NEWER, "reference"),
    _listed("134249", "no-repeated-removal", "in-flight", "repeated-removal"),
    _listed("140831", "fits-gets-bound", "devices/claim-deleted", "allocated-claim-deleted"),
    _listed("141323", "stays-alive", "exited", "device-count-overflow"),
    Bug(
        "126502",
        "attach-limit-holds",
        ("attachments",),
        str(HERE / "counts-attachments.toml"),
        _release("1.34.3"),
    ),
    Bug(
        "137308",
        "no-overcommit",
        ("resources/bound-pod",),
        str(HERE / "fresh-takeover.toml"),
        "reference",
    ),
)
