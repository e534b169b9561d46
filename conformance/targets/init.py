"""`schedcheck init`: a commented target file to start from."""

import shlex
from collections.abc import Callable
from pathlib import Path

from conformance.errors import InputError
from conformance.targets.loading import DEFAULT_TARGET, read_target

NAME = "schedcheck.toml"


def init(folder: Path, say: Callable[[str], None]) -> None:
    path = folder / NAME
    starter = Path(__file__).with_name("starter.toml").read_text("utf-8")
    upstream = read_target(DEFAULT_TARGET).upstream or DEFAULT_TARGET
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter.replace("#UPSTREAM", upstream))
    except FileExistsError:
        raise InputError(f"{path} already exists: edit it, or move it away first") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    say(f"Wrote {path}. Fill in its command and the release that it extends, then run:")
    say(f"  schedcheck doctor {shlex.quote(str(path))}")
