"""The tables, and how a connection to them is set up."""

import sqlite3
from pathlib import Path

from flocktrack_service.stores.base import TIMEOUT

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
# macOS syncs only as far as the drive's cache without `fullfsync`.
# Some builds overwrite every freed page, so that a deletion would need as much room as it frees.
# The store deletes states itself, since a damaged one would hold its session back in a cascade.
_SETTINGS = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = FAST;
PRAGMA foreign_keys = OFF;
PRAGMA journal_size_limit = 16000000;
"""


def connect(path: Path) -> sqlite3.Connection:
    """Makes the file, private, if there is none. One that has its tables is not written to."""
    if not path.exists():
        path.touch(mode=0o600)
    db = sqlite3.connect(path, timeout=TIMEOUT, isolation_level=None, check_same_thread=False)
    db.text_factory = lambda text: text.decode(errors="replace")  # One damaged row must not fail a query.
    version = pragma(db, "user_version")
    if version > SCHEMA_VERSION:
        raise sqlite3.DatabaseError("a newer release of flocktrack wrote it")
    if version < SCHEMA_VERSION:
        db.executescript(_SCHEMA)
    db.executescript(_SETTINGS)
    return db


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT")
