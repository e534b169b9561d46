"""What `run` and `replay` share: taking in results, showing them, and ending with a report."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from pathlib import Path

from conformance.cluster.backends import Backend, run_name
from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError, InputError, SubjectError
from conformance.findings.corpus import Corpus
from conformance.findings.waivers import Waivers
from conformance.invariants.catalogue import INVARIANTS
from conformance.machines.catalogue import Machine
from conformance.run.display import Display, complain
from conformance.run.messages import LaneError, Update
from conformance.run.options import Options
from conformance.run.results import Results
from conformance.run.signals import Signals, handling_signals
from conformance.run.verdict import exit_code
from conformance.targets.model import Target
from reports import wording
from reports.console import render_finding, render_summary
from reports.model import Evidence, Finding, RunSetup
from strategies.features import Features


class Session:
    """Making it checks the rest of the user's input. `failure` is the first that ended the run."""

    def __init__(
        self,
        options: Options,
        target: Target,
        features: Features,
        machines: Sequence[Machine],
        display: Display,
        **facts: object,
    ) -> None:
        self.name = run_name()
        self.display = display
        self.backend = Backend.named(options.cluster)
        self.excuses = Waivers(target.known_issues, target.waivers, options.strict)
        self.corpus = Corpus(options.corpus) if options.corpus else None
        self.failure: LaneError | None = None
        setup = RunSetup.model_validate(
            {
                "target": target.label,
                "features": sorted(map(str, features)),
                "levels": sorted({machine.level for machine in machines}),
                "machines": [machine.name for machine in machines],
                "strict": options.strict,
                "replay_arguments": self._replay_arguments(options, target),
                **facts,
            }
        )
        self.results = Results(options.out, setup, self.excuses, INVARIANTS)
        self._out = options.out
        self._confirmed: set[Hashable] = set()
        self._steps_shown: dict[Hashable, int] = {}

    def conduct(self, work: Callable[[ExitStack], None]) -> int:
        """Do the work, close what it opened, and report however it ended. Gives the exit code."""
        with handling_signals() as signals:
            with ExitStack() as opened:
                opened.callback(self.display.close)
                self._attempt(work, opened, signals)
            return self._finish(signals)

    def fail(self, failure: LaneError) -> None:
        self.failure = self.failure or failure

    def use(self, endpoint: Endpoint) -> None:
        self.results.setup.cluster = endpoint.description
        self.results.setup.versions["kube-apiserver"] = endpoint.version

    def take(self, lane: Hashable, update: Update) -> None:
        if update.cluster:
            self.use(update.cluster)
        if update.stats:
            self.results.progress(lane, update.stats)
        for evidence in update.evidence:
            self._found(lane, evidence)
        if update.failure:
            self.fail(update.failure)
        if self.results.disk_error:
            self.fail(LaneError(message=self.results.disk_error))

    def _found(self, lane: Hashable, evidence: Evidence) -> None:
        """A lane sends a finding when it is confirmed and, unless it is known, when reduced."""
        finding = self.results.found(evidence)
        reduced = (lane, _key(finding)) in self._confirmed
        self._confirmed.add((lane, _key(finding)))
        if reduced or finding.known or self.results.setup.command == "replay":
            self._show(finding)
        else:
            self.display.say(f"found {finding.invariant} ({finding.cause}), to be reduced")

    def _show(self, finding: Finding) -> None:
        """Tell its story, unless that has been told in as few steps."""
        if finding.steps < self._steps_shown.get(_key(finding), math.inf):
            self._steps_shown[_key(finding)] = finding.steps
            self.display.show(render_finding(finding, self.results.setup, self._out))

    def _attempt(
        self, work: Callable[[ExitStack], None], opened: ExitStack, signals: Signals
    ) -> None:
        try:
            try:
                work(opened)
            finally:
                signals.shield()
        except KeyboardInterrupt:
            pass
        except Exception as error:
            self.fail(LaneError.of(error))

    def _finish(self, signals: Signals) -> int:
        failure, received = self.failure, signals.received
        bad_input = failure and failure.exit_code == InputError.exit_code
        if failure and bad_input and not (received or self.results.findings):
            raise InputError(failure.message)
        for finding in self.results.findings:
            self._show(finding)
        cut_short = failure.message if failure else None
        if received:
            cut_short = f"ended by {received.name}"
        try:
            if self.corpus:
                self.corpus.keep(self.results.traces)
        except HarnessError as error:
            cut_short = cut_short or str(error)
        report = self.results.report(cut_short)
        written: Path | None = self._out
        try:
            self.results.write(report)
        except HarnessError as error:
            report, written = self.results.report(cut_short or str(error)), None
            complain(f"the report is missing or incomplete: {error}")
        if cut_short and not (report.stats.examples or report.findings):
            complain(cut_short)
        else:
            self.display.show(render_summary(report, written))
        return exit_code(report, received)

    def progress_line(self) -> str:
        findings = self.results.findings
        known = sum(each.known for each in findings)
        found = wording.counted(len(findings) - known, "finding")
        return f"{wording.search(self.results.stats)}, {found}" + (
            f", {known} known" if known else ""
        )

    def _replay_arguments(self, options: Options, target: Target) -> list[str]:
        """The trace names its target, but not how it was set up."""
        arguments = [
            word for name, value in target.settings.items() for word in ("--set", f"{name}={value}")
        ]
        if options.cluster:
            external = self.backend.kind == "kubeconfig"
            arguments += ["--cluster", str(self.backend.detail) if external else options.cluster]
        return arguments + (["--strict"] if options.strict else [])


def report_no_start(
    options: Options, target: Target, error: SubjectError, display: Display, **facts: object
) -> int:
    """Report a subject that failed before its run could be planned, so that no old pass stays."""
    session = Session(options, target, target.features, [], display, **facts)
    return session.conduct(lambda _: session.fail(LaneError.of(error)))


def _key(finding: Finding) -> tuple[str, str, str]:
    return finding.level, finding.invariant, finding.cause
