"""Sessions in one SQLite file, synced to disk on every commit."""

from flocktrack_service.stores.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
