"""The limits on TOML text that have to hold before it is parsed.

The parser's memory grows with the square of the length of a dotted key, and it cannot say where a
number is too long.
"""

import re

from strategies.steps.documents import MAX_DIGITS

MAX_KEY_PARTS = 32
MAX_VALUES = 50_000

# A missing end is allowed, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\(?s:.)|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*"
)
_LONG_NUMBER = re.compile(rf"(?<![\w.-])[+-]?[0-9][0-9_]{{{2 * MAX_DIGITS},}}+(?![\w-]|\s*=)")


def excess(text: str) -> str | None:
    """What in the text is past a limit, and where."""
    bare = _STRING_OR_COMMENT.sub(lambda found: '"' + "\n" * found[0].count("\n"), text)
    for number, line in enumerate(bare.split("\n"), 1):
        if any(part.count(".") >= MAX_KEY_PARTS for part in re.split("[,=]", line)):
            problem = f"a dotted key has more than the limit of {MAX_KEY_PARTS} parts"
        elif _LONG_NUMBER.search(line):
            problem = f"must be a finite number, of at most {MAX_DIGITS} digits"
        else:
            continue
        start = text.split("\n")[number - 1].strip()[:40]
        return f"line {number}, {start!r}...: {problem}"
    if sum(map(bare.count, ".,=[")) > MAX_VALUES:
        return (
            f"it has more than the limit of {MAX_VALUES} keys and values: move objects to manifests"
        )
    return None
