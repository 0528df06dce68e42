"""The messages. The server, the clients and openapi.json all take them from here."""

import binascii
import ipaddress
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from flocktrack import MAX_SKIPPED, Box, Estimate, MemberReport, Status
from flocktrack_service.errors import ErrorCode

SUBPROTOCOL = "flocktrack"
MAX_FRAME_NUMBER = 2**52
"""Counting on from here stays exact in JavaScript."""
MAX_TTL = 10 * 365 * 86400

_DATA_URL = re.compile(rb"\A\s*data:[^,]*;base64,", re.IGNORECASE)
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def _from_base64(value: object) -> object:
    """Either alphabet, padded or not, wrapped into lines or not, bare or as a data URL."""
    if not isinstance(value, str):
        return value
    text = _DATA_URL.sub(b"", value.encode()).translate(_FROM_URL_SAFE, b" \t\r\n").rstrip(b"=")
    try:
        return binascii.a2b_base64(text + b"=" * (-len(text) % 4), strict_mode=True)
    except binascii.Error as error:
        raise ValueError(f"it is neither base64 nor a data URL in base64 ({error})") from None


Mode = Literal["lossless", "live"]
RawFormat = Literal["gray8", "gray16", "bgr24", "rgb24", "rgba32"]
FrameNumber = Annotated[int, Field(ge=0, le=MAX_FRAME_NUMBER)]
Skipped = Annotated[int, Field(ge=0, le=MAX_SKIPPED, description="How many frames were missed before it.")]
Timestamp = Annotated[float | None, Field(allow_inf_nan=False, description="Yours, in seconds. Echoed.")]
Explain = Annotated[bool, Field(description="Also report each member's box, confidence and posterior.")]
ObjectId = Annotated[str, Field(min_length=1, max_length=128)]
Base64 = Annotated[
    bytes, BeforeValidator(_from_base64), WithJsonSchema({"type": "string", "contentEncoding": "base64"})
]
DrawnBox = Annotated[
    tuple[float, float, float, float],
    Field(description="x, y, width, height in pixels from the top-left corner of the displayed picture."),
]


def example(message: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [message]})


def _absent(value: object) -> bool:
    return value is None


class Request(BaseModel):
    """What a client sends. The server refuses a field that it does not know."""

    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64")


class Correction(Request):
    """Adds or corrects an object."""

    model_config = example({"box": [120, 80, 64, 48]})

    box: DrawnBox
    image: Base64 | None = Field(None, description="The picture of the box. Without it: the next frame.")


class Placement(Correction):
    """Adds or corrects the object `id`."""

    model_config = example({"id": "ball", "box": [120, 80, 64, 48]})

    id: ObjectId | None = Field(None, description='By default the first free one of "1", "2", ...')


class NewSession(Request):
    model_config = example({"tracker": "auto", "objects": [{"id": "ball", "box": [120, 80, 64, 48]}]})

    tracker: str = "auto"
    options: dict[str, Any] = Field(default_factory=dict, description="See GET /trackers.")
    objects: list[Placement] = Field(default_factory=list, fail_fast=True)
    image: Base64 | None = Field(None, description="The first frame.")
    start_frame: FrameNumber = 0
    explain: Explain = False
    ttl: float | None = Field(None, ge=1, le=MAX_TTL, description="Delete after this many idle seconds.")
    snapshot: Base64 | None = Field(None, description="Restores an exported session under a new id.")

    @model_validator(mode="after")
    def _snapshot_comes_alone(self) -> Self:
        others = self.model_fields_set - {"snapshot", "ttl"}
        if self.snapshot is not None and others:
            raise ValueError(f"a snapshot holds the whole session, so leave out {', '.join(sorted(others))}")
        return self


class Raw(Request):
    """Says that the frame is bare pixels, row by row with no padding. `gray16` is little-endian."""

    width: int = Field(ge=1)
    height: int = Field(ge=1)
    format: RawFormat


class FrameHeader(Request):
    """WebSocket, to the server: an optional text message that describes the binary message after it."""

    model_config = example(
        {"type": "frame", "timestamp": 1.4, "put": [{"id": "ball", "box": [9, 8, 64, 48]}]}
    )

    type: Literal["frame"] = "frame"
    timestamp: Timestamp = None
    skipped: Skipped = 0
    explain: Explain = False
    raw: Raw | None = None
    put: list[Placement] = Field(default_factory=list, fail_fast=True)
    remove: list[ObjectId] = Field(default_factory=list, fail_fast=True)

    @property
    def has_edits(self) -> bool:
        return bool(self.put or self.remove)


class NewToken(Request):
    model_config = example({"ttl": 3600})

    ttl: int = Field(3600, ge=1, le=7 * 86400, description="Seconds for which the token is accepted.")


