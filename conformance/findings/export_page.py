"""The Markdown report of an export. Its `sh` blocks, run in order, are the whole reproduction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from conformance.findings.export_steps import Instruction
from conformance.invariants.catalogue import INVARIANTS
from conformance.machines.one_shot_evictor import ONE_SHOT_EVICTOR
from conformance.machines.scheduler import SCHEDULER
from conformance.targets.model import Target
from reports import wording
from reports.markdown import escaped, fenced
from reports.quoting import visible
from strategies.steps.trace import Trace

_ASSUMED = (
    "An apiserver that you can throw away, with no nodes, kubelets or controllers. The nodes here"
    " are only objects, and the commands do what a kubelet or a controller would.",
    "The apiserver's release can matter: a later one refuses writes that an earlier one takes.",
    "On kind or kwok, stop kube-controller-manager first and cordon the nodes that are there, and"
    " let kwok manage none of ours. Otherwise they taint these nodes, rewrite the budgets, and"
    " start or remove the pods.",
    "A POSIX shell in this folder, and kubectl 1.32 or later as that cluster's administrator.",
    "Between equally good nodes a scheduler chooses at random, so it may take a few tries.",
)


def needs_adapter(trace: Trace) -> bool:
    return trace.machine not in (SCHEDULER.name, ONE_SHOT_EVICTOR.name)


@dataclass(frozen=True)
class Page:
    """What an export's report tells.

    `record` is what is known of the example, by heading. `gaps` are what could not be taken in.
    """

    trace: Trace
    target: Target | None
    record: Mapping[str, str]
    scheduler_name: str
    instructions: Sequence[Instruction]
    gaps: Sequence[str]

    @property
    def needs(self) -> list[str]:
        """Each reason why kubectl alone cannot reproduce the finding."""
        found = list(dict.fromkeys(each.needs for each in self.instructions if each.needs))
        if needs_adapter(self.trace):
            found = [f"a component adapter, since its machine is {self.trace.machine}"]
        if self.trace.earlier:
            earlier = wording.counted(len(self.trace.earlier), "earlier example")
            found.insert(0, f"a scheduler process that has run {earlier}, as trace.json has them")
        return found

    def render(self) -> str:
        return "\n\n".join(self._blocks()) + "\n"

    def _blocks(self) -> Iterator[str]:
        trace, target = self.trace, self.target
        subject = f" on {target.label}" if target else ""
        yield f"# {escaped((trace.invariant or 'A trace') + subject)}"
        yield from self._what_happens()
        if self.needs:
            yield "**kubectl alone cannot reproduce this.** It needs:"
            yield _listed(self.needs)
        if self.gaps:
            yield "## What this export lacks"
            yield _listed(self.gaps)
        if any(each.commands for each in self.instructions):
            yield "## What is assumed"
            yield _listed([self._subject(), *_ASSUMED])
        yield "## Steps"
        for each in self.instructions:
            yield from self._instruction(each)
        yield "## With schedcheck"
        yield "This starts a cluster and the target, takes the steps, and judges what happens:"
        yield self._replay()

    def _what_happens(self) -> Iterator[str]:
        promised = [each.guarantee for each in INVARIANTS if each.id == self.trace.invariant]
        facts = {"Guarantee": "".join(promised), "Cause": self.trace.cause or ""}
        facts |= self.record
        if lines := [f"- **{name}:** {escaped(text)}" for name, text in facts.items() if text]:
            yield "\n".join(lines)

    def _subject(self) -> str:
        target = self.target
        if target and target.kind == "evictor":
            text = "The evictor under test can be run against the cluster."
        else:
            text = f"The scheduler under test is running, as {self.scheduler_name}."
        if target and target.manifests:
            text += " Its own manifests, such as CRDs, are applied."
        return text

    def _instruction(self, instruction: Instruction) -> Iterator[str]:
        action, _, traits = instruction.title.partition("  ")
        yield f"### {escaped(action)}"
        yield from (escaped(each) for each in (traits, instruction.remark) if each.strip())
        if instruction.needs:
            yield f"**This step needs {instruction.needs}.** kubectl cannot do that; this can:"
            yield self._replay()
        if instruction.commands:
            yield fenced(instruction.commands, "sh")
        if instruction.effects:
            yield "What was recorded next:"
            yield fenced([visible(each) for each in instruction.effects])

    def _replay(self) -> str:
        return fenced(["schedcheck replay trace.json" + ("" if self.target else " TARGET")])


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)
