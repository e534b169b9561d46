"""Memory between nights: a folder of traces that failed once, which a run replays first."""

import errno
from collections.abc import Iterable
from hashlib import sha256
from itertools import chain
from pathlib import Path

from conformance.errors import HarnessError, InputError
from conformance.targets.model import Target
from reports import files
from reports.model import Finding
from strategies.steps import trace_file
from strategies.steps.features_used import features_used
from strategies.steps.trace import Trace


class Corpus:
    """A folder of traces. Making it reads every `*.json`. Traces are only ever added."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            names = sorted(each.name for each in folder.iterdir())
        except OSError as error:
            problem = "it is not a folder" if error.errno == errno.EEXIST else error.strerror
            raise InputError(f"--corpus {folder}: {problem}; name a folder of traces") from None
        self._traces: dict[str, Trace] = {}
        self._files: dict[str, Path] = {}
        for name in names:
            # Hidden files are another run's drafts, or what an editor or macOS leaves behind.
            if name.lower().endswith(".json") and not name.startswith("."):
                trace = _read(folder / name)
                self._traces.setdefault(_digest(trace), trace)
                self._files.setdefault(_digest(trace), folder / name)

    @property
    def traces(self) -> dict[Path, Trace]:
        """Each trace that the folder had, once, by its file and the shortest first."""
        found = ((file, self._traces[digest]) for digest, file in self._files.items())
        return dict(sorted(found, key=lambda each: len(each[1].steps)))

    def keep(self, found: Iterable[tuple[Finding, str]]) -> list[Path]:
        """Add the traces that are new, and return their files.

        A known finding is not reduced, so each night would give it another trace: one is enough.
        """
        added = []
        for finding, text in found:
            trace = trace_file.loads(text)
            digest = _digest(trace)
            causes = {(each.machine, each.invariant, each.cause) for each in self._traces.values()}
            seen = (trace.machine, finding.invariant, finding.cause) in causes
            if digest in self._traces or (finding.known and seen):
                continue
            added.append(self._add(f"{finding.invariant}-{digest}", text))
            self._traces[digest] = trace
        return added

    def _add(self, stem: str, text: str) -> Path:
        file = self._folder / f"{stem}.json"
        try:
            # The name is taken if another run has just added this trace, or the user edited it.
            while file.exists() and file.read_bytes() != text.encode():
                file = file.with_stem(f"{file.stem}-again")
            files.write_atomically(file, text)
        except OSError as error:
            raise HarnessError(f"cannot add to --corpus {self._folder}: {error.strerror}") from None
        return file


def unjudged_features(trace: Trace, target: Target) -> str | None:
    """Why a trace says nothing about a target, if its steps ask for more than that promises."""
    lacking = set(chain(*map(features_used, (trace.steps, *trace.earlier)))) - target.features
    if not lacking:
        return None
    return f"its steps use {', '.join(sorted(lacking))}, which {target.label} does not declare"


def _read(file: Path) -> Trace:
    fix = "mend it, or move it out of the --corpus folder"
    if not file.is_file():
        raise InputError(f"{file}: not a file; {fix}")
    try:
        with file.open("rb") as stream:
            return trace_file.loads(stream.read(trace_file.MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; {fix}") from None
    except trace_file.TraceError as error:
        raise InputError(f"{file}: {error} ({fix})") from None


def _digest(trace: Trace) -> str:
    """Traces that do the same are the same, whatever they showed, and on whatever target."""
    features = None if trace.features is None else tuple(sorted(trace.features))
    bare = Trace(trace.steps, trace.machine, features=features, earlier=trace.earlier)
    return sha256(trace_file.dumps(bare).encode()).hexdigest()[:12]
