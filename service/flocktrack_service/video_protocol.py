"""The messages of /videos. The server, the clients and openapi.json all take them from here."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import DrawnBox, FrameNumber, ObjectId, Request, example

PARTIAL_HEADER = "Flocktrack-Partial"
"""`true` on tracks that lack unfinished stretches, and otherwise `false`."""
MAX_REVIEW_ITEMS = 1000


class Keyframe(Request):
    frame: FrameNumber
    box: DrawnBox | None = Field(description="x, y, width, height; null for absent from this frame on.")


class KeyframedObject(Request):
    id: ObjectId
    label: str = Field("object", min_length=1, max_length=255, description="Its class.")
    keyframes: list[Keyframe] = Field(fail_fast=True)


class VideoKeyframes(Request):
    """All that a video's tracks are made from."""

    model_config = example(
        {"objects": [{"id": "ball", "label": "ball", "keyframes": [{"frame": 0, "box": [120, 80, 64, 48]}]}]}
    )

    tracker: str = Field("auto", description="`auto` is resolved when it is stored.")
    options: dict[str, Any] = Field(default_factory=dict, description="See GET /trackers.")
    backwards: bool = Field(False, description="Also track each object before its first box.")
    objects: list[KeyframedObject] = Field(fail_fast=True)
    revision: int | None = Field(None, description="In a PUT: the revision to replace, as in If-Match.")


class VideoFacts(BaseModel):
    id: str
    name: str
    frames: int
    width: int
    height: int
    revision: int = Field(description="Of its keyframes: 1 after the upload, and raised by each change.")
    rate: float = Field(description="Frames per second, for playing it back.")
    pixel_aspect: float = Field(description="A pixel's width over its height, for playing it back.")
    size_bytes: int
    uploaded_at: float = Field(description="Seconds since 1970.")
    ttl: float | None


class Failure(BaseModel):
    code: ErrorCode
    detail: str

    @classmethod
    def of(cls, error: ServiceError) -> Self:
        return cls(code=error.code, detail=error.detail)


class VideoProgress(BaseModel):
    state: Literal["tracking", "finished", "failed"]
    done: int = Field(description="Steps of one object by one frame.")
    total: int
    error: Failure | None = Field(None, description="Why it failed.")


class VideoReviewItem(BaseModel):
    id: str
    first: int
    last: int
    frame: int = Field(description="Where one more box would help most.")
    reason: str
    score: float


class VideoIncident(BaseModel):
    first: int
    last: int
    what: str


class VideoInfo(VideoFacts):
    progress: VideoProgress
    review: list[VideoReviewItem] = Field(description="The worst first. Empty until tracking has finished.")
    incidents: list[VideoIncident] = Field(description="Frames of the file that are damaged or resized.")


class VideoPage(BaseModel):
    videos: list[VideoFacts]
    damaged: list[str] = Field(description="The ids of those that cannot be described.")
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")
