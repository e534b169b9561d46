"""A record of a cached package's programs, by which damage to one is noticed."""

import hashlib
import json
from pathlib import Path

_RECORD = "schedcheck-programs.json"


def record_programs(prefix: Path) -> None:
    programs = {
        path.name: [path.stat().st_size, path.stat().st_mtime_ns, _digest(path)]
        for path in prefix.glob("bin/*")
        if path.is_file()
    }
    (prefix / _RECORD).write_text(json.dumps(programs))


def damaged_file(prefix: Path) -> Path | None:
    """A file that is not as it was installed. A folder without a record has none.

    A program is read only if its size is right and its time is not, as after a write or a copy.
    """
    path: Path = prefix / _RECORD
    if not path.exists():
        return None
    try:
        for name, (size, modified, digest) in json.loads(path.read_bytes()).items():
            path = prefix / "bin" / str(name)
            status = path.stat()
            if status.st_size != size:
                return path
            if status.st_mtime_ns != modified and _digest(path) != digest:
                return path
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return path
    return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
