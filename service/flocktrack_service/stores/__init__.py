"""Where sessions and keyframes are kept: SQLite for one machine, Valkey or Redis for replicas."""

from pathlib import Path

from flocktrack_service.stores.base import VIDEOS, Head, Record, Store
from flocktrack_service.stores.sqlite import SqliteStore

__all__ = ["VIDEOS", "Head", "Record", "Store", "open_store", "sqlite_file"]


def sqlite_file(url: str) -> Path | None:
    return Path(url.removeprefix("sqlite:///")).expanduser() if url.startswith("sqlite:///") else None


def open_store(url: str, max_bytes: int) -> Store:
    """`max_bytes` caps an SQLite file. Valkey has its own `maxmemory`."""
    if file := sqlite_file(url):
        return SqliteStore(file, max_bytes)
    if url.startswith(("redis://", "rediss://")):
        try:
            from flocktrack_service.stores.redis import RedisStore
        except ModuleNotFoundError:
            raise ValueError("a redis:// store needs flocktrack's `redis` extra: pip install redis") from None
        return RedisStore(url)
    raise ValueError("store is sqlite:///PATH, redis://HOST or rediss://HOST")
