"""Transactions on the file, which outlast a full disk and a damaged page."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from flocktrack_service.stores.base import TIMEOUT, full, unavailable
from flocktrack_service.stores.sqlite.disk import Disk
from flocktrack_service.stores.sqlite.repair import COPIES, repair
from flocktrack_service.stores.sqlite.schema import connect, is_damage, pragma

T = TypeVar("T")
Transaction = Callable[[sqlite3.Connection], T]
"""It may be rolled back and run again."""


class _Connection:
    def __init__(self, path: Path) -> None:
        self._db = connect(path)
        self._db.execute("PRAGMA cache_spill = OFF")  # Nothing reaches the disk before it is known to fit.
        self._lock = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[sqlite3.Connection]:
        if not self._lock.acquire(timeout=TIMEOUT):
            raise unavailable("the database is busy")
        try:
            yield self._db
        except sqlite3.DatabaseError as error:
            raise (full("the disk") if _is_full(error) else unavailable(error)) from None
        except OSError as error:
            raise unavailable(error.strerror) from None
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._db.close()


class Database:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path, self._max_bytes, self._disk = path, max_bytes, Disk(path)
        with self._disk.spending_reserve():
            # Reads have their own connection, so that they never wait for a save.
            self._writer, self._reader = _Connection(path), _Connection(path)

    def read(self, query: Transaction[T]) -> T:
        with self._reader.held() as db:
            try:
                with db:
                    db.execute("BEGIN")
                    return query(db)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
        return self.write(query)  # Only the writer repairs.

    def write(self, change: Transaction[T], adding: int = 0) -> T:
        """A change that is `adding` bytes is refused if it would grow the file too far."""
        with self._writer.held() as db:
            self._disk.fill_reserve()
            try:
                return self._commit(db, change, adding)
            except sqlite3.DatabaseError as error:
                if is_damage(error):
                    self._repair(db)
                elif not _is_full(error):
                    raise
            with self._disk.spending_reserve():
                _checkpoint(db)
                return self._commit(db, change, adding)

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
        self._disk.fill_reserve()  # From the log's room, which the next start will need.

    def _commit(self, db: sqlite3.Connection, change: Transaction[T], adding: int) -> T:
        with db:
            db.execute("BEGIN IMMEDIATE")
            before = _size(db)
            outcome = change(db)
            size = _size(db)
            if adding and size > before:
                if size > self._max_bytes:
                    raise full("max_store_mb")
                if not self._disk.has_room(size, adding):
                    raise full("the disk")
        if self._disk.needs_checkpoint(size):
            _checkpoint(db)
        return outcome

    def _repair(self, db: sqlite3.Connection) -> None:
        needed = COPIES * _size(db)
        if self._disk.free < needed:
            raise full(f"it is damaged, and repairing it needs {needed / 1e6:.0f} MB of free disk")
        repair(self._path)


def _size(db: sqlite3.Connection) -> int:
    return pragma(db, "page_count") * pragma(db, "page_size")


def _checkpoint(db: sqlite3.Connection) -> None:
    """Let the next commit reuse the log. If that fails, all that was committed is still in it."""
    with suppress(sqlite3.OperationalError):
        db.execute("PRAGMA wal_checkpoint(RESTART)")


def _is_full(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
