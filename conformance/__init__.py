"""The conformance suite: machines, invariants and the harness that runs them.

Its public names are for writing an adapter or a rule, and for running a machine from a pytest file.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from conformance.adapters.contract import (
        Cache,
        Evictor,
        EvictorState,
        NodeState,
        Preemptor,
        Setup,
    )
    from conformance.adapters.server import serve
    from conformance.api import check
    from reference_impl.constraints.rule import Rule

__all__ = [
    "Cache",
    "Evictor",
    "EvictorState",
    "NodeState",
    "Preemptor",
    "Rule",
    "Setup",
    "check",
    "serve",
]

_HOMES = {
    "check": "conformance.api",
    "serve": "conformance.adapters.server",
    "Rule": "reference_impl.constraints.rule",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """An adapter is restarted often, and must not pay for importing the harness."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES.get(name, "conformance.adapters.contract")), name)
