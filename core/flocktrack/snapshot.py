"""The snapshot format: a prefix, a JSON header, each object's arrays, and a CRC-32 of all that."""

import struct
import zlib
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from flocktrack.errors import InvalidSnapshot, first_problem
from flocktrack.frame import MAX_PICTURE_SIDE, MIN_PICTURE_SIDE
from flocktrack.member import Arrays

FORMAT_VERSION = 2
MAX_OBJECT_BYTES = 2_000_000
"""No built-in tracker stores more for one object."""
MAX_HEADER_BYTES = 8 << 20
"""Room for the largest selector and some 50,000 objects, whose arrays would fill gigabytes."""

_MAGIC = b"FLOCKTRK"
_PREFIX = struct.Struct("<8sHI")  # magic, format version, the header's length
_CHECKSUM = struct.Struct("<I")

Layout = list[tuple[str, str, tuple[int, ...]]]
_Side = Annotated[int, Field(ge=MIN_PICTURE_SIDE, le=MAX_PICTURE_SIDE)]
_Level = Annotated[float, Field(ge=0, le=65535)]


class Header(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Annotated[int, Field(exclude=True)] = FORMAT_VERSION
    """Stored in the prefix."""
    kind: Literal["tracker", "group"]
    tracker: str
    options: dict[str, Any]
    selector: str | None
    """The selector file's text."""
    weights: str | None
    """The hash of the network's weights."""
    picture_size: tuple[_Side, _Side] | None
    levels: tuple[_Level, _Level] | None
    objects: list[tuple[str, tuple[float, float, float, float] | None]]
    """Each object's id and the box that it holds."""
    lingering: dict[str, tuple[tuple[float, float, float, float], int]]
    """For objects that were lost a moment ago: the last box, and the frames for which it still counts."""
    layout: Layout
    """The name, dtype and shape of each array that every object has."""


def layout_of(arrays: Arrays) -> Layout:
    return [(name, array.dtype.str, array.shape) for name, array in arrays.items()]


def pack(header: Header, objects: Iterable[Arrays]) -> bytes:
    text = header.model_dump_json().encode()
    parts: list[Any] = [_PREFIX.pack(_MAGIC, header.format, len(text)), text]
    parts += [np.ascontiguousarray(array).data for arrays in objects for array in arrays.values()]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([*parts, _CHECKSUM.pack(checksum)])


def unpack(data: bytes | memoryview) -> tuple[Header, memoryview]:
    """The header, and the bytes of the objects' arrays."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InvalidSnapshot(f"a snapshot is bytes, not {type(data).__name__}")
    view = memoryview(data)
    if len(view) < _PREFIX.size + _CHECKSUM.size or view[: len(_MAGIC)] != _MAGIC:
        raise InvalidSnapshot("these bytes are not a flocktrack snapshot")
    _, version, length = _PREFIX.unpack_from(view)
    if not 1 <= version <= FORMAT_VERSION:
        raise InvalidSnapshot(
            f"the snapshot has format {version}; this release reads formats 1 to {FORMAT_VERSION}"
        )
    body, checksum = view[: -_CHECKSUM.size], view[-_CHECKSUM.size :]
    if (zlib.crc32(body),) != _CHECKSUM.unpack(checksum):
        raise InvalidSnapshot("the snapshot is damaged or cut off: its checksum does not match")
    if length > MAX_HEADER_BYTES:
        raise InvalidSnapshot(f"the snapshot's header has {length} bytes; the limit is {MAX_HEADER_BYTES}")
    end = _PREFIX.size + length
    try:
        header = Header.model_validate_json(bytes(body[_PREFIX.size : end]))
    except ValidationError as error:
        raise InvalidSnapshot(f"the snapshot's header is invalid: {first_problem(error)}") from None
    header.format = version
    return header, body[end:]


def fill(arrays: Arrays, payload: memoryview) -> memoryview:
    """Write the next object's values into its arrays, and return what is left of the payload."""
    for name, array in arrays.items():
        stored = np.frombuffer(payload[: array.nbytes], array.dtype).reshape(array.shape)
        if array.dtype.kind in "fc" and not np.isfinite(stored).all():
            raise InvalidSnapshot(f"the snapshot's array {name} holds a value that is not finite")
        array[...] = stored
        payload = payload[array.nbytes :]
    return payload
