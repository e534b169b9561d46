"""Steps, their file format, and the strategies that generate them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from strategies.objects.drawn import node_updates, nodes, pod_updates, pods

__all__ = ["node_updates", "nodes", "pod_updates", "pods"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """An adapter is restarted often, and must not pay for importing Hypothesis."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.objects.drawn"), name)
