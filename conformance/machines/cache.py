"""The machine for a cache. It makes every decision, so every choice is Hypothesis's own.

A step that no scheduler could take does nothing, so a bundle may name a pod that is gone.
"""

from dataclasses import replace
from typing import Literal

from hypothesis import strategies as st
from hypothesis.stateful import Bundle, MultipleResults, consumes, initialize, multiple, rule

import strategies
from conformance.drivers.cache import CacheDriver
from conformance.machines import component_coverage
from conformance.machines.base import Example, Machine, Rules
from reference_impl.objects import Phase
from strategies.features import Feature
from strategies.steps import (
    AddNode,
    CreatePod,
    DelayWatch,
    DeleteNode,
    DeletePod,
    PlacePod,
    PodChange,
    ReapPod,
    Relist,
    ResizePod,
    Restart,
    ResumeWatch,
    SetPhase,
    Step,
    UpdateNode,
)
from strategies.steps.component import Assume, BindAssumed, Deliver, Forget, Informer, Resync
from strategies.vocabulary import GPU, Vocabulary

# Caches differ on what to do with a node that is overfull, so there is room for everything.
_ROOMY = {"cpu": "1000", "memory": "1Ti", GPU: "100"}
# No other feature changes what a pod is charged.
_CHARGED = {Feature.POD_SHAPES, Feature.IN_PLACE_RESIZE}

_vocabularies = st.runner().map(
    lambda rules: Vocabulary(rules.example.vocabulary.features & _CHARGED, rule=None)
)
_PHASES: tuple[Phase, ...] = ("Running", "Running", "Running", "Succeeded", "Failed", "Unknown")
_INFORMERS: tuple[Informer, ...] = ("pods", "pods", "nodes")


def _pod_changes(vocabulary: Vocabulary) -> st.SearchStrategy[PodChange]:
    sizes = st.sampled_from(("250m", "1m", "2")).map(lambda cpu: ResizePod("", {"cpu": cpu}))
    resizes = [sizes] * (Feature.IN_PLACE_RESIZE in vocabulary.features)
    return st.one_of(strategies.pod_updates(vocabulary), phases, *resizes)


def _roomy(update: UpdateNode) -> UpdateNode:
    return replace(update, allocatable={"cpu": "2000"}) if update.allocatable else update


new_pods = _vocabularies.flatmap(strategies.pods)
new_nodes = _vocabularies.flatmap(strategies.nodes).map(lambda it: replace(it, allocatable=_ROOMY))
phases = st.builds(SetPhase, st.just(""), st.sampled_from(_PHASES))
pod_changes = _vocabularies.flatmap(_pod_changes)
node_changes = _vocabularies.flatmap(strategies.node_updates).map(_roomy)
informers = st.sampled_from(_INFORMERS)
Lag = Literal["none", "relist", "resume", "lasting"]
lags: st.SearchStrategy[Lag] = st.sampled_from(("none", "none", "relist", "resume", "lasting"))


