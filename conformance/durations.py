"""Durations as people write them, for the command line and for target files."""

import re

MAX_HOURS = 100_000
_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_PART = rf"({_NUMBER})\s*(ms|s|m|h)\s*"


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `10m`, `1h30m`, `250ms` or a bare number. Raises ValueError otherwise."""
    written = text.strip().lower()
    shown = repr(text if len(text) <= 40 else f"{text[:40]}...")
    fix = "write it like 90s, 10m, 1h30m or 250ms"
    if re.fullmatch(_NUMBER, written):
        seconds = float(written)
    elif re.fullmatch(f"(?:{_PART})++", written):
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_PART, written))
    else:
        raise ValueError(f"{shown} is not a duration: {fix}")
    if seconds > MAX_HOURS * _SECONDS["h"]:
        raise ValueError(f"{shown} is longer than the limit of {MAX_HOURS}h: {fix}")
    return seconds
