"""Rows on disk, in files that are named by all that decides their content.

A file is written in place from its start, and any two writers write the same bytes. So whatever part of
it exists is right, and neither a crash nor a second writer needs a lock or leaves a temporary file.
"""

import hashlib
import os
from pathlib import Path

import numpy as np

from flocktrack.keyframes.rows import ROW, Rows

SUFFIX = ".rows"


def write_at(path: Path, offset: int, data: bytes) -> None:
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.seek(offset)
            file.write(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


class RowFile:
    def __init__(self, folder: Path, *inputs: object) -> None:
        self.path = folder / (hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32] + SUFFIX)

    def count(self) -> int:
        try:
            count = self.path.stat().st_size // ROW.itemsize
        except FileNotFoundError:
            return 0
        return count if count and len(self.read(count - 1, count)) else len(self.read(0, count))

    def read(self, start: int, stop: int) -> Rows:
        """Those of these rows that exist."""
        try:
            with self.path.open("rb") as file:
                stop = min(stop, os.fstat(file.fileno()).st_size // ROW.itemsize)
                file.seek(start * ROW.itemsize)
                data = file.read(max(0, stop - start) * ROW.itemsize)
        except FileNotFoundError:
            data = b""
        rows = np.frombuffer(data, ROW)
        # After a power cut, a file may have its length but end in zeros.
        return rows if rows["state"].all() else rows[: rows["state"].argmin()]

    def write(self, start: int, rows: Rows) -> None:
        write_at(self.path, start * ROW.itemsize, rows.tobytes())
