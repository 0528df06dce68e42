"""Rebuilds a file from the rows that can still be read, for damage to a page that sessions share."""

import logging
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from flocktrack_service.stores.base import unavailable
from flocktrack_service.stores.sqlite.schema import connect, is_damage, pragma

log = logging.getLogger("flocktrack")

COPIES = 3
"""On the disk meanwhile: the damaged file, the rebuilt one, and that once more in the log."""


def repair(path: Path) -> None:
    """In place and in one commit, so that a crash changes nothing and other servers can stay connected."""
    with (
        tempfile.TemporaryDirectory(prefix=f"{path.name}-repair-", dir=path.parent) as folder,
        closing(connect(Path(folder, "rebuilt"))) as rebuilt,
        closing(connect(path)) as damaged,
        closing(connect(path)) as target,
    ):
        target.execute("BEGIN IMMEDIATE")
        version = pragma(damaged, "data_version")
        with closing(connect(Path(folder, "damaged"))) as copy:
            damaged.backup(copy)
        _salvage(damaged, rebuilt)

        def check_unchanged(status: int, remaining: int, _: int) -> None:
            if status == sqlite3.SQLITE_BUSY or (remaining and pragma(damaged, "data_version") != version):
                raise unavailable("another server wrote to it while it was being repaired")

        # A backup takes the lock for itself, and another writer could get in between.
        target.rollback()
        rebuilt.backup(target, pages=4, progress=check_unchanged)
        kept = Path(folder, "damaged").replace(path.with_name(f"{path.name}-damaged-{time.time():.0f}"))
    log.error("the store was damaged and has been rebuilt; the damaged file is kept as %s", kept)


def _salvage(damaged: sqlite3.Connection, rebuilt: sqlite3.Connection) -> None:
    with rebuilt:
        rebuilt.execute("BEGIN")
        rebuilt.executemany("INSERT INTO secret VALUES (?, ?)", _readable(damaged, "SELECT * FROM secret"))
        rebuilt.executemany(
            "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, ?, ?, ?)", _rows(damaged, "sessions")
        )
        # A session whose row is lost stays listed as damaged, and its owner can still export its state.
        rebuilt.executemany(
            "INSERT OR IGNORE INTO sessions VALUES (?, ?, 0, 0, NULL, '')",
            _readable(damaged, "SELECT id, owner FROM sessions INDEXED BY by_owner ORDER BY owner, id"),
        )
        rebuilt.executemany(
            "INSERT OR IGNORE INTO states SELECT id, ? FROM sessions WHERE id = ?",
            ((state, id) for id, state in _rows(damaged, "states")),
        )


def _rows(db: sqlite3.Connection, table: str) -> Iterator[Any]:
    """A scan stops at a damaged page, so rows are looked for through both the table and its index."""
    scans = f"SELECT rowid FROM {table} NOT INDEXED", f"SELECT rowid FROM {table} ORDER BY id"
    for rowid in sorted({rowid for scan in scans for [rowid] in _readable(db, scan)}):
        yield from _readable(db, f"SELECT * FROM {table} WHERE rowid = ?", rowid)


def _readable(db: sqlite3.Connection, query: str, *parameters: object) -> Iterator[Any]:
    try:
        yield from db.execute(query, parameters)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
