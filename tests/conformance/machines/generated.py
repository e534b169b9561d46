"""Generates and judges examples on a real subject, with no confirmation or reduction."""

from collections import Counter
from contextlib import closing
from itertools import count

from conformance.drivers.driver import Setting
from conformance.invariants.catalogue import judge
from conformance.machines.catalogue import machines_for
from conformance.machines.hypothesis_runner import Batch


def generated(lane, target, name, most, seed=1, until=lambda result: result.failure):
    """The results of up to `most` examples of a machine. The last may be what `until` wants."""
    machine = next(each for each in machines_for(target) if each.name == name)
    results, seen, seeds = [], Counter(), count(1000 * seed)

    def wanted():
        return len(results) < most and not (results and until(results[-1]))

    def ended(steps, error):
        if error:
            raise error
        results.append(judge(driver.finish()))

    with closing(machine.driver(Setting(lane, target, target.features))) as driver:
        while wanted():
            Batch(machine, driver, target.features, seen, next(seeds), wanted, ended).run()
    return results
