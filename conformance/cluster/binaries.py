"""Released programs from conda-forge, fetched once and kept in the user's cache folder."""

import os
import platform
import re
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from conformance.errors import HarnessError, InputError
from conformance.processes import Process, scratch_folder

_DOWNLOAD_SECONDS = 3600
_VERSION = re.compile(r"[0-9][0-9A-Za-z.]{0,31}")


class NotBuiltError(InputError):
    """The channel has no such release for this platform."""


def cache_folder() -> Path:
    chosen = os.environ.get("SCHEDCHECK_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("schedcheck")


def fetch(package: str, version: str) -> Path:
    """The folder of a package's executables. Once cached, this needs no network and no lock."""
    if not _VERSION.fullmatch(version):
        raise InputError(f"{version!r} is not a version of {package}: write it like 1.34.3")
    prefix = cache_folder() / f"{sys.platform}-{platform.machine()}" / f"{package}-{version}"
    if not prefix.is_dir():
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(prefix.with_name(f"{prefix.name}.lock")):
                if not prefix.is_dir():
                    _download(package, version, prefix)
        except OSError as error:
            raise HarnessError(
                f"cannot keep {package} {version} in {cache_folder()}: {error.strerror}. "
                "Set SCHEDCHECK_CACHE to a writable folder with 1 GB free."
            ) from error
    return prefix / "bin"


def _download(package: str, version: str, prefix: Path) -> None:
    with scratch_folder(prefix.parent) as scratch:
        command = [sys.executable, "-P", "-m", "conformance.cluster.download", package, version]
        env = {**os.environ, "TMPDIR": str(scratch)}
        with Process([*command, scratch, prefix], log=scratch / "log", env=env, pipes=True) as job:
            answer = job.stdout.readline().decode().strip()
            if answer == "found":
                print(f"Fetching {package} {version} into {cache_folder()}", file=sys.stderr)
            elif answer:
                raise NotBuiltError(answer)
            if job.wait(_DOWNLOAD_SECONDS) != 0:
                raise HarnessError(
                    f"cannot fetch {package} {version} from conda-forge: "
                    f"{job.log_tail(10) or 'the download did not finish'}\n"
                    f"The first run needs the network, and 1 GB free in {cache_folder()}."
                )
        (scratch / "prefix").rename(prefix)
