"""Keeping text from the subject or the user as text, wherever it is shown."""

import os
import shlex
from collections.abc import Iterable
from urllib.parse import quote


def visible(text: str) -> str:
    """One line, with control, format and unassigned characters spelt as Python escapes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )


def visible_lines(text: str) -> list[str]:
    return [visible(line.removesuffix("\r")) for line in text.rstrip("\n").split("\n")]


def shell(words: Iterable[str]) -> str:
    """A command on one printable line that a shell splits into exactly these words."""
    return " ".join(map(_shell_word, words))


def toml(text: str) -> str:
    """A TOML string on one printable line."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in escaped) + '"'


def web_link(link: str | None) -> str | None:
    """The address to link to, if it is one that only navigates."""
    if not link or not link.lower().startswith(("https://", "http://")):
        return None
    return quote(link, safe="%/:?#=&@+,;~", errors="replace")


def _shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    parts = (
        char
        if char.isprintable() and char not in "\\'"
        else "".join(f"\\{byte:03o}" for byte in os.fsencode(char))
        for char in word
    )
    return f"$'{''.join(parts)}'"
