"""The guidance file, which the lanes of one machine share. It is an SQLite database."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

FILE = "guidance.sqlite"
VERSION = 1
MOST_EXAMPLES, MOST_OBSERVATIONS, MOST_TRACE_BYTES = 500, 50_000, 32_000
# Above what those limits allow.
MOST_BYTES = 24 << 20

_TABLES = f"""
CREATE TABLE IF NOT EXISTS examples (id INTEGER PRIMARY KEY AUTOINCREMENT, trace TEXT);
CREATE TABLE IF NOT EXISTS observations (digest BLOB UNIQUE, hits INT, example INT, step INT);
CREATE TABLE IF NOT EXISTS aims (situation TEXT PRIMARY KEY, count INT);
PRAGMA user_version = {VERSION};
"""


@dataclass(frozen=True)
class Kept:
    """A trace as text, and the number of its step that reached something rare."""

    trace: str
    step: int


class GuidanceFile:
    """The examples that reached something first, and how often each situation was aimed at.

    Any method may raise sqlite3.Error.
    """

    def __init__(self, file: Path) -> None:
        self._db = sqlite3.connect(file, timeout=20, isolation_level="IMMEDIATE")
        self._db.executescript(f"PRAGMA synchronous = OFF; {_TABLES}")

    def close(self) -> None:
        self._db.close()

    def add(self, observations: Mapping[str, int], trace: str | None) -> int:
        """Count what an example reached. Gives how much is new, and keeps its trace if any is."""
        digests = {
            blake2b(each.encode(), digest_size=8).digest(): n for each, n in observations.items()
        }
        hit = "UPDATE observations SET hits = hits + 1 WHERE digest = ?"
        with self._db as db:
            new = {each: n for each, n in digests.items() if not db.execute(hit, [each]).rowcount}
            example = None
            if new and trace and len(trace) <= MOST_TRACE_BYTES:
                example = db.execute("INSERT INTO examples (trace) VALUES (?)", [trace]).lastrowid
            rows = [(digest, example, step) for digest, step in new.items()]
            db.executemany("INSERT INTO observations VALUES (?, 1, ?, ?)", rows)
            for table, most in (("examples", MOST_EXAMPLES), ("observations", MOST_OBSERVATIONS)):
                newest = f"(SELECT max(rowid) FROM {table})"
                db.execute(f"DELETE FROM {table} WHERE rowid <= {newest} - ?", [most])
        return len(new)

    def rarest(self) -> Kept | None:
        """The example of an observation that has come up least. Being chosen counts as that."""
        with self._db as db:
            chosen = db.execute(
                "SELECT observations.rowid, example, step FROM observations "
                "WHERE example IN (SELECT id FROM examples) ORDER BY hits, random() LIMIT 1"
            ).fetchall()
            for row, example, step in chosen:
                db.execute("UPDATE observations SET hits = hits + 1 WHERE rowid = ?", [row])
                for (trace,) in db.execute("SELECT trace FROM examples WHERE id = ?", [example]):
                    return Kept(str(trace), int(step))
        return None

    def exchange_aims(self, added: Mapping[str, int]) -> dict[str, int]:
        """Add one lane's counts, and give those of all lanes."""
        upsert = "INSERT INTO aims VALUES (?1, ?2) ON CONFLICT DO UPDATE SET count = count + ?2"
        with self._db as db:
            db.executemany(upsert, added.items())
            return dict(db.execute("SELECT situation, count FROM aims"))

    def forget_aims(self) -> None:
        """They say what a run has steered clear of, which the next must not take over."""
        with self._db as db:
            db.execute("DELETE FROM aims")
