"""The error codes that REST, the WebSocket and the client share, and what unusable footage raises."""

from enum import StrEnum

from flocktrack import FlocktrackError


class ErrorCode(StrEnum):
    """Why something was refused. Each code keeps its meaning in every release."""

    status: int
    """The HTTP status."""
    close_code: int
    """The WebSocket close code, for when the error ends a stream."""

    def __new__(cls, value: str, status: int = 422, close_code: int = 4400) -> "ErrorCode":
        code = str.__new__(cls, value)
        code._value_, code.status, code.close_code = value, status, close_code
        return code

    INVALID_REQUEST = "invalid_request"
    INVALID_HEADER = "invalid_header"
    INVALID_BOX = "invalid_box"
    BOX_OUTSIDE = "box_outside"
    INVALID_FRAME = "invalid_frame"
    FRAME_SIZE_CHANGED = "frame_size_changed"
    INVALID_OPTION = "invalid_option"
    UNKNOWN_TRACKER = "unknown_tracker"
    INVALID_SNAPSHOT = "invalid_snapshot"
    INVALID_SELECTOR = "invalid_selector"
    INVALID_VIDEO = "invalid_video"
    MODEL_UNAVAILABLE = "model_unavailable"
    TOO_MANY_PIXELS = "too_many_pixels"
    TOO_MANY_OBJECTS = "too_many_objects"
    TOO_MANY_FRAMES = "too_many_frames"
    IDEMPOTENCY_MISMATCH = "idempotency_mismatch"
    PROTOCOL_ERROR = "protocol_error", 400
    UNAUTHORISED = "unauthorised", 401, 4401
    FORBIDDEN_HOST = "forbidden_host", 403, 4401
    FORBIDDEN_ORIGIN = "forbidden_origin", 403, 4401
    NOT_FOUND = "not_found", 404, 4404
    UNKNOWN_SESSION = "unknown_session", 404, 4404
    UNKNOWN_OBJECT = "unknown_object", 404
    UNKNOWN_VIDEO = "unknown_video", 404
    UNKNOWN_FRAME = "unknown_frame", 404
    METHOD_NOT_ALLOWED = "method_not_allowed", 405
    FRAME_MISMATCH = "frame_mismatch", 409
    STREAM_OPEN = "stream_open", 409
    STREAM_REPLACED = "stream_replaced", 409, 4409
    TOO_MANY_SESSIONS = "too_many_sessions", 409
    TOO_MANY_VIDEOS = "too_many_videos", 409
    STALE_REVISION = "stale_revision", 412
    TOO_LARGE = "too_large", 413, 1009
    INTERNAL_ERROR = "internal_error", 500, 1011
    SESSION_DAMAGED = "session_damaged", 500, 1011
    VIDEO_DAMAGED = "video_damaged", 500
    VIDEO_FAILED = "video_failed", 500
    OVERLOADED = "overloaded", 503, 1013
    STORE_UNAVAILABLE = "store_unavailable", 503, 1013
    STORE_FULL = "store_full", 503, 1013
    OWNERSHIP_MOVED = "ownership_moved", 503, 1013
    DISK_FULL = "disk_full", 507
    UNREACHABLE = "unreachable", 503, 1013
    TIMEOUT = "timeout", 408
    UNKNOWN = "unknown", 500, 1011

    @classmethod
    def _missing_(cls, value: object) -> "ErrorCode":
        """A newer server may send a code that this release does not know."""
        return cls.UNKNOWN

    @property
    def temporary(self) -> bool:
        """Whether the same request may succeed a moment later."""
        return self.status == 503


class ServiceError(Exception):
    """A refusal. `frame` is set if a frame was unusable and took that number."""

    def __init__(
        self,
        code: ErrorCode,
        detail: str,
        frame: int | None = None,
        next_frame: int | None = None,
        saved_frame: int | None = None,
    ) -> None:
        super().__init__(code, detail, frame, next_frame, saved_frame)
        self.code = code
        self.detail = detail
        self.frame = frame
        self.next_frame = next_frame
        self.saved_frame = saved_frame

    def __str__(self) -> str:
        where = "" if self.frame is None else f"frame {self.frame}: "
        return f"{where}{self.detail} ({self.code})"

    @classmethod
    def of(cls, error: "FlocktrackError | ServiceError") -> "ServiceError":
        return error if isinstance(error, ServiceError) else cls(ErrorCode(error.code), str(error))


class InvalidInput(FlocktrackError, ValueError):
    """A file, folder or argument that cannot be used. The message says which, and why."""

    code = "invalid_input"


class CutShort(InvalidInput):
    """Footage that breaks off. The frames before the cut have been read."""


REFUSALS = (FlocktrackError, ServiceError)
"""The exceptions that say "no" and leave everything as it was."""


def unknown_session() -> ServiceError:
    return ServiceError(ErrorCode.UNKNOWN_SESSION, "there is no such session; it may be deleted or expired")


def damaged_session(cause: object) -> ServiceError:
    return ServiceError(ErrorCode.SESSION_DAMAGED, f"the stored session is damaged ({cause}); delete it")


def unknown_video() -> ServiceError:
    return ServiceError(ErrorCode.UNKNOWN_VIDEO, "there is no such video; it may be deleted or expired")


def number_needed(saved_next_frame: int) -> ServiceError:
    detail = (
        f"the session was last saved before frame {saved_next_frame}, and later frames may be on another "
        "server or lost in a crash; say which frame this is with `frame=`"
    )
    return ServiceError(ErrorCode.FRAME_MISMATCH, detail, next_frame=saved_next_frame)


def internal_error() -> ServiceError:
    return ServiceError(ErrorCode.INTERNAL_ERROR, "the server failed; its log has the details")


def too_large(what: str, limit: int, setting: str) -> ServiceError:
    return ServiceError(ErrorCode.TOO_LARGE, f"{what} exceeds the limit of {limit} bytes ({setting})")
