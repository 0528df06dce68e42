"""What a store does. Its calls block, are atomic, and are safe on any thread."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from flocktrack_service.errors import ErrorCode, ServiceError

TIMEOUT = 2.0
"""Seconds to wait for a store before calling it unavailable."""

VIDEOS = "videos:"
"""Before an owner's name, which cannot hold a colon, it gives their videos their own list and quota."""


class Record(NamedTuple):
    """A session, or a video's keyframes, as it is saved."""

    id: str
    owner: str
    epoch: int
    """Raised by each takeover. Only the replica that holds the current one may save."""
    revision: int
    """Raised by each save within an epoch."""
    expires: float | None
    summary: str
    """JSON, from which inspecting and listing answer."""
    state: bytes


class Head(NamedTuple):
    id: str
    epoch: int
    expires: float | None
    summary: str


class Store(Protocol):
    """An expired record, or another owner's, is treated as missing. Failures raise `ServiceError`.

    A damaged record fails only the calls that need its state, and a full store still deletes.
    """

    def create(self, record: Record, quota: int, prefix: str | None = None) -> bool:
        """False if one of the owner's ids starts with `prefix`, which by default is the whole id.

        Raises `over_quota` if the owner has `quota` already.
        """

    def head(self, id: str, owner: str) -> Head | None: ...

    def read(self, id: str, owner: str) -> bytes | None:
        """The state, taking nothing over."""

    def take(self, id: str, owner: str) -> Record | None:
        """Raise the epoch and load the record, in one step. Its revision starts again from 0."""

    def save(self, records: Sequence[Record]) -> list[bool]:
        """For each, False unless a record with its epoch exists. An older revision is ignored, but True."""

    def delete(self, id: str, owner: str) -> bool: ...

    def page(self, owner: str, after: str, limit: int) -> list[Head]:
        """The owner's records in order of id."""

    def sweep(self) -> int:
        """Delete expired records, and count the sessions left. It fails if the store takes no writes."""

    def video_ids(self) -> set[str]:
        """Every owner's, with the expired ones that have not been swept yet."""

    def secret(self) -> bytes:
        """Random bytes, made once and shared by every replica."""

    def close(self) -> None: ...


def unavailable(cause: object) -> ServiceError:
    return ServiceError(ErrorCode.STORE_UNAVAILABLE, f"the session store is unavailable: {cause}")


def full(limit: str) -> ServiceError:
    return ServiceError(ErrorCode.STORE_FULL, f"the session store is full ({limit}); delete some sessions")


def over_quota(owner: str, quota: int) -> ServiceError:
    kind = "videos" if owner.startswith(VIDEOS) else "sessions"
    detail = f"you have reached the limit of {quota} {kind} (max_{kind}); delete some"
    return ServiceError(ErrorCode(f"too_many_{kind}"), detail)
