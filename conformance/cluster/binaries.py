"""Released programs from conda-forge, fetched once and kept in the user's cache folder."""

import asyncio
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from conformance.errors import HarnessError, InputError
from conformance.processes import scratch_folder

CHANNEL = "conda-forge"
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
        try:
            asyncio.run(_install(package, version, scratch, prefix))
        except InputError:
            raise
        except Exception as error:  # py-rattler's errors share no base class.
            raise HarnessError(
                f"cannot fetch {package} {version} from {CHANNEL}: {error}\n"
                "The first run needs the network; later runs use the cache."
            ) from error
        shutil.move(scratch / "prefix", prefix)


async def _install(package: str, version: str, scratch: Path, prefix: Path) -> None:
    import rattler  # Slow and large, and a run with its cache filled never needs it.

    gateway = rattler.Gateway(cache_dir=scratch / "index")
    found = await gateway.query([CHANNEL], [rattler.Subdir.current()], [package], recursive=False)
    releases = [str(each) for each in sorted({r.version for records in found for r in records})]
    if version not in releases:
        choice = f"choose from {', '.join(releases)}" if releases else "it has none"
        raise NotBuiltError(
            f"unknown version {version!r} of {package} on {CHANNEL} "
            f"for {rattler.Subdir.current()}: {choice}"
        )
    print(f"Fetching {package} {version} into {cache_folder()}", file=sys.stderr, flush=True)
    records = await rattler.solve(
        [CHANNEL],
        [f"{package} =={version}"],
        gateway=gateway,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        scratch / "prefix",
        cache_dir=scratch / "packages",
        alternative_target_prefix=prefix,
        show_progress=False,
    )
