"""A ZIP file as a stream. `zipfile` holds 600 bytes for each entry until the end; here they wait on disk."""

import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from flocktrack_service.exports.base import pieces, spool

File = tuple[str, IO[bytes]] | None
"""Its path and content. None stands for a while without one."""

_ZIP64, _UTF8, _UNIX = 45, 1 << 11, 3 << 8
_FILE_MODE = 0o100644 << 16
LARGE = 0xFFFFFFFF
"""From here on, a size or an offset needs ZIP64's fields."""


def zipped(files: Iterable[File], scratch: Path | None = None) -> Iterator[bytes]:
    """Uncompressed, since pictures take nearly all of it."""
    year, month, day, hour, minute, second = time.localtime()[:6]
    now = hour << 11 | minute << 5 | second // 2, max(0, year - 1980) << 9 | month << 5 | day
    offset = count = 0
    with spool(scratch) as directory:
        for given in files:
            if not given:
                yield b""
                continue
            path, file = given
            name, checksum = path.encode(), 0
            for piece in pieces(file):
                checksum = zlib.crc32(piece, checksum)
            size = file.tell()
            sizes = [size, size] * (size >= LARGE)
            entry = struct.pack("<5H3IH", _ZIP64, _UTF8, 0, *now, checksum, *[_short(size)] * 2, len(name))
            extra = _wide(sizes)
            header = b"PK\3\4" + entry + struct.pack("<H", len(extra)) + name + extra
            yield header
            yield from pieces(file)
            extra = _wide(sizes + [offset] * (offset >= LARGE))
            rest = struct.pack("<4H2I", len(extra), 0, 0, 0, _FILE_MODE, _short(offset))
            directory.write(b"PK\1\2" + struct.pack("<H", _UNIX | _ZIP64) + entry + rest + name + extra)
            offset, count = offset + len(header) + size, count + 1
        yield from pieces(directory)
        size = directory.tell()
    if count >= 0xFFFF or offset + size >= LARGE:
        yield b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, _ZIP64, _ZIP64, 0, 0, count, count, size, offset)
        yield b"PK\6\7" + struct.pack("<IQI", 0, offset + size, 1)
    yield b"PK\5\6" + struct.pack("<4H2IH", 0, 0, *[min(count, 0xFFFF)] * 2, _short(size), _short(offset), 0)


def _short(value: int) -> int:
    return value if value < LARGE else 0xFFFFFFFF


def _wide(values: list[int]) -> bytes:
    return struct.pack(f"<2H{len(values)}Q", 1, 8 * len(values), *values) if values else b""
