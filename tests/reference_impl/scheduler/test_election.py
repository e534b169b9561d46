"""Leader election, on a Lease of the real apiserver."""

from contextlib import closing, suppress
from uuid import uuid4

import pytest

from reference_impl.scheduler import election
from reference_impl.scheduler.loop import Loop
from tests.reference_impl.builders import catches

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


class StoppedError(Exception):
    pass


@pytest.fixture
def instances(endpoint):
    name = uuid4().hex
    with closing(endpoint.client()) as client:
        yield [election.Election(client, name) for _ in range(2)]
        client.request("DELETE", f"{LEASES}/{name}")


def test_a_standby_gets_the_lease_only_once_renewals_have_stopped(instances, monkeypatch):
    leader, standby = instances
    assert [leader.try_lease(), standby.try_lease(), leader.try_lease()] == [True, False, True]
    monkeypatch.setattr(election, "LEASE_SECONDS", 1)
    standby.win()
    assert standby.try_lease()
    assert not leader.try_lease()


def test_a_leader_that_cannot_renew_gives_up(instances, monkeypatch):
    leader, other = instances
    assert other.try_lease()
    monkeypatch.setattr(election, "RENEW_SECONDS", 0.3)
    with pytest.raises(election.LostLeaseError):
        leader.keep()


def before_leading(parts):
    """What an instance does up to its first watch, if its first try for the Lease fails."""
    done = []

    class Noting(parts.election):
        def try_lease(self):
            done.append("won" if "lost" in done else "lost")
            return done[-1] == "won"

        def keep(self):
            pass

    class Watching(Loop):
        def _watch(self):
            raise StoppedError

    with suppress(StoppedError):
        Watching(parts.assemble("ours"), None).run(Noting(None, "ours"))
    return done


@catches("standby-schedules", "leads-on-stale-watches")
def test_an_instance_starts_its_watches_once_it_leads(parts):
    assert before_leading(parts) == ["lost", "won"]
