"""`schedcheck judge`: a saved history, judged again with no cluster."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from conformance.errors import InputError, unknown
from conformance.findings.evidence import evidence
from conformance.findings.facts import facts
from conformance.findings.records import Record
from conformance.findings.replayer import Sighting
from conformance.history import History
from conformance.history import file as history_file
from conformance.invariants.catalogue import Failure, judge
from conformance.machines.catalogue import MACHINES, Machine
from conformance.run.display import Display
from conformance.run.messages import Update
from conformance.run.options import Options
from conformance.run.session import Session
from conformance.run.stats import StatsCounter
from conformance.targets.loading import read_target
from conformance.targets.model import Target
from conformance.targets.rule import load_rule, rule_in_force


def run(path: Path, options: Options, display: Display) -> int:
    """Only a target in `options` brings waivers, known issues or a rule. Gives the exit code."""
    file = path / "history.json" if path.is_dir() else path
    history = history_file.read(file)
    machines = {each.name: each for each in MACHINES}
    if history.machine not in machines:
        raise InputError(f"{file}: machine: {unknown('machine', history.machine, machines)}")
    target = read_target(options.target) if options.target else _nameless(file)
    machine = machines[history.machine]
    session = Session(options, target, history.features, [machine], display, command="judge")
    with rule_in_force(load_rule(target)):
        return session.conduct(partial(_judge, session, target, machine, history))


def _nameless(file: Path) -> Target:
    return Target.model_construct(name=str(file), spec="")


def _judge(
    session: Session, target: Target, machine: Machine, history: History, _: ExitStack
) -> None:
    result, counter = judge(history), StatsCounter()
    counter.example(machine, result, cut_short=False)
    session.take("judge", Update(stats=counter.stats))
    if result.failure:
        session.take("judge", Update(record=_record(session, target, machine, result.failure)))


def _record(session: Session, target: Target, machine: Machine, failure: Failure) -> Record:
    """With no subject there is no replay: nothing is confirmed, and no trigger is taken out."""
    sighting, matches = Sighting(failure), session.waivers.matches(failure, facts(failure))
    outright = next((each for each in matches if not each.signature), None)
    notes = [
        f"it has the signature of {each.excuse.reason!r}, but only a replay can excuse it"
        for each in matches[:1]
        if not outright
    ]
    made = evidence(
        sighting,
        target.spec or None,
        level=machine.level,
        certainty="proven" if sighting.proven else "confirmed" if sighting.stands else None,
        notes=notes
        + ([] if sighting.stands else ["it rests on time: replay its trace to confirm it"]),
        **(outright.fields() if outright else {}),
    )
    return Record(key="judged", evidence=made)
