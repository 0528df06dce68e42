"""The store's calls as SQL."""

import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flocktrack_service.errors import ErrorCode, ServiceError, damaged_session
from flocktrack_service.stores.base import VIDEOS, Head, Record, over_quota
from flocktrack_service.stores.sqlite.database import Database
from flocktrack_service.stores.sqlite.schema import is_damage

_VISIBLE = "owner = ? AND (expires IS NULL OR expires > ?)"
_HEADS = f"SELECT id, epoch, expires, summary FROM sessions WHERE {_VISIBLE}"
_OF_VIDEOS = f"owner GLOB '{VIDEOS}*'"


class SqliteStore:
    def __init__(self, path: Path, max_bytes: int) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = Database(path, max_bytes)
        except (OSError, sqlite3.Error) as error:
            raise ValueError(f"cannot open the store {path}: {error}; set FLOCKTRACK_STORE") from None

    def create(self, record: Record, quota: int, prefix: str | None = None) -> bool:
        def insert(db: sqlite3.Connection) -> bool:
            start = prefix or record.id
            following = db.execute(
                "SELECT min(id) FROM sessions WHERE owner = ? AND id >= ?", [record.owner, start]
            ).fetchone()[0]
            if following and following.startswith(start):
                return False
            if db.execute(
                "SELECT 1 FROM owners WHERE owner = ? AND sessions >= ?", [record.owner, quota]
            ).fetchone():
                raise over_quota(record.owner, quota)
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", record[:-1])
            db.execute("INSERT INTO states VALUES (?, ?)", [record.id, record.state])
            return True

        self._delete_expired()
        return self._database.write(insert, _nbytes([record]))

    def head(self, id: str, owner: str) -> Head | None:
        return self._database.read(lambda db: _head(db, id, owner))

    def read(self, id: str, owner: str) -> bytes | None:
        return self._database.read(lambda db: _state(db, id) if _head(db, id, owner) else None)

    def take(self, id: str, owner: str) -> Record | None:
        def raise_epoch(db: sqlite3.Connection) -> Record | None:
            head = _head(db, id, owner)
            if head is None:
                return None
            db.execute("UPDATE sessions SET epoch = epoch + 1, revision = 0 WHERE id = ?", [id])
            return Record(id, owner, head.epoch + 1, 0, head.expires, head.summary, _state(db, id))

        return self._database.write(raise_epoch)

    def save(self, records: Sequence[Record]) -> list[bool]:
        return self._database.write(lambda db: [_save(db, record) for record in records], _nbytes(records))

    def delete(self, id: str, owner: str) -> bool:
        return self._delete_one(f"{_VISIBLE} AND id = ?", [owner, time.time(), id])

    def page(self, owner: str, after: str, limit: int) -> list[Head]:
        query, parameters = f"{_HEADS} AND id > ? ORDER BY id LIMIT ?", [owner, time.time(), after, limit]
        return self._database.read(lambda db: [Head(*row) for row in db.execute(query, parameters)])

    def sweep(self) -> int:
        self._delete_expired()
        query = f"SELECT total(sessions) FROM owners WHERE NOT {_OF_VIDEOS}"
        return int(self._database.read(lambda db: db.execute(query).fetchone())[0])

    def video_ids(self) -> set[str]:
        query = f"SELECT id FROM sessions WHERE {_OF_VIDEOS}"
        return self._database.read(lambda db: {id for [id] in db.execute(query)})

    def secret(self) -> bytes:
        def make_once(db: sqlite3.Connection) -> bytes:
            db.execute("INSERT OR IGNORE INTO secret VALUES (1, ?)", [secrets.token_bytes(32)])
            return bytes(db.execute("SELECT value FROM secret").fetchone()[0])

        return self._database.write(make_once)

    def close(self) -> None:
        self._database.close()

    def _delete_expired(self) -> None:
        now = time.time()
        try:
            self._database.write(lambda db: _delete(db, "expires <= ?", [now]))
        except ServiceError as error:
            if error.code is ErrorCode.STORE_UNAVAILABLE:
                raise
            # One of them is damaged, or the log has no room for all at once.
            query = "SELECT id FROM sessions WHERE expires <= ?"
            for [id] in self._database.read(lambda db: db.execute(query, [now]).fetchall()):
                self._delete_one("expires <= ? AND id = ?", [now, id])

    def _delete_one(self, where: str, parameters: Sequence[object]) -> bool:
        try:
            return self._database.write(lambda db: _delete(db, where, parameters))
        except ServiceError as error:
            if error.code is not ErrorCode.SESSION_DAMAGED:
                raise
        # SQLite cannot free a damaged state's pages. They stay behind, out of reach.
        return self._database.write(lambda db: _delete(db, where, parameters, with_state=False))


def _nbytes(records: Sequence[Record]) -> int:
    return sum(len(record.summary) + len(record.state) for record in records)


def _head(db: sqlite3.Connection, id: str, owner: str) -> Head | None:
    row = db.execute(f"{_HEADS} AND id = ?", [owner, time.time(), id]).fetchone()
    return Head(*row) if row else None


def _state(db: sqlite3.Connection, id: str) -> bytes:
    # The length is read from pages that sessions share, whose damage calls for a repair.
    if not db.execute("SELECT 1 FROM states WHERE id = ? AND length(state)", [id]).fetchone():
        raise damaged_session("its state is missing")
    with _on_one_state():
        return bytes(db.execute("SELECT CAST(state AS BLOB) FROM states WHERE id = ?", [id]).fetchone()[0])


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


def _delete(
    db: sqlite3.Connection, where: str, parameters: Sequence[object], with_state: bool = True
) -> bool:
    if with_state:
        ids = db.execute(f"SELECT id FROM sessions WHERE {where}", parameters).fetchall()
        with _on_one_state():
            db.executemany("DELETE FROM states WHERE id = ?", ids)
    return db.execute(f"DELETE FROM sessions WHERE {where}", parameters).rowcount > 0


@contextmanager
def _on_one_state() -> Iterator[None]:
    """Damage that is met here concerns one session, and is no reason to rebuild the file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise damaged_session("a page of its state cannot be read") from None
        raise
