"""A search in forked lanes, which starts sooner than a run and can end at its first failure."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from multiprocessing import get_context
from pathlib import Path
from queue import Empty

from hypothesis.configuration import set_hypothesis_home_dir

from conformance.cluster.backends import open_cluster
from conformance.cluster.endpoint import Endpoint
from conformance.findings.coordination import Coordination
from conformance.findings.waivers import Waivers
from conformance.invariants.catalogue import INVARIANTS
from conformance.processes import scratch_folder
from conformance.run.capacity import default_workers
from conformance.run.messages import Job, Update
from conformance.run.progress import Progress
from conformance.run.results import Results
from conformance.run.search import search
from conformance.targets.model import Target
from reports import read_report
from reports.model import Finding, RunSetup


def search_in_lanes(
    target: Target,
    job: Job,
    out: Path,
    lanes: int | None,
    enough: Callable[[Finding], bool] = lambda finding: True,
) -> None:
    """Write the report to `out`. A failure that is `enough` ends the search, unreduced.

    Each search has a new cluster, since killed lanes leave objects that would slow the next.
    """
    results = Results(out, RunSetup(target=target.label), Waivers(), INVARIANTS)
    count = lanes or default_workers(component_only=job.level == "component", own_apiserver=False)
    with open_cluster("local") as endpoint, closing(updates(endpoint, target, job, count)) as news:
        for lane, update in news:
            if update.stats:
                results.progress(lane, update.stats)
            if record := update.record:
                results.record(record)
                found = record.evidence.finding
                if record.replaces and not found.known and enough(found):
                    break
    results.write(results.report())


def first_failure(out: Path) -> Finding | None:
    found = (each for each in read_report(out).findings if not each.known)
    return min(found, key=lambda finding: finding.found_after, default=None)


def updates(
    endpoint: Endpoint, target: Target, job: Job, count: int
) -> Iterator[tuple[int, Update]]:
    """The updates of so many forked lanes, until all are over."""
    context = get_context("fork")
    queue = context.Queue()

    def work(lane: int) -> None:
        progress = Progress(lambda update: queue.put((lane, update.dumps())))
        search(endpoint, target, job.share(lane, count), Coordination(shared), progress)

    with scratch_folder() as shared:
        set_hypothesis_home_dir(shared)
        lanes = [context.Process(target=work, args=[lane], daemon=True) for lane in range(count)]
        for each in lanes:
            each.start()
        try:
            while any(each.is_alive() for each in lanes) or not queue.empty():
                with suppress(Empty):
                    lane, text = queue.get(timeout=0.5)
                    yield lane, Update.loads(text)
        finally:
            for each in lanes:
                each.kill()
                each.join()
