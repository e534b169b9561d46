"""An informer's event handlers: the edge at which the API's JSON enters the cache.

The objects belong to the informer, so a handler only reads them.
"""

from reference_impl.cache import SchedulerCache
from reference_impl.objects import Json, decode_node, decode_pod


class Handlers:
    """Passes the events of the pod and node informers to a cache."""

    def __init__(self, cache: SchedulerCache) -> None:
        self.cache = cache

    def add_pod(self, raw: Json, initial: bool = False) -> None:
        """`initial` says that the pod comes from the first list after a start."""
        if initial:
            self.cache.recover(decode_pod(raw))
        else:
            self.cache.set_pod(decode_pod(raw))

    def update_pod(self, old: Json, new: Json) -> None:
        """After a relist the two may be different pods of one name; in a resync they are equal."""
        self.cache.set_pod(decode_pod(new))

    def delete_pod(self, raw: Json, missed: bool = False) -> None:
        """`missed` says that a relist found the pod gone, and `raw` is its last known state."""
        self.cache.remove_pod(raw["metadata"]["uid"])

    def add_node(self, raw: Json) -> None:
        self.cache.set_node(decode_node(raw))

    def update_node(self, old: Json, new: Json) -> None:
        self.cache.set_node(decode_node(new))

    def delete_node(self, raw: Json, missed: bool = False) -> None:
        self.cache.remove_node(raw["metadata"]["name"])
