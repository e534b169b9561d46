"""Released programs, fetched once and kept in the user's cache folder."""

import errno
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from conformance.cluster.integrity import damaged_file, record_programs
from conformance.cluster.progress import COUNT_FILE, await_download
from conformance.cluster.sources import ENVTEST, KUBERNETES, Platform, Source, sources
from conformance.errors import HarnessError, InputError
from conformance.masking import masked
from conformance.processes import Process, scratch_folder

ASSETS = "KUBEBUILDER_ASSETS"
_VERSION = re.compile(r"[0-9][0-9A-Za-z.]{0,31}")
_KUBERNETES_VERSION = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){2}(-(alpha|beta|rc)\.[0-9]{1,9})?")
_OWN_BUILD = f"or set {ASSETS} to a folder with your own build"


def cache_folder() -> Path:
    chosen = os.environ.get("SCHEDCHECK_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("schedcheck")


def assets_folder() -> Path | None:
    """The folder of the user's own programs, if the environment names one."""
    chosen = os.environ.get(ASSETS)
    return Path(chosen).expanduser().absolute() if chosen else None


def fetch(package: str, version: str) -> Path:
    """The folder of a package's executables.

    For Kubernetes, that is the user's own folder if its kube-scheduler is of this release.
    """
    own = assets_folder() if package == KUBERNETES else None
    if own and _release_of(own / "kube-scheduler") == version:
        return own
    return fetch_published(package, version)


def fetch_published(package: str, version: str) -> Path:
    """The folder of a package as it was released. Once cached, this needs no network or lock."""
    shape = _KUBERNETES_VERSION if package in (KUBERNETES, ENVTEST) else _VERSION
    if not shape.fullmatch(version):
        raise InputError(f"{version!r} is not a version of {package}: write it like 1.34.3")
    prefix = cache_folder() / f"{sys.platform}-{platform.machine()}" / f"{package}-{version}"
    try:
        if not prefix.is_dir() or damaged_file(prefix):
            with _locked(prefix, f"{package} {version}"):
                if damaged := damaged_file(prefix):
                    _say(f"{damaged} is damaged, so {package} {version} is fetched again")
                if damaged or not prefix.is_dir():
                    _install(package, version, prefix)
    except OSError as error:
        fix = "Set SCHEDCHECK_CACHE to a writable folder with 1 GB free."
        raise HarnessError(
            f"cannot keep {package} {version} in {cache_folder()}: {error.strerror}. "
            + ("Raise `ulimit -n`." if error.errno == errno.EMFILE else fix)
        ) from error
    return prefix / "bin"


def _release_of(program: Path) -> str | None:
    try:
        said = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    return said.decode(errors="replace").strip().removeprefix("Kubernetes v").partition("+")[0]


@contextmanager
def _locked(prefix: Path, name: str) -> Iterator[None]:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(prefix.with_name(f"{prefix.name}.lock"))

    def acquired(seconds: float) -> bool:
        with suppress(Timeout):
            lock.acquire(timeout=seconds)
        return lock.is_locked

    try:
        if not acquired(0):
            _say(f"Waiting for another process, which is fetching {name}")
            try:
                await_download(name, prefix.parent, acquired, shown=False)
            except HarnessError as error:
                raise HarnessError(
                    f"cannot fetch {name}: {error}. Another process holds {lock.lock_file}."
                ) from error
        yield
    finally:
        lock.release()


def _install(package: str, version: str, prefix: Path) -> None:
    lacking = []
    for source in sources(package, version, Platform.current()):
        try:
            return _download(source, package, version, prefix)
        except InputError as error:
            lacking.append(str(error))
    why = "; ".join(lacking) or f"nobody publishes it for {Platform.current()}"
    own = f", {_OWN_BUILD}" if package in (KUBERNETES, ENVTEST) else ""
    raise InputError(f"unknown version {version!r} of {package}: {why}. Choose another{own}.")


def _download(source: Source, package: str, version: str, prefix: Path) -> None:
    """Raises InputError if the source lacks the release."""
    name = f"{package} {version}"
    with scratch_folder(prefix.parent) as scratch:
        command = [sys.executable, "-P", "-m", "conformance.cluster.download", source.name]
        env = {**os.environ, "TMPDIR": str(scratch)}
        arguments = [package, version, str(scratch), str(prefix)]
        with Process([*command, *arguments], log=scratch / "log", env=env) as job:
            try:
                _follow(job, name, source, scratch)
            except HarnessError as error:
                raise HarnessError(
                    f"cannot fetch {name} from {source}: {error}\n"
                    f"The first run needs the network, and 1 GB free in {cache_folder()}."
                ) from error
        record_programs(scratch / "prefix")
        if prefix.exists():
            prefix.rename(scratch / "damaged")
        (scratch / "prefix").rename(prefix)


def _follow(job: Process, name: str, source: Source, scratch: Path) -> None:
    announced = False

    def finished(seconds: float) -> bool:
        # A source that lacks the release says so at once, and then nothing is being fetched.
        nonlocal announced
        code = job.wait(seconds)
        if not announced and (code == 0 or (scratch / COUNT_FILE).exists()):
            _say(f"Fetching {name} from {source} into {cache_folder()}")
            announced = True
        return code is not None

    await_download(name, scratch, finished)
    if code := job.exit_code():
        blame = InputError if code == InputError.exit_code else HarnessError
        raise blame(masked(job.log_tail(10)) or f"the download ended with code {code}")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
