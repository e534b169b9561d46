"""Writes that leave a file whole or untouched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


@contextmanager
def staged(folder: Path, text: str) -> Iterator[Path]:
    """A complete hidden file in `folder`, which is removed again unless it has been renamed."""
    draft = folder / f".schedcheck-{uuid4().hex}.part"
    try:
        with draft.open("xb") as stream:
            stream.write(text.encode(errors="backslashreplace"))
            stream.flush()
            # Some file systems tell of a full disk only now.
            os.fsync(stream.fileno())
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(file: Path, text: str) -> None:
    with staged(file.parent, text) as draft:
        draft.replace(file)


def prepare(folder: Path) -> None:
    """Make a folder, and raise OSError now if it cannot be written to."""
    folder.mkdir(parents=True, exist_ok=True)
    with staged(folder, ""):
        pass
