"""Plays generated steps on the pure reference, to see what the generator makes and how often.

It judges nothing. What a real run reaches is checked by tests/nightly/alarms.py.
"""

from collections import Counter
from dataclasses import replace
from itertools import count

from conformance.machines.hypothesis_runner import Batch
from conformance.machines.scheduler import SCHEDULER
from reference_impl.constraints.fit import FIT
from reference_impl.preemption import PREEMPTION
from strategies import coverage, situations
from strategies.steps import (
    INITIAL,
    OWN,
    DelayWatch,
    Hold,
    Intercept,
    Release,
    Relist,
    Restart,
    ResumeWatch,
    UpdatePod,
)


class Rehearsal:
    """A driver without a cluster.

    `reached` counts the cells. `examples` has the steps of each, and `operations` what each did.
    """

    over = False

    def __init__(self):
        self.reached = Counter()
        self.examples = []
        self.operations = []

    def run(self, features, examples, seed, machine=SCHEDULER, seen=None):
        seen = Counter(seen)

        def wanted():
            return len(self.examples) < examples

        def ended(steps, error):
            if error:
                raise error

        numbers = count(1000 * seed)
        while wanted():
            Batch(machine, self, features, seen, next(numbers), wanted, ended).run()
        return self

    def begin(self):
        self.examples.append([])
        self.operations.append(set())
        self._world = INITIAL
        self._armed, self._holds, self._delayed = set(), [], set()

    def world(self):
        return self._world

    def holds(self):
        return self._holds

    def take(self, step):
        before, assumed = self._world, [each.pod for each in self._holds if each.write == "bind"]
        after = situations.outcome(step, before, assumed)
        faults = [*(coverage.held(each.write) for each in self._holds), *self._delayed]
        self.reached.update(coverage.Overlap(fault, step.do) for fault in faults)
        for pod in situations.blocked(before) if after else ():
            self.reached.update(situations.unblockings(pod, before, after))
        self.examples[-1].append(step)
        self._world = after or before
        self._fault(step)
        for pod in sorted(self._world.pods, key=lambda pod: -pod.priority):
            if pod.waiting and pod.scheduler == OWN:
                self._decide(pod, new=before.pod(pod.name) is None)
        return True

    def _fault(self, step):
        match step:
            case Intercept(write=write, outcome="hold"):
                self._armed.add(write)
            case Release(write=write, pod=pod, outcome=outcome):
                named = [it for it in self._holds if it.write == write and pod in (None, it.pod)]
                self._holds = [each for each in self._holds if each not in named[:1]]
                if named and write == "bind" and outcome != "pass":
                    self.operations[-1] |= {"bind-fail", *["forget"] * (outcome == "refuse")}
            case UpdatePod():
                self.operations[-1].add("update")
            case DelayWatch(watch=watch):
                self._delayed.add(coverage.delayed(watch))
            case ResumeWatch(watch=watch) | Relist(watch=watch):
                self._delayed.discard(coverage.delayed(watch))
            case Restart():
                self._holds, self._delayed = [], set()

    def _decide(self, pod, new):
        world = self._world
        if nodes := FIT.nodes_for(pod, world):
            self._write("bind", pod)
            self._world = world.with_pods([replace(pod, node=nodes[0].name, nominated=None)])
            return
        if new:
            self._write("status", pod)
        if choice := PREEMPTION.choose(pod, world):
            self.operations[-1].add("evict")
            self._write("removal", choice.victims[0])
            leaving = [replace(victim, terminating=True) for victim in choice.victims]
            self._world = world.with_pods([*leaving, replace(pod, nominated=choice.node)])

    def _write(self, write, pod):
        if write in self._armed:
            self._armed.remove(write)
            self.operations[-1] |= {"assume"} if write == "bind" else set()
            self._holds = [*self._holds, Hold(write, pod.name)]
