"""Sessions in one SQLite file, synced to disk on every commit."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flocktrack_service.stores.base import TIMEOUT, Head, Record, full, over_quota, unavailable

SCHEMA_VERSION = 1
# States have a table of their own, so that raising an epoch or listing never touches their pages.
# They fill hundreds of pages, and larger pages take fewer system calls.
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, epoch INTEGER NOT NULL, revision INTEGER NOT NULL,
    expires REAL, summary TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS states (id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, state BLOB);
CREATE TABLE IF NOT EXISTS owners (owner TEXT PRIMARY KEY, sessions INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS secret (only INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS by_owner ON sessions (owner, id);
CREATE INDEX IF NOT EXISTS by_expiry ON sessions (expires) WHERE expires IS NOT NULL;
CREATE TRIGGER IF NOT EXISTS counted AFTER INSERT ON sessions BEGIN
    INSERT INTO owners VALUES (new.owner, 1) ON CONFLICT (owner) DO UPDATE SET sessions = sessions + 1;
END;
CREATE TRIGGER IF NOT EXISTS uncounted AFTER DELETE ON sessions BEGIN
    UPDATE owners SET sessions = sessions - 1 WHERE owner = old.owner;
END;
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_VISIBLE = "owner = ? AND (expires IS NULL OR expires > ?)"
_HEADS = f"SELECT id, epoch, expires, summary FROM sessions WHERE {_VISIBLE}"
_RECORD = f"""SELECT id, owner, epoch, revision, expires, summary, state
    FROM sessions JOIN states USING (id) WHERE {_VISIBLE} AND id = ?"""


class _Connection:
    def __init__(self, path: Path, begin: str) -> None:
        self.db = sqlite3.connect(path, timeout=TIMEOUT, isolation_level=None, check_same_thread=False)
        self._begin = begin
        self._lock = threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if not self._lock.acquire(timeout=TIMEOUT):
            raise unavailable("the database is busy")
        try:
            with self.db:
                self.db.execute(self._begin)
                yield self.db
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise full("max_store_mb, or the disk") from None
            raise unavailable(error) from None
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self.db.close()


class SqliteStore:
    def __init__(self, path: Path, max_bytes: int) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            # Reads have their own connection, so that they never wait for a save.
            self._writer, self._reader = _Connection(path, "BEGIN IMMEDIATE"), _Connection(path, "BEGIN")
            _prepare(self._writer.db, max_bytes)
        except (OSError, sqlite3.Error) as error:
            raise ValueError(f"cannot open the store {path}: {error}; set FLOCKTRACK_STORE") from None

    def create(self, record: Record, quota: int) -> bool:
        with self._writer.transaction() as db:
            _delete_expired(db)
            if db.execute("SELECT 1 FROM sessions WHERE id = ?", [record.id]).fetchone():
                return False
            if db.execute(
                "SELECT 1 FROM owners WHERE owner = ? AND sessions >= ?", [record.owner, quota]
            ).fetchone():
                raise over_quota(quota)
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", record[:-1])
            db.execute("INSERT INTO states VALUES (?, ?)", [record.id, record.state])
            return True

    def head(self, id: str, owner: str) -> Head | None:
        with self._reader.transaction() as db:
            row = db.execute(f"{_HEADS} AND id = ?", [owner, time.time(), id]).fetchone()
        return Head(*row) if row else None

    def read(self, id: str, owner: str) -> bytes | None:
        with self._reader.transaction() as db:
            row = db.execute(_RECORD, [owner, time.time(), id]).fetchone()
        return Record(*row).state if row else None

    def take(self, id: str, owner: str) -> Record | None:
        which = [owner, time.time(), id]
        with self._writer.transaction() as db:
            db.execute(
                f"UPDATE sessions SET epoch = epoch + 1, revision = 0 WHERE {_VISIBLE} AND id = ?", which
            )
            row = db.execute(_RECORD, which).fetchone()
        return Record(*row) if row else None

    def save(self, records: Sequence[Record]) -> list[bool]:
        with self._writer.transaction() as db:
            return [_save(db, record) for record in records]

    def delete(self, id: str, owner: str) -> bool:
        with self._writer.transaction() as db:
            deleted = db.execute(
                f"DELETE FROM sessions WHERE {_VISIBLE} AND id = ?", [owner, time.time(), id]
            )
            return deleted.rowcount > 0

    def page(self, owner: str, after: str, limit: int) -> list[Head]:
        with self._reader.transaction() as db:
            rows = db.execute(f"{_HEADS} AND id > ? ORDER BY id LIMIT ?", [owner, time.time(), after, limit])
            return [Head(*row) for row in rows]

    def sweep(self) -> int:
        with self._writer.transaction() as db:
            _delete_expired(db)
            return int(db.execute("SELECT total(sessions) FROM owners").fetchone()[0])

    def secret(self) -> bytes:
        with self._reader.transaction() as db:
            return bytes(db.execute("SELECT value FROM secret").fetchone()[0])

    def close(self) -> None:
        self._reader.close()
        self._writer.close()


def _prepare(db: sqlite3.Connection, max_bytes: int) -> None:
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise sqlite3.DatabaseError("a newer release of flocktrack wrote it")
    db.executescript(_SCHEMA)
    db.execute("INSERT OR IGNORE INTO secret VALUES (1, ?)", [secrets.token_bytes(32)])
    [page_size] = db.execute("PRAGMA page_size").fetchone()
    db.executescript(
        f"""PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16000000;
        PRAGMA cache_spill = OFF; PRAGMA max_page_count = {max(1, max_bytes // page_size)};"""
    )


def _save(db: sqlite3.Connection, record: Record) -> bool:
    which = [record.owner, time.time(), record.id, record.epoch]
    current = f"{_VISIBLE} AND id = ? AND epoch = ?"
    if not db.execute(
        f"UPDATE sessions SET revision = ?, expires = ?, summary = ? WHERE {current} AND revision < ?",
        [record.revision, record.expires, record.summary, *which, record.revision],
    ).rowcount:
        return db.execute(f"SELECT 1 FROM sessions WHERE {current}", which).fetchone() is not None
    # An UPDATE would need room for both states at once, which a nearly full file lacks.
    # `blobopen` would spare two copies, but Python keeps a weak reference to every blob for good.
    db.execute("REPLACE INTO states VALUES (?, ?)", [record.id, record.state])
    return True


def _delete_expired(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM sessions WHERE expires <= ?", [time.time()])
