"""The released causes that named one bug each. They live on in aliases.toml, for old waivers."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.findings.fact import Fact
from conformance.findings.signature import Signature, contained, matching


@dataclass(frozen=True)
class Alias:
    cause: str
    signature: Signature


ALIASES = tuple(
    Alias(**each)
    for each in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["aliases"]
)


def aliases_of(symptom: str, facts: Sequence[Fact]) -> Iterator[Alias]:
    """The aliases whose signatures a failure contains, each with its cause spelt out."""
    for alias in ALIASES:
        if contained(alias.signature, facts):
            for fact in matching(alias.signature[0], facts):
                last = fact.text.rpartition("/")[2]
                cause = alias.cause.format(*symptom.split("/"), symptom=symptom, trigger=last)
                yield Alias(cause, alias.signature)
