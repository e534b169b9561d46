"""Carries the guidance file from the corpus into a run, and back."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from conformance.guidance.store import FILE, MOST_BYTES, VERSION, GuidanceFile
from reports.files import staged


@contextmanager
def carried_over(corpus: Path, folder: Path, warn: Callable[[str], None]) -> Iterator[None]:
    """The lanes work on a copy in `folder`, so that runs can share a corpus. The last one wins."""
    saved, working = corpus / FILE, folder / FILE
    if saved.exists() and (problem := _copy_in(saved, working)):
        working.unlink(missing_ok=True)
        warn(f"{saved} {problem}: the search goes on without it, and replaces it")
    yield
    try:
        if working.exists():
            with closing(GuidanceFile(working)) as store:
                store.forget_aims()
            with staged(corpus, "") as draft:
                shutil.copyfile(working, draft).replace(saved)
    except (OSError, sqlite3.Error) as error:
        warn(f"{saved} is not updated: {error}")


def _copy_in(saved: Path, working: Path) -> str | None:
    """What is wrong with the file, if anything."""
    try:
        if saved.stat().st_size > MOST_BYTES:
            return f"is larger than {MOST_BYTES >> 20} MiB"
        with closing(sqlite3.connect(shutil.copyfile(saved, working))) as db:
            if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
                return "is damaged"
            if db.execute("PRAGMA user_version").fetchone() != (VERSION,):
                return f"is not a guidance file of version {VERSION}"
    except OSError as error:
        return f"cannot be read ({error.strerror or error})"
    except sqlite3.Error:
        return "is damaged"
    return None
