"""Keeps secrets out of all that is written: whoever learns one names it here."""

import re

MASK = "***"

# A shorter value, such as `1` or `info`, is no secret, and masking it would garble every log.
_SHORTEST = 6
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+@")
_secrets: set[str] = set()


def keep_secret(*values: str) -> None:
    """Mask these values from now on, in this process."""
    lines = (line.strip() for value in values for line in value.splitlines())
    _secrets.update(line for line in lines if len(line) >= _SHORTEST)


def masked(text: str) -> str:
    """The text without any secret, or any password of a URL."""
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text)
