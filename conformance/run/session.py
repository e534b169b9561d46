"""What `run`, `replay` and `judge` share: taking in results, showing them, and the report."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from conformance.cluster.backends import Backend, run_name
from conformance.cluster.endpoint import Endpoint
from conformance.errors import HarnessError, InputError, SchedcheckError
from conformance.findings.corpus import Corpus
from conformance.findings.records import Record
from conformance.findings.waivers import Waivers
from conformance.invariants.catalogue import INVARIANTS
from conformance.machines.catalogue import Machine
from conformance.masking import masked
from conformance.run.display import Display, complain
from conformance.run.messages import Job, LaneError, Update
from conformance.run.options import NO_BASELINE, Options
from conformance.run.results import Results
from conformance.run.signals import Signals, handling_signals
from conformance.run.verdict import exit_code
from conformance.targets.loading import load_target
from conformance.targets.model import Target
from conformance.targets.rule import load_rule
from reports import wording
from reports.console import render_finding, render_summary
from reports.model import Finding, RunSetup
from strategies.features import Features


class Session:
    """One command's run, from its checked input to its report.

    `failure` is the first error that ended it. `facts` are further fields of its set-up.
    """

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
        self.waivers = Waivers.of(target, options.strict)
        self.corpus = Corpus(options.corpus) if options.corpus else None
        self.failure: LaneError | None = None
        self._options, self._target, self._features = options, target, features
        self._baseline = _named_baseline(options)
        setup = RunSetup.model_validate(
            {
                "target": target.label,
                "features": sorted(map(str, features)),
                "levels": sorted({machine.level for machine in machines}),
                "machines": [machine.name for machine in machines],
                "strict": options.strict,
                "replay_arguments": self._replay_arguments(),
                **facts,
            }
        )
        self.results = Results(options.out, setup, self.waivers, INVARIANTS)
        self._shown: dict[str, int] = {}
        self._announced: set[str] = set()
        rule = load_rule(target)
        for warning in self.waivers.warnings([rule.name] if rule else []):
            self.warn(warning)

    def job(self, **fields: Any) -> Job:
        """The work of the whole run. This settles the baseline, which may have to be fetched."""
        baseline = self._baseline or self._default_baseline()
        self.results.setup.baseline = baseline.label if baseline else ""
        for each in (self._target, baseline):
            if each and each.image:
                # Its import is slow. In a lane, a pull would be taken for a hang.
                from conformance.targets.image import pull_image

                pull_image(each)
        return Job(
            run=self.name,
            target=self._target.spec,
            variables=dict(self._target.settings),
            features=self._features,
            backend=self.backend,
            today=self.waivers.today,
            strict=self._options.strict,
            baseline=baseline.spec if baseline else None,
            baseline_variables=dict(baseline.settings) if baseline else {},
            **fields,
        )

    def conduct(self, work: Callable[[ExitStack], None]) -> int:
        """Do the work, close what it opened, and report however it ended. Gives the exit code."""
        with handling_signals() as signals:
            with ExitStack() as opened:
                opened.callback(self.display.close)
                self._attempt(work, opened, signals)
            return self._finish(signals)

    def fail(self, failure: LaneError) -> None:
        self.failure = self.failure or failure

    def warn(self, warning: str) -> None:
        self.results.warnings.append(masked(warning))

    def use(self, endpoint: Endpoint) -> None:
        self.results.setup.cluster = endpoint.description
        self.results.setup.versions["kube-apiserver"] = endpoint.version

    def take(self, lane: Hashable, update: Update) -> None:
        if update.cluster:
            self.use(update.cluster)
        if update.stats:
            self.results.progress(lane, update.stats)
        if update.record:
            self._record(update.record)
        if update.sighted:
            self.results.sighted(update.sighted, update.unchecked)
        if update.warning:
            self.warn(update.warning)
        if update.kept:
            self.results.keep(update.kept.history, update.kept.log)
        if update.failure:
            self.fail(update.failure)
        if self.results.disk_error:
            self.fail(LaneError(message=self.results.disk_error))

    def progress_line(self) -> str:
        findings = self.results.findings
        known = sum(each.known for each in findings)
        found = wording.counted(len(findings) - known, "finding")
        return f"{wording.search(self.results.stats)}, {found}" + (
            f", {known} known" if known else ""
        )

    def _record(self, record: Record) -> None:
        """A search shows a finding as soon as it is final, and one trace's at the end."""
        self.results.record(record)
        if record.evidence.suspect or self.results.setup.command != "run" or not record.replaces:
            return
        finding = self.results.finding(record.key)
        if record.final:
            self._show(finding)
        elif record.key not in self._announced:
            self._announced.add(record.key)
            self.display.say(f"found {finding.invariant} ({finding.cause}), to be reduced")

    def _show(self, finding: Finding) -> None:
        """Tell its story, unless that has been told. One that fails is told again if shorter."""
        told = self._shown.get(finding.trace)
        if told is None or (finding.steps < told and not finding.known):
            self._shown[finding.trace] = finding.steps
            self.display.show(render_finding(finding, self.results.setup, self._options.out))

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
        cut_short = masked(failure.message) if failure else None
        if received:
            cut_short = f"ended by {received.name}"
        try:
            if self.corpus:
                self.corpus.keep(self.results.traces)
        except HarnessError as error:
            cut_short = cut_short or str(error)
        report = self.results.report(cut_short)
        written: Path | None = self._options.out
        try:
            self.results.write(report)
        except HarnessError as error:
            report, written = self.results.report(cut_short or str(error)), None
            complain(f"the report is missing or incomplete: {error}")
        if cut_short and not (report.stats.examples or report.findings or report.suspects):
            complain(cut_short)
        else:
            self.display.show(render_summary(report, written))
        code = exit_code(report, received)
        return InputError.exit_code if bad_input and code == SchedcheckError.exit_code else code

    def _default_baseline(self) -> Target | None:
        spec = self._target.default_baseline
        if spec is None or self._options.baseline == NO_BASELINE:
            return None
        try:
            return load_target(spec, _timing(self._options))
        except (InputError, HarnessError) as error:
            self.warn(f"there is no baseline, since {spec} cannot be had: {error}")
            return None

    def _replay_arguments(self) -> list[str]:
        """The trace names its target, but not how it was set up."""
        settings, options = self._target.settings, self._options
        arguments = [word for each in settings.items() for word in ("--set", "=".join(each))]
        if cluster := self.backend.replay_argument():
            arguments += ["--cluster", cluster]
        if options.baseline:
            arguments += ["--baseline", self._baseline.spec if self._baseline else NO_BASELINE]
        return [*map(masked, arguments), *(["--strict"] if options.strict else [])]


def report_no_start(
    options: Options, target: Target, error: SchedcheckError, display: Display, **facts: object
) -> int:
    """Report a run that ended before it could be planned, so that no old pass stays."""
    session = Session(options, target, target.features, [], display, **facts)
    return session.conduct(lambda _: session.fail(LaneError.of(error)))


def _named_baseline(options: Options) -> Target | None:
    if options.baseline in (None, NO_BASELINE):
        return None
    try:
        return load_target(str(options.baseline), _timing(options))
    except InputError as error:
        raise InputError(f"--baseline: {error}") from None


def _timing(options: Options) -> dict[str, str]:
    """A baseline shares the run's waits. Any other setting might make it the subject itself."""
    return {name: value for name, value in options.variables.items() if name.startswith("timing.")}
