"""List and watch one kind of object for ever."""

import logging
import time
from collections.abc import Callable

from reference_impl.objects import Json
from reference_impl.scheduler.client import Client

PAUSE = 0.05

log = logging.getLogger(__name__)


class Reflector:
    """Reports each list and each watch event of one kind, and lists again when a watch expires.

    An `optional` kind that the apiserver does not serve is reported as empty, and left at that.
    """

    def __init__(
        self,
        client: Client,
        path: str,
        listed: Callable[[list[Json]], None],
        changed: Callable[[Json], None],
        optional: bool = False,
    ) -> None:
        self._optional = optional
        self._client = client
        self._path = path
        self._listed = listed
        self._changed = changed
        self._version: str | None = None

    def run(self) -> None:
        failures = 0
        while True:
            try:
                if self._version is None and not self._list():
                    return
                failures = 0 if self._watch() else failures + 1
            except OSError as error:
                log.warning("%s: %s", self._path, error)
                failures += 1
            # One cut is routine, and is made good at once.
            if failures > 1:
                time.sleep(min(PAUSE * (failures - 1), 0.5))

    def _list(self) -> bool:
        """Whether the kind is served."""
        reply = self._client.request("GET", self._path)
        if reply.status in (403, 404) and self._optional:
            self._listed([])
            return False
        if not reply.ok:
            raise ConnectionError(f"list refused: {reply.status} {reply.message}")
        self._listed(reply.body.get("items") or [])
        self._version = reply.body["metadata"]["resourceVersion"]
        return True

    def _watch(self) -> bool:
        """Whether it got anywhere."""
        start = self._version
        query = f"?watch=true&allowWatchBookmarks=true&resourceVersion={start}"
        for event in self._client.watch(self._path + query):
            if event["type"] == "ERROR":
                if event["object"].get("code") != 410:
                    raise ConnectionError(f"watch refused: {event['object'].get('message')}")
                self._version = None
                break
            self._version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                self._changed(event)
        return self._version != start
