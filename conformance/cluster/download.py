"""Install one package from conda-forge: `python -m` this with PACKAGE VERSION SCRATCH PREFIX.

It is a process of its own because py-rattler's threads cannot be interrupted. It prints one line:
`found`, or why there is no such release. If it fails after that, its standard error says why.
"""

import asyncio
import sys
from pathlib import Path

import rattler

CHANNEL = "conda-forge"


async def _install(package: str, version: str, scratch: Path, prefix: Path) -> None:
    """Install into `scratch`/prefix, ready to be moved to `prefix`."""
    gateway, platform = rattler.Gateway(cache_dir=scratch / "index"), rattler.Subdir.current()
    found = await gateway.query([CHANNEL], [platform], [package], recursive=False)
    releases = [str(each) for each in sorted({r.version for records in found for r in records})]
    if version not in releases:
        choice = f"choose from {', '.join(releases)}" if releases else "it has none"
        print(f"unknown version {version!r} of {package} on {CHANNEL} for {platform}: {choice}")
        return
    print("found", flush=True)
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


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])))
    except Exception as error:  # py-rattler's errors share no base class.
        sys.exit(str(error))
