"""Which back end a `--cluster` value names."""

from collections.abc import Iterator
from contextlib import contextmanager

from conformance.cluster.endpoint import Endpoint
from conformance.cluster.local import local_cluster, local_programs


@contextmanager
def open_cluster(spec: str | None = None) -> Iterator[Endpoint]:
    with local_cluster(local_programs((spec or "").partition("@")[2] or None)) as cluster:
        yield cluster.endpoint
