"""`schedcheck list`: one name a line when piped, and with a description on a terminal."""

import sys
from collections.abc import Callable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from conformance.errors import InputError, unknown
from conformance.invariants.catalogue import INVARIANTS
from conformance.targets.extending import builtin_names, read_target
from reference_impl.flaws import FLAWS
from strategies.features import Feature


def _target(name: str) -> str:
    file = read_target(name)
    needs = [f"--set {key}=..." for key, each in file.variables.items() if each.default is None]
    kind = " ".join(filter(None, (file.kind, file.version)))
    return f"{kind}; needs {' '.join(needs)}" if needs else kind


_LISTS: dict[str, Callable[[], dict[str, str]]] = {
    "targets": lambda: {name: _target(name) for name in builtin_names()},
    "invariants": lambda: {each.id: each.guarantee for each in INVARIANTS},
    "features": lambda: {str(each): each.promise for each in Feature},
    "flaws": lambda: {name: f"{each.summary} ({each.origin})" for name, each in FLAWS.items()},
}


def show(what: str) -> None:
    if what not in _LISTS:
        raise InputError(unknown("list", what, _LISTS))
    rows = _LISTS[what]()
    if not sys.stdout.isatty():
        print(*rows, sep="\n", flush=True)
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    for name, description in rows.items():
        table.add_row(Text(name), Text(description))
    Console().print(table)
