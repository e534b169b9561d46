"""The API's edge: between objects as steps and histories have them, and as the apiserver does."""

from collections.abc import Sequence
from typing import Any

from conformance.history.recorder import Recorder
from conformance.kinds.catalogue import particulars
from conformance.lane import resources
from conformance.names import LANE_LABEL, SEEN_BY_LABEL
from conformance.targets.model import Resource
from reference_impl.objects import Json
from reference_impl.objects.kinds import Kind, kind_of


class Codec:
    """Each kind's encode and decode, with the lane's names and label and the target's resources."""

    def __init__(self, recorder: Recorder) -> None:
        self.resources: Sequence[Resource] = ()
        self._recorder = recorder
        # By real name and key, the labels that a step has set though the apiserver may add them.
        self._given: set[tuple[str, str]] = set()

    def plain(self, value: Any) -> Any:
        """The object without the target's own resources."""
        return resources.taken_out(value, self.resources)[0]

    def encode(self, value: Any) -> Json:
        kind, names = kind_of(value), self._recorder.names
        plain, carried = resources.taken_out(value, self.resources)
        body = kind.encode(plain, names)
        metadata = body["metadata"]
        labels = {**metadata.get("labels", {}), **carried["labels"], LANE_LABEL: names.lane}
        labels |= {SEEN_BY_LABEL: names.lane} if kind.feature else {}
        annotations = {**metadata.get("annotations", {}), **carried["annotations"]}
        return {
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            **body,
            "metadata": {**metadata, "labels": labels, "annotations": annotations},
        }

    def note_write(self, kind: Kind, name: str, body: Json) -> None:
        """Called before each write, so that no label of a step's is taken for the apiserver's."""
        labels = body.get("metadata", {}).get("labels", {})
        self._given.update((name, key) for key in kind.added_labels if labels.get(key) is not None)

    def decode(self, kind: Kind, raw: Json) -> Any:
        stored = raw["metadata"]
        hidden = {key for key in kind.added_labels if (stored["name"], key) not in self._given}
        hidden |= {LANE_LABEL, SEEN_BY_LABEL, *resources.labels(kind.type, self.resources)}
        labels = {key: text for key, text in stored.get("labels", {}).items() if key not in hidden}
        # The initial world has no UIDs, and a new one would read as another object.
        metadata = {**stored, "labels": labels, **({"uid": ""} if kind.lasting else {})}
        value = kind.decode({**raw, "metadata": metadata}, self._recorder.names.short)
        return particulars(kind).recorded(resources.put_back(value, stored, self.resources))
