"""`schedcheck init`: a commented target file to start from."""

import shlex
import textwrap
from collections.abc import Callable
from pathlib import Path

from conformance.errors import InputError
from strategies.features import Feature

NAME = "schedcheck.toml"


def init(folder: Path, say: Callable[[str], None]) -> None:
    path = folder / NAME
    starter = Path(__file__).with_name("starter.toml").read_text("utf-8")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter.replace("#FEATURES", "\n".join(map(_offer, Feature))))
    except FileExistsError:
        raise InputError(f"{path} already exists: edit it, or move it away first") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    say(f"Wrote {path}. Fill in its command and scheduler_name, then run:")
    say(f"  schedcheck doctor {shlex.quote(str(path))}")


def _offer(feature: Feature) -> str:
    promise = textwrap.fill(
        feature.promise, 96, initial_indent="    ## ", subsequent_indent="    ## "
    )
    return f'{promise}\n    # "{feature}",'
