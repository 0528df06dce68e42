"""The operator's settings. Each is a `FLOCKTRACK_*` variable and a flag of `flocktrack serve`."""

from typing import Literal, Self

from platformdirs import user_state_path
from pydantic import Field, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from flocktrack import MAX_OBJECT_BYTES
from flocktrack.threads import cores
from flocktrack_service.protocol import MAX_TTL, is_loopback, max_header_bytes

MB = 1_000_000
MIN_SECRET_LENGTH = 16


def _default_store() -> str:
    return f"sqlite:///{user_state_path('flocktrack') / 'sessions.db'}"


def split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FLOCKTRACK_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = Field("127.0.0.1", description="Address to listen on. Beyond loopback it needs API keys.")
    port: int = Field(8000, ge=0, le=65535, description="Port to listen on; 0 takes a free one.")
    store: str = Field(
        default_factory=_default_store,
        repr=False,
        description="sqlite:///PATH or redis://HOST. By default a file in your state folder.",
    )
    video_folder: str = Field(
        "",
        description="Where uploaded videos are kept; replicas share it. By default beside the SQLite file.",
    )
    api_keys: str = Field("", repr=False, description="Comma-separated owner:secret pairs.")
    allowed_hosts: str = Field("", description="Comma-separated Host names to accept besides loopback's.")
    allowed_origins: str = Field("", description="Comma-separated origins of other pages that may call.")
    selectors: str = Field("", description="Comma-separated name=file pairs that clients may choose from.")
    ttl: float | None = Field(
        None, ge=1, le=MAX_TTL, description="Idle seconds until a session or video without a ttl is deleted."
    )
    threads: int = Field(default_factory=cores, ge=1, description="Cores to use. By default all.")
    save_interval: float = Field(1.0, gt=0, description="Seconds between a busy session's saves.")
    unload_after: float = Field(60.0, gt=0, description="Idle seconds until a session leaves memory.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Least to log.")

    window: int = Field(64, ge=1, description="Frames that a stream may have unanswered.")
    max_frame_bytes: int = Field(40 * MB, ge=1000, description="Limit on one frame's size.")
    max_pixels: int = Field(50_000_000, ge=1, description="Limit on one picture's width x height.")
    max_objects: int = Field(128, ge=1, description="Limit on one session's or video's objects.")
    max_sessions: int = Field(100_000, ge=1, description="Limit on one owner's stored sessions.")
    max_streams: int = Field(500, ge=1, description="Limit on open streams.")
    max_requests: int = Field(500, ge=1, description="Limit on REST calls in progress.")
    max_state_mb: float = Field(2000, gt=0, description="Limit on the memory of all loaded sessions.")
    max_buffer_mb: float = Field(1000, gt=0, description="Limit on the memory of waiting frames and bodies.")
    max_work_mb: float = Field(
        1000, gt=0, description="Limit on the memory of work on pictures and snapshots."
    )
    max_store_mb: float = Field(20_000, gt=0, description="Limit on the SQLite file's size.")
    max_videos: int = Field(1000, ge=1, description="Limit on one owner's videos.")
    max_video_mb: float = Field(4000, gt=0, description="Limit on one video file's size.")
    max_video_frames: int = Field(1_000_000, ge=1, description="Limit on one video's frames.")
    max_video_workers: int = Field(4, ge=1, description="Limit on the processes for each kind of video work.")
    max_stall_seconds: float = Field(
        60, gt=0, description="Limit on how long work on a video may stand still."
    )

    @property
    def owners(self) -> dict[str, str]:
        """The owner of each secret. Empty if the service asks for no key."""
        pairs = [pair.partition(":") for pair in split(self.api_keys)]
        if not all(owner and secret for owner, _, secret in pairs) or (self.api_keys and not pairs):
            raise ValueError("api_keys is a comma-separated list of owner:secret")
        owners = {secret: owner for owner, _, secret in pairs}
        if len(owners) < len(pairs):
            raise ValueError("api_keys holds the same secret twice")
        return owners

    @property
    def selector_files(self) -> dict[str, str]:
        pairs = [pair.partition("=") for pair in split(self.selectors)]
        if not all(name and path for name, _, path in pairs):
            raise ValueError("selectors is a comma-separated list of name=file")
        return {name: path for name, _, path in pairs}

    @property
    def max_header_bytes(self) -> int:
        return max_header_bytes(self.max_frame_bytes)

    @property
    def max_creation_bytes(self) -> int:
        """Room for the base64 of any snapshot that this server can export."""
        return max(self.max_header_bytes, (self.max_objects + 1) * MAX_OBJECT_BYTES * 4 // 3)

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        secrets, _ = self.owners, self.selector_files
        if not is_loopback(self.host) and min(map(len, secrets), default=0) < MIN_SECRET_LENGTH:
            raise ValueError(
                f"listening on {self.host} needs FLOCKTRACK_API_KEYS=owner:secret, "
                f"with secrets of {MIN_SECRET_LENGTH} characters or more"
            )
        return self
