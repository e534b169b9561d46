"""Queues: pods that have one quota between them. Each scheduler has its own form of them."""

from dataclasses import dataclass, field

from reference_impl.objects.values import Json, Quantities, RealNames, Rename, present, renamed


@dataclass(frozen=True)
class Queue:
    """A queue whose pods may use up to its `ceiling`, and are entitled to its `share`.

    A resource that is not named has no limit. A queue also counts the pods of those below it.
    """

    name: str
    ceiling: Quantities = field(default_factory=dict)
    share: Quantities = field(default_factory=dict)
    parent: str | None = None


def decode_queue(raw: Json, rename: Rename = str) -> Queue:
    spec = raw["spec"]
    return Queue(
        name=rename(raw["metadata"]["name"]),
        ceiling=spec.get("ceiling", {}),
        share=spec.get("share", {}),
        parent=renamed(spec.get("parent"), rename),
    )


def encode_queue(queue: Queue, names: RealNames) -> Json:
    return {
        "metadata": {"name": names.real(queue.name)},
        "spec": present(
            ceiling=dict(queue.ceiling),
            share=dict(queue.share),
            parent=queue.parent and names.real(queue.parent),
        ),
    }
