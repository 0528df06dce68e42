"""Keeps a full disk curable.

A commit goes to SQLite's log, and a checkpoint later copies it into the file. If the file cannot grow by
then, the log can never be reused, and not even a deletion can be written.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RESERVE_BYTES = 2 << 20
_BLOCK_BYTES = 1 << 16
_MOST_HEADROOM = 256 << 20


class Disk:
    """The room around one file. Each `size` is the database's, with what only the log holds so far."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reserve = path.with_name(f"{path.name}-reserve")

    @property
    def free(self) -> int:
        return shutil.disk_usage(self._path.parent).free - self._reserve_lacks()

    def has_room(self, size: int, written: int) -> bool:
        """Whether the file may grow. Freed pages stay in it, so it leaves the log room for later saves."""
        return self.free >= self._owed(size) + max(written, min(size // 4, _MOST_HEADROOM))

    def needs_checkpoint(self, size: int) -> bool:
        """Whether the reserve might not cover the file's growth, if another program fills the disk."""
        return self._owed(size) > _RESERVE_BYTES // 2

    def fill_reserve(self) -> None:
        """As far as there is room. The bytes are random because some file systems compress."""
        if lacking := self._reserve_lacks():
            with suppress(OSError), self._reserve.open("ab", buffering=0) as reserve:
                for start in range(0, lacking, _BLOCK_BYTES):
                    reserve.write(os.urandom(min(_BLOCK_BYTES, lacking - start)))

    @contextmanager
    def spending_reserve(self) -> Iterator[None]:
        with suppress(FileNotFoundError):
            os.truncate(self._reserve, 0)
        try:
            yield
        finally:
            self.fill_reserve()

    def _owed(self, size: int) -> int:
        return max(0, size - self._path.stat().st_size)

    def _reserve_lacks(self) -> int:
        held = self._reserve.stat().st_size if self._reserve.exists() else 0
        return max(0, _RESERVE_BYTES - held)
