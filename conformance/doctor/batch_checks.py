"""What `doctor` tries of gangs and queues."""

from dataclasses import replace

from conformance.doctor.script import DoctorCheck, Expect, Pause, node, of_feature, pod
from conformance.history.calls import Bind
from conformance.history.timeline import Timeline
from reference_impl.objects import Container, PodSpec
from strategies.features import Feature
from strategies.steps import CreatePod, SetGang, SetQueue
from strategies.vocabulary import Quotas


def _bound(*pods: str) -> Expect:
    def shown(line: Timeline) -> bool:
        binds = (each for each in line.exchanges(Bind) if each.applied)
        members = (line.pod_of(each) for each in binds)
        return {one.name for one in members if one and not one.placeholder} == set(pods)

    return Expect(f"{' and '.join(pods) or 'no pod'} bound, and no other", shown)


def _advising(check: DoctorCheck, table: str, what: str) -> DoctorCheck:
    advice = f"Check that [{table}] gives {what} where it reads them, and that its plugin is on."
    return replace(check, advice=f"{advice} {check.advice}")


def gang() -> DoctorCheck:
    """Two members wait until there is room for both."""
    first, second = (replace(pod(name, 3, gang="g1"), labels={}) for name in ("p1", "p2"))
    script = (node("n1"), SetGang("g1", 2), first, second, Pause(), _bound(), node("n2"))
    check = of_feature(Feature.GANGS, *script, _bound("p1", "p2"))
    return _advising(check, "gangs", "the gang's name and minimum")


def queue(quotas: Quotas) -> DoctorCheck:
    """One pod fills a queue, and the next waits although the node has room."""
    resource = next(iter(quotas.resources), "cpu")
    size = {resource: "1" if resource == "cpu" else "1G"}
    first, second = (CreatePod(n, PodSpec((Container(size),), queue="q1")) for n in ("p1", "p2"))
    script = (node("n1"), SetQueue("q1", size), first, _bound("p1"), second, Pause(), _bound("p1"))
    check = of_feature(Feature.QUEUES, *script)
    return _advising(check, "queues", "the queue's name and limits")
