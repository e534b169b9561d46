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
from pathlib import Path

import requests
import yaml
from packaging.version import Version

from conformance.cluster.progress import EXPECTED_FILE
from conformance.cluster.sources import Platform, Source
from conformance.cluster.versions import minor_of
from conformance.errors import HarnessError, InputError

UPSTREAM_MIRROR = "SCHEDCHECK_KUBERNETES_MIRROR"
ENVTEST_MIRROR = "SCHEDCHECK_ENVTEST_MIRROR"
_UPSTREAM = "https://dl.k8s.io"
_ENVTEST = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD"
_BLOCK_BYTES = 16 * 1024


async def _from_conda(package: str, version: str, scratch: Path, prefix: Path) -> None:
    import rattler

    channel = Source.CONDA.value
    gateway, platform = rattler.Gateway(cache_dir=scratch / "index"), rattler.Subdir.current()
    found = await gateway.query([channel], [platform], [package], recursive=False)
    releases = [str(each) for each in sorted({r.version for records in found for r in records})]
    if version not in releases:
        raise InputError(f"{channel}, for {platform}, has {', '.join(releases) or 'none'}")
    (scratch / EXPECTED_FILE).touch()
    records = await rattler.solve(
        [channel],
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
    with requests.get(url, stream=True) as response, path.open("wb", buffering=0) as file:
        response.raise_for_status()
        with (path.parent / EXPECTED_FILE).open("a") as expected:
            print(response.headers.get("Content-Length", ""), file=expected)
        for block in response.iter_content(_BLOCK_BYTES):
            digest.update(block)
            file.write(block)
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
    try:
        _main(*sys.argv[1:])
    except Exception as error:  # py-rattler's errors share no base class.
        print(error, file=sys.stderr)
        sys.exit(getattr(error, "exit_code", HarnessError.exit_code))
