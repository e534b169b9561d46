"""Turns an apiserver's refusal of the `[apiserver]` table into an error in the target's file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from conformance.cluster.apiserver import ApiServerSettings
from conformance.errors import HarnessError, InputError

_GATE = re.compile(r"[A-Za-z0-9]+")
_API = re.compile(r"[a-z0-9.-]+(/[a-z0-9]+){0,2}(=(true|false))?")
_LIKE = 'write an API version like "scheduling.k8s.io/v1beta1"'
# What kube-apiserver logs, the field at fault, and what to say.
_REFUSALS = (
    (
        r"unrecognized feature gate: (\w+)",
        "feature_gates",
        "this kube-apiserver has no gate {0!r}: correct or remove it, or choose a release that "
        "has it (`kube-apiserver --help` lists the gates)",
    ),
    (
        r"cannot set feature gate (\w+) to \w+, feature is locked to (\w+)",
        "feature_gates",
        "this kube-apiserver has locked {0} to {1}: remove it",
    ),
    (
        r"(\w+) is enabled, but depends on features that are disabled: \[([\w ]+)\]",
        "feature_gates",
        "{0} needs {1}: turn them on or off together",
    ),
    (
        r"(?:unknown api groups|group version|runtime-config invalid key) ([\w./-]+)",
        "runtime_config",
        f"this kube-apiserver has no API {{0!r}}: {_LIKE}, or choose a release that has it",
    ),
)


@contextmanager
def checking(wanted: ApiServerSettings) -> Iterator[None]:
    """Refuse settings of the wrong shape, and those on which this block's apiserver exits."""
    for gate in wanted.feature_gates:
        if not _GATE.fullmatch(gate):
            raise _error(wanted, "feature_gates", f"{gate!r} is not a name: write it like MyGate")
    for api in wanted.runtime_config:
        if not _API.fullmatch(api):
            raise _error(wanted, "runtime_config", f"{api!r}: {_LIKE}, one to a string")
    try:
        yield
    except HarnessError as error:
        for logged, field, message in _REFUSALS:
            if getattr(wanted, field) and (found := re.search(logged, str(error))):
                text = message.format(*found.groups())
                raise _error(wanted, field, text) from error
        raise


def refuse_for_external(wanted: ApiServerSettings) -> None:
    for field in ("feature_gates", "runtime_config"):
        if getattr(wanted, field):
            raise _error(
                wanted,
                field,
                "cannot be set on an apiserver that you started: drop --cluster, or start it with "
                f"--{field.replace('_', '-')} yourself and remove the field",
            )


def _error(wanted: ApiServerSettings, field: str, text: str) -> InputError:
    return InputError(f"{wanted.file}: apiserver.{field}: {text}")
