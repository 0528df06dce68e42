"""Videos in the store: a record's summary is a video's facts, and its state is the keyframes."""

import hmac
import re
import secrets
import time
import zlib
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from flocktrack_service.errors import ErrorCode, ServiceError, unknown_video
from flocktrack_service.resources import Resources
from flocktrack_service.stores import VIDEOS, Head, Record
from flocktrack_service.video_protocol import VideoFacts, VideoKeyframes, VideoPage

T = TypeVar("T")

_ID = re.compile("[0-9a-f]{32}")
_PREFIX_LENGTH = 16
_MARKED_LENGTH = 24
_ATTEMPTS = 5
_RENEWAL_SHARE = 0.25
"""A record outlives its ttl by this share of it, so that not every use has to be written down."""


class Summary(VideoFacts):
    upload_digest: str | None = None
    """Of an upload with an Idempotency-Key, for when it comes again."""


class Stored(NamedTuple):
    owner: str
    facts: Summary
    epoch: int
    expires: float | None

    @property
    def needs_renewal(self) -> bool:
        return bool(self.facts.ttl and self.expires and self.expires < time.time() + self.facts.ttl)


def is_marked(id: str, secret: bytes) -> bool:
    """Whether the store with this secret gave out the id. No other store's files are ever swept."""
    return bool(_ID.fullmatch(id)) and id == _marked(id[:_MARKED_LENGTH], secret)


def _marked(start: str, secret: bytes) -> str:
    return (start + hmac.new(secret, f"video:{start}".encode(), "sha256").hexdigest())[:32]


class Records:
    def __init__(self, resources: Resources) -> None:
        self._resources, self._store, self._ask = resources, resources.store, resources.ask_store

    async def new_id(self, owner: str, idempotency_key: str | None) -> str:
        """A key gives the same start on every replica. The rest is new, so that no id ever comes back."""
        secret = await self._resources.secret()
        label = f"upload:{owner}:{idempotency_key or secrets.token_hex()}".encode()
        prefix = hmac.new(secret, label, "sha256").hexdigest()[:_PREFIX_LENGTH]
        return _marked(prefix + secrets.token_hex((_MARKED_LENGTH - _PREFIX_LENGTH) // 2), secret)

    async def twin_of(self, id: str, owner: str) -> Stored | None:
        """The video that was uploaded with the same Idempotency-Key."""
        prefix = id[:_PREFIX_LENGTH]
        heads = await self._ask(self._store.page, VIDEOS + owner, prefix, 1)
        return _stored(owner, heads[0]) if heads and heads[0].id.startswith(prefix) else None

    async def count(self, owner: str, most: int) -> int:
        return len(await self._ask(self._store.page, VIDEOS + owner, "", most))

    async def create(self, owner: str, facts: Summary, keyframes: VideoKeyframes) -> Stored | None:
        """None if it has a twin."""
        record = _record(owner, facts, 1, await self._resources.compute(_pack, keyframes))
        quota = self._resources.settings.max_videos
        created = await self._ask(self._store.create, record, quota, facts.id[:_PREFIX_LENGTH])
        return Stored(owner, facts, record.epoch, record.expires) if created else None

    async def find(self, id: str, owner: str) -> Stored:
        head = await self._ask(self._store.head, _checked(id), VIDEOS + owner)
        if head is None:
            raise unknown_video()
        return _stored(owner, head)

    async def keyframes(self, id: str, owner: str) -> VideoKeyframes:
        state = await self._load(self._store.read, id, owner)
        return await self._resources.compute(_unpack, state)

    async def change(self, id: str, owner: str, edit: Callable[[VideoKeyframes], VideoKeyframes]) -> Stored:
        """Store what `edit` makes of the keyframes, and start the ttl again.

        Taking the record raises its epoch, so a rival who has read it before cannot save, and reads again.
        """
        for _ in range(_ATTEMPTS):
            taken = await self._load(self._store.take, id, owner)
            record, facts = await self._resources.compute(_edited, taken, owner, edit)
            if await self._resources.save(record):
                return Stored(owner, facts, record.epoch, record.expires)
        raise ServiceError(ErrorCode.OWNERSHIP_MOVED, "other replicas are writing to the video; try again")

    async def delete(self, id: str, owner: str) -> None:
        if not await self._ask(self._store.delete, _checked(id), VIDEOS + owner):
            raise unknown_video()

    async def page(self, owner: str, after: str, limit: int) -> VideoPage:
        heads = await self._ask(self._store.page, VIDEOS + owner, after, limit + 1)
        page = VideoPage(videos=[], damaged=[], next=heads[limit - 1].id if len(heads) > limit else None)
        for head in heads[:limit]:
            try:
                page.videos.append(_summary(head.summary))
            except ServiceError:
                page.damaged.append(head.id)
        return page

    async def _load(self, call: Callable[[str, str], T | None], id: str, owner: str) -> T:
        try:
            found = await self._ask(call, _checked(id), VIDEOS + owner)
        except ServiceError as error:
            raise _damaged("keyframes") if error.code is ErrorCode.SESSION_DAMAGED else error from None
        if found is None:
            raise unknown_video()
        return found


def _checked(id: str) -> str:
    if not _ID.fullmatch(id):
        raise unknown_video()
    return id


def _edited(
    taken: Record, owner: str, edit: Callable[[VideoKeyframes], VideoKeyframes]
) -> tuple[Record, Summary]:
    keyframes = edit(_unpack(taken.state))
    facts = _summary(taken.summary).model_copy(update={"revision": keyframes.revision})
    return _record(owner, facts, taken.epoch, _pack(keyframes)), facts


def _record(owner: str, facts: Summary, epoch: int, state: bytes) -> Record:
    expires = facts.ttl and time.time() + facts.ttl * (1 + _RENEWAL_SHARE)
    return Record(facts.id, VIDEOS + owner, epoch, 1, expires, facts.model_dump_json(), state)


def _stored(owner: str, head: Head) -> Stored:
    return Stored(owner, _summary(head.summary), head.epoch, head.expires)


def _summary(text: str) -> Summary:
    try:
        return Summary.model_validate_json(text)
    except ValidationError:
        raise _damaged("facts") from None


def _pack(keyframes: VideoKeyframes) -> bytes:
    # For zlib's checksum as much as for the size: a changed digit would pass for a box.
    return zlib.compress(keyframes.model_dump_json().encode())


def _unpack(state: bytes) -> VideoKeyframes:
    try:
        return VideoKeyframes.model_validate_json(zlib.decompress(state))
    except (zlib.error, ValidationError):
        raise _damaged("keyframes") from None


def _damaged(part: str) -> ServiceError:
    return ServiceError(ErrorCode.VIDEO_DAMAGED, f"the video's stored {part} cannot be read; delete it")
