"""Fetch one package from one source: `python -m` this with SOURCE PACKAGE VERSION SCRATCH PREFIX.

It is a process of its own so that it can be ended at any point: neither py-rattler's threads nor a
name lookup can be interrupted. It leaves the package in SCRATCH/prefix, ready to be moved to
PREFIX. If it fails, its standard error says why, and the exit code is that of the error.
"""

import asyncio
import hashlib
import os
import shutil
import sys
import tarfile
import threading
from pathlib import Path

import rattler
import requests
import yaml
from packaging.version import Version

from conformance.cluster.progress import write_count
from conformance.cluster.sources import Platform, Source
from conformance.cluster.versions import minor_of
from conformance.errors import HarnessError, InputError

UPSTREAM_MIRROR = "SCHEDCHECK_KUBERNETES_MIRROR"
ENVTEST_MIRROR = "SCHEDCHECK_ENVTEST_MIRROR"
_UPSTREAM = "https://dl.k8s.io"
_ENVTEST = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD"
_BLOCK_BYTES = 64 * 1024


class _CondaCounter(rattler.InstallerReporter):
    """Counts what py-rattler receives, which it may keep out of sight until a package is whole."""

    def __init__(self, scratch: Path, expected: int) -> None:
        self._scratch, self._expected = scratch, expected
        self._received: dict[int, int] = {}
        self._lock = threading.Lock()
        write_count(scratch, 0, expected)

    def on_download_start(self, cache_entry: int) -> int:
        with self._lock:
            index = len(self._received)
            self._received[index] = 0
        return index

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        with self._lock:
            if progress - self._received[download_idx] >= _BLOCK_BYTES:
                self._received[download_idx] = progress
                write_count(self._scratch, sum(self._received.values()), self._expected)


async def _from_conda(package: str, version: str, scratch: Path, prefix: Path) -> None:
    channel = Source.CONDA.value
    gateway, platform = rattler.Gateway(cache_dir=scratch / "index"), rattler.Subdir.current()
    found = await gateway.query([channel], [platform], [package], recursive=False)
    releases = [str(each) for each in sorted({r.version for records in found for r in records})]
    if version not in releases:
        raise InputError(f"{channel}, for {platform}, has {', '.join(releases) or 'none'}")
    write_count(scratch, 0, 0)
    records = await rattler.solve(
        [channel],
        [f"{package} =={version}"],
        gateway=gateway,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # The protocol's other methods do nothing, which mypy takes for abstract.
    counter = _CondaCounter(scratch, sum(r.size or 0 for r in records))  # type: ignore[abstract]
    await rattler.install(
        records,
        scratch / "prefix",
        cache_dir=scratch / "packages",
        alternative_target_prefix=prefix,
        reporter=counter,
    )


def _from_upstream(version: str, scratch: Path) -> None:
    base, where = _mirror(UPSTREAM_MIRROR) or _UPSTREAM, Platform.current()
    for name in ("kube-apiserver", "kube-scheduler"):
        url = f"{base}/v{version}/bin/{where.system}/{where.architecture}/{name}"
        published = requests.get(f"{url}.sha256")
        if published.status_code == 404:
            raise InputError(f"there is no {url}.sha256")
        published.raise_for_status()
        checksum = published.text.strip().partition(" ")[0]
        _save(url, scratch / name, "sha256", checksum)
        (scratch / name).rename(_program(scratch, name)).chmod(0o755)


def _from_envtest(version: str, scratch: Path) -> None:
    mirror, where = _mirror(ENVTEST_MIRROR), Platform.current()
    url = f"{mirror or _ENVTEST}/envtest-releases.yaml"
    index = requests.get(url)
    index.raise_for_status()
    try:
        archives = {
            release.removeprefix("v"): (name, files[name]["selfLink"], files[name]["hash"])
            for release, files in yaml.safe_load(index.content)["releases"].items()
            if (name := f"envtest-{release}-{where}.tar.gz") in files
        }
        releases = sorted(archives, key=Version)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError) as error:
        raise HarnessError(f"{url} is not envtest's list of releases") from error
    # envtest builds only some of the patch releases.
    alike = [each for each in releases if minor_of(each) == minor_of(version)]
    if not alike:
        raise InputError(f"envtest, for {where}, has {', '.join(releases) or 'none'}")
    name, link, checksum = archives[version if version in alike else alike[-1]]
    _save(f"{mirror}/{name}" if mirror else link, scratch / "archive", "sha512", checksum)
    with tarfile.open(scratch / "archive") as archive:
        for program in ("kube-apiserver", "etcd"):
            member = archive.extractfile(f"controller-tools/envtest/{program}")
            if member is None:
                raise HarnessError(f"{program} in {name} is not a file")
            with _program(scratch, program).open("wb") as file:
                shutil.copyfileobj(member, file)
            _program(scratch, program).chmod(0o755)


def _mirror(variable: str) -> str:
    return os.environ.get(variable, "").strip().rstrip("/")


def _program(scratch: Path, name: str) -> Path:
    (scratch / "prefix/bin").mkdir(parents=True, exist_ok=True)
    return scratch / "prefix/bin" / name


def _save(url: str, path: Path, algorithm: str, checksum: str) -> None:
    """Download a file and check it. The parent process ends a download that stalls."""
    digest = hashlib.new(algorithm)
    with requests.get(url, stream=True) as response, path.open("wb") as file:
        response.raise_for_status()
        expected = int(response.headers.get("Content-Length", 0))
        write_count(path.parent, 0, expected)
        for block in response.iter_content(_BLOCK_BYTES):
            digest.update(block)
            file.write(block)
            write_count(path.parent, file.tell(), expected)
    if digest.hexdigest() != str(checksum).lower():
        raise HarnessError(
            f"{url} has the wrong checksum: its {algorithm} is {digest.hexdigest()}, and "
            f"{str(checksum)[:128]!r} is published. Nothing was kept: try again, and check any "
            "mirror or proxy on the way"
        )


def _main(source: str, package: str, version: str, scratch: str, prefix: str) -> None:
    match Source[source]:
        case Source.CONDA:
            asyncio.run(_from_conda(package, version, Path(scratch), Path(prefix)))
        case Source.UPSTREAM:
            _from_upstream(version, Path(scratch))
        case Source.ENVTEST:
            _from_envtest(version, Path(scratch))


if __name__ == "__main__":
    code = 0
    try:
        _main(*sys.argv[1:])
    except Exception as error:  # py-rattler's errors share no base class.
        print(error, file=sys.stderr, flush=True)
        code = getattr(error, "exit_code", HarnessError.exit_code)
    # py-rattler's threads can crash an interpreter that is shutting down, so skip that.
    os._exit(code)
