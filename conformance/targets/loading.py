"""From the TARGET of a command line to a target that is ready to run."""

import sys
from collections.abc import Mapping

from conformance.cluster.binaries import fetch
from conformance.errors import InputError
from conformance.targets import launch, paths, settings
from conformance.targets.extending import BUILTIN, builtin_file, builtin_names, read_target
from conformance.targets.manifests import read_manifests
from conformance.targets.model import Target
from conformance.targets.rule import load_rule
from conformance.targets.variables import fill

__all__ = [
    "BUILTIN",
    "DEFAULT_TARGET",
    "builtin_file",
    "builtin_names",
    "load_target",
    "read_target",
]

DEFAULT_TARGET = "kube-scheduler"


def load_target(text: str, variables: Mapping[str, str] = {}) -> Target:
    """Load `NAME[@VERSION]`, `reference+FLAW` or a path, fetching its package if it uses one.

    Every mistake that shows without a cluster is raised here, as an InputError.
    """
    target = read_target(text)
    target = paths.with_templates_read(target, target.here, target.spec)
    given = settings.absolute(target, variables)
    values = settings.user_values(target, given, target.spec) | {
        "python": sys.executable,
        "here": str(target.here),
        "scheduler_name": target.scheduler_name,
    }
    timing = settings.timing(target, given)
    if target.version:
        values["version"] = target.version
    if target.package and target.release and settings.is_used(target, "package"):
        values["package"] = _fetched(target, target.package, target.release)
    image = target.image and fill(target.image, values)
    target = target.model_copy(
        update={"settings": given, "values": values, "timing": timing, "image": image}
    )
    launch.check_programs(target)
    read_manifests(target)
    load_rule(target)
    return target


def _fetched(target: Target, package: str, release: str) -> str:
    try:
        return str(fetch(package, release))
    except InputError as error:
        field = "extends" if (target.default_baseline or "").endswith(f"@{release}") else "version"
        raise InputError(f"{target.spec}: {field}: {error}") from None