class CacheMachine(Rules):
    """A pod goes from `pending` to `assumed`, and is then bound, or `failed` and forgotten."""

    nodes: Bundle[str] = Bundle("nodes")
    pods: Bundle[str] = Bundle("pods")
    pending: Bundle[str] = Bundle("pending")
    assumed: Bundle[str] = Bundle("assumed")
    failed: Bundle[str] = Bundle("failed")

    def __init__(self, example: Example) -> None:
        super().__init__(example)
        self._created = 0

    @initialize(target=nodes, new=st.lists(new_nodes, min_size=1, max_size=2))
    def add_nodes(self, new: list[AddNode]) -> MultipleResults[str]:
        named = [replace(node, node=f"n{number}") for number, node in enumerate(new, 1)]
        self.play(named)
        return multiple(*(each.node for each in named))

    @initialize(targets=(pending, pods), new=st.lists(new_pods, min_size=1, max_size=3))
    def create_pods(self, new: list[CreatePod]) -> MultipleResults[str]:
        return multiple(*map(self._create, new))

    @rule(target=assumed, pod=consumes(pending), node=nodes)
    def assume(self, pod: str, node: str) -> str:
        self.play([Assume(pod, node)])
        return pod

    @rule(pod=consumes(assumed), lag=lags)
    def bind(self, pod: str, lag: Lag) -> None:
        self._behind("pods", lag, BindAssumed(pod))

    @rule(target=failed, pod=consumes(assumed), applied=st.booleans(), lag=lags)
    def bind_fail(self, pod: str, applied: bool, lag: Lag) -> str:
        self._behind("pods", lag, BindAssumed(pod, "apply-then-fail" if applied else "fail"))
        return pod

    @rule(target=pending, pod=consumes(failed))
    def forget(self, pod: str) -> str:
        self.play([Forget(pod)])
        return pod

    @rule(pod=pods, change=pod_changes)
    def update(self, pod: str, change: PodChange) -> None:
        self.play([replace(change, pod=pod)])

    @rule(
        targets=(pending, pods),
        new=new_pods,
        node=nodes,
        applied=st.booleans(),
        changes=st.tuples(*[st.none() | pod_changes] * 3),
    )
    def fail_amid_updates(
        self, new: CreatePod, node: str, applied: bool, changes: tuple[PodChange | None, ...]
    ) -> str:
        """A whole cycle for a new pod, which may change after each of its steps."""
        pod = self._create(new)
        bind = BindAssumed(pod, "apply-then-fail" if applied else "fail")
        for step, change in zip((Assume(pod, node), bind, Forget(pod)), changes, strict=True):
            self.play([step, replace(change, pod=pod)] if change else [step])
        return pod

    @rule(pod=pods, node=nodes, kind=st.sampled_from((Assume, Forget, PlacePod)))
    def act_out_of_turn(self, pod: str, node: str, kind: type[Assume | Forget | PlacePod]) -> None:
        """The scheduler repeats a call on a stale view, or another client binds the pod."""
        self.play([Forget(pod) if issubclass(kind, Forget) else kind(pod, node)])

    @rule(pod=pods, graceful=st.booleans(), reaped=st.booleans(), lag=lags)
    def delete(self, pod: str, graceful: bool, reaped: bool, lag: Lag) -> None:
        self._behind("pods", lag, DeletePod(pod, graceful), *[ReapPod(pod)] * reaped)

    @rule(target=pending, pod=pods, new=new_pods, node=st.none() | nodes, lag=lags)
    def reuse_name(self, pod: str, new: CreatePod, node: str | None, lag: Lag) -> str:
        self._behind("pods", lag, DeletePod(pod), replace(new, pod=pod, node=node))
        return pod

    @rule(node=nodes, change=new_nodes | node_changes | st.none(), lag=lags)
    def change_node(self, node: str, change: AddNode | UpdateNode | None, lag: Lag) -> None:
        """A node is replaced, updated or deleted."""
        gone = [] if isinstance(change, UpdateNode) else [DeleteNode(node)]
        self._behind("nodes", lag, *gone, *([replace(change, node=node)] if change else []))

    @rule(watch=informers, kind=st.sampled_from((Resync, DelayWatch, Deliver, ResumeWatch, Relist)))
    def disturb(
        self, watch: Informer, kind: type[Resync | DelayWatch | Deliver | ResumeWatch | Relist]
    ) -> None:
        self.play([kind(watch)])

    @rule(
        target=pods,
        new=new_pods,
        node=nodes,
        foreign=st.booleans(),
        before=st.none() | phases,
        lag=lags,
        after=phases | pod_changes,
    )
    def restart(
        self,
        new: CreatePod,
        node: str,
        foreign: bool,
        before: SetPhase | None,
        lag: Lag,
        after: PodChange,
    ) -> str:
        """A new cache recovers a pod in any phase, before its node or after. Its life goes on."""
        pod = self._create(replace(new, node=node, foreign=foreign))
        self.play([replace(before, pod=pod)] if before else [])
        self._behind("nodes", lag, Restart())
        self.play([replace(after, pod=pod)])
        return pod

    def _create(self, pod: CreatePod) -> str:
        self._created += 1
        name = f"p{self._created}"
        self.play([replace(pod, pod=name)])
        return name

    def _behind(self, watch: Informer, lag: Lag, *steps: Step) -> None:
        """Take steps, perhaps while an informer is behind. It may then relist or catch up."""
        endings: dict[Lag, list[Step]] = {"relist": [Relist(watch)], "resume": [ResumeWatch(watch)]}
        self.play(steps if lag == "none" else [DelayWatch(watch), *steps, *endings.get(lag, ())])


CACHE = Machine("cache", "component", CacheDriver, CacheMachine, 16, component_coverage.cache)