class TrackedObject(BaseModel):
    """One object's estimate."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str
    box: Box | None = Field(description="Null only when lost.")
    confidence: float = Field(description="How likely the box overlaps the target by more than 0.5.")
    status: Status
    tracker: str | None = Field(description="The member selected on this frame.")
    velocity: tuple[float, float] | None = Field(
        None, description="Of the box's centre, right and down, in pixels a frame. Null when lost."
    )
    expected: Box | None = Field(None, description="Where a lost target should be, while that is known.")
    error: ErrorCode | None = Field(None, exclude_if=_absent, description="Why its box was refused.")
    members: tuple[MemberReport, ...] | None = Field(None, exclude_if=_absent, description="With `explain`.")

    @classmethod
    def of(cls, id: str, estimate: Estimate, error: ErrorCode | None = None) -> Self:
        return cls(
            id=id,
            box=estimate.box,
            confidence=estimate.confidence,
            status=estimate.status,
            tracker=estimate.tracker,
            velocity=estimate.velocity,
            expected=estimate.expected,
            error=error,
            members=estimate.members or None,
        )

    @property
    def estimate(self) -> Estimate:
        return Estimate(
            self.status,
            self.box,
            self.confidence,
            self.tracker,
            members=self.members or (),
            velocity=self.velocity,
            expected=self.expected,
        )


_BALL = {
    "id": "ball",
    "box": [124.5, 79, 64, 48],
    "confidence": 0.97,
    "status": "tracking",
    "tracker": "fot",
    "velocity": [4.5, -1],
}


class Result(BaseModel):
    """The reply to a usable frame. `result["ball"]` is that object."""

    model_config = example(
        {"type": "result", "frame": 42, "timestamp": 1.4, "dropped": 0, "saved_frame": 30, "objects": [_BALL]}
    )

    type: Literal["result"] = "result"
    frame: int
    timestamp: Timestamp
    dropped: int = Field(description="Frames that a live stream passed over since the last result.")
    saved_frame: int | None = Field(description="The last frame that would survive a crash.")
    objects: list[TrackedObject]

    def __getitem__(self, id: str) -> TrackedObject:
        return {tracked.id: tracked for tracked in self.objects}[id]

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The objects as `flocktrack.Group.update` returns them."""
        return {tracked.id: tracked.estimate for tracked in self.objects}


class ErrorMessage(BaseModel):
    """WebSocket: with `frame`, that frame was unusable and the stream goes on. Without, it ends."""

    model_config = example(
        {"type": "error", "code": "invalid_frame", "detail": "it is empty", "frame": 7, "saved_frame": 0}
    )

    type: Literal["error"] = "error"
    code: ErrorCode
    detail: str
    frame: int | None = None
    saved_frame: int | None = None


Reply = Result | ErrorMessage


class Ready(BaseModel):
    """WebSocket: the server's first message."""

    model_config = example({"type": "ready", "next_frame": 0, "window": 64, "max_frame_bytes": 40_000_000})

    type: Literal["ready"] = "ready"
    next_frame: int
    window: int = Field(description="How many frames may be unanswered; that many replies are kept.")
    max_frame_bytes: int


class Problem(BaseModel):
    """The body of every REST error (RFC 9457)."""

    model_config = example(
        {"title": "Conflict", "status": 409, "code": "frame_mismatch", "detail": "...", "next_frame": 31}
    )

    title: str
    status: int
    code: ErrorCode
    detail: str
    frame: int | None = Field(None, description="The number that an unusable frame took.")
    next_frame: int | None = None
    saved_frame: int | None = None


class SessionInfo(BaseModel):
    id: str
    tracker: str = Field(description="With `auto` resolved.")
    options: dict[str, Any]
    next_frame: int
    saved_frame: int | None
    ttl: float | None
    objects: list[TrackedObject] = Field(description="The latest estimates, or boxes as they were drawn.")


class CreatedSession(SessionInfo):
    result: Result | None = Field(None, exclude_if=_absent, description="Present if `image` was given.")


class SessionPage(BaseModel):
    sessions: list[SessionInfo]
    damaged: list[str] = Field(default_factory=list, description="The ids of those that cannot be described.")
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")


class Token(BaseModel):
    token: str
    expires_at: int = Field(description="Seconds since 1970.")


class TrackerEntry(BaseModel):
    name: str
    summary: str
    available: bool
    options_schema: dict[str, Any]


class Catalogue(BaseModel):
    auto: str = Field(description="What `auto` resolves to on this server.")
    trackers: list[TrackerEntry]
    selectors: list[str] = Field(description="The names that an ensemble's `selector` option accepts.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def max_header_bytes(max_frame_bytes: int) -> int:
    """The limit on a JSON message, which leaves room for the largest picture in base64."""
    return 2 * max_frame_bytes
