"""A session as bytes, for the store and for export: a prefix, a JSON header, and the group's snapshot."""

import math
import struct
import zlib
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from flocktrack import MAX_SKIPPED
from flocktrack.errors import InvalidSnapshot, first_problem
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import MAX_FRAME_NUMBER, CreatedSession, ObjectId, SessionInfo, TrackedObject

FORMAT_VERSION = 1

_MAGIC = b"FLOCKSES"
_PREFIX = struct.Struct("<8sHII")  # magic, format version, the header's length and CRC-32
_Count = Annotated[int, Field(ge=0, le=2 * MAX_FRAME_NUMBER)]


class Receipt(BaseModel):
    """The answer to a creation with an Idempotency-Key, kept for when the request comes again."""

    request_digest: str
    response: CreatedSession


class Summary(SessionInfo):
    """What is stored beside the state, and read without loading the session."""

    behind: bool = False
    """The replica that saved it may have answered later frames."""


class State(BaseModel):
    """All of a session but its group."""

    model_config = ConfigDict(extra="forbid")

    next_frame: _Count = 0
    last_frame: _Count | None = None
    objects: dict[ObjectId, TrackedObject] = Field(default_factory=dict)
    waiting: list[ObjectId] = Field(default_factory=list)
    """The objects whose box belongs to the next usable frame."""
    dropped: _Count = 0
    """Frames dropped since the last result."""
    skipped: int = Field(0, ge=0, le=MAX_SKIPPED)
    """Those, and the ones that their headers said were missed."""
    replies: dict[int, str] = Field(default_factory=dict)
    """The last replies, as they were first sent."""
    receipt: Receipt | None = None

    def expect(self, frame: int | None) -> None:
        """Refuse a caller that has lost count."""
        if frame is not None and frame != self.next_frame:
            detail = f"the session's next frame is {self.next_frame}, not {frame}"
            raise ServiceError(ErrorCode.FRAME_MISMATCH, detail, next_frame=self.next_frame)

    def exported(self) -> "State":
        """Without what only serves retries."""
        return self.model_copy(update={"replies": {}, "receipt": None})


def pack(state: State, group: bytes | memoryview) -> bytes:
    header = state.model_dump_json().encode()
    return b"".join([_PREFIX.pack(_MAGIC, FORMAT_VERSION, len(header), zlib.crc32(header)), header, group])


def unpack(data: bytes, max_header_bytes: float = math.inf) -> tuple[State, memoryview]:
    if len(data) < _PREFIX.size or not data.startswith(_MAGIC):
        raise InvalidSnapshot("these bytes are not a snapshot of a flocktrack session")
    _, version, length, checksum = _PREFIX.unpack_from(data)
    if version != FORMAT_VERSION:
        raise InvalidSnapshot(f"the session has format {version}; this release reads format {FORMAT_VERSION}")
    if length > max_header_bytes:
        raise InvalidSnapshot("the snapshot is damaged, or has more objects than the limit (max_objects)")
    end = _PREFIX.size + length
    header = data[_PREFIX.size : end]
    if zlib.crc32(header) != checksum:
        raise InvalidSnapshot("the snapshot is damaged or cut off: its checksum does not match")
    try:
        return State.model_validate_json(header), memoryview(data)[end:]
    except ValidationError as error:
        raise InvalidSnapshot(f"the snapshot's header is invalid: {first_problem(error)}") from None
