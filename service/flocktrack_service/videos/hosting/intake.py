"""An upload's way in: to the disk, through a decoder once, and only then into the store."""

import asyncio
import hashlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple

from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.stores import VIDEOS
from flocktrack_service.stores.base import over_quota
from flocktrack_service.video_protocol import VideoFacts, VideoKeyframes
from flocktrack_service.videos.hosting.folder import disk_errors
from flocktrack_service.videos.hosting.library import Library
from flocktrack_service.videos.hosting.records import Stored, Summary
from flocktrack_service.videos.hosting.tasks import Survey

log = logging.getLogger("flocktrack")


class Upload(NamedTuple):
    owner: str
    name: str
    keyframes: VideoKeyframes
    ttl: float | None
    idempotency_key: str | None
    declared_bytes: int
    """0 if the request does not say."""
    chunks: AsyncIterator[bytes]
    while_wanted: Callable[[Awaitable[Survey]], Awaitable[Survey]]
    """Cancels the work if the client goes away."""


async def take_in(library: Library, upload: Upload) -> VideoFacts:
    records, folder, owner = library.records, library.folder, upload.owner
    settings = library.resources.settings
    id = await records.new_id(owner, upload.idempotency_key)
    plan = await library.plan(id, upload.keyframes)
    twin = await records.twin_of(id, owner)
    if not twin and await records.count(owner, settings.max_videos) >= settings.max_videos:
        raise over_quota(VIDEOS + owner, settings.max_videos)
    with disk_errors(), ExitStack() as claim:
        try:
            file = None if twin else await asyncio.to_thread(claim.enter_context, folder.claimed(id))
            size, digest = await _receive(library, upload, file)
            if twin:
                return _repeated(twin, digest)
            survey = await upload.while_wanted(library.survey(id))
            await library.check(id, plan)
            await asyncio.to_thread(folder.sync, id)
        except BaseException:
            await asyncio.to_thread(folder.remove, id)
            raise
        facts = Summary(
            id=id,
            name=upload.name,
            revision=1,
            size_bytes=size,
            uploaded_at=time.time(),
            ttl=upload.ttl or settings.ttl,
            upload_digest=digest,
            **dict(survey),
        )
        keyframes = upload.keyframes.model_copy(update={"tracker": plan.tracker.name, "revision": 1})
        # A write that fails may still land, so from here on only a sweep removes the file.
        stored = await records.create(owner, facts, keyframes)
    if stored is None:
        if twin := await records.twin_of(id, owner):
            return _repeated(twin, digest)
        raise ServiceError(ErrorCode.OWNERSHIP_MOVED, "another upload has this Idempotency-Key; try again")
    log.info("video uploaded", extra={"video": id[:8], "owner": owner, "tracker": keyframes.tracker})
    if keyframes.objects:
        await library.begin(stored, plan)
    return facts


async def _receive(library: Library, upload: Upload, file: BinaryIO | None) -> tuple[int, str | None]:
    """The body's size and, with an Idempotency-Key, the request's digest."""
    size = 0
    digest = hashlib.sha256(ascii([upload.name, upload.ttl, upload.keyframes.model_dump_json()]).encode())

    def keep(chunk: bytes) -> None:
        if upload.idempotency_key:
            digest.update(chunk)
        if file:
            library.folder.append(file, chunk)

    if file:
        await asyncio.to_thread(library.folder.check_room, upload.declared_bytes)
    async for chunk in upload.chunks:
        size += len(chunk)
        await asyncio.to_thread(keep, chunk)
    if not size:
        detail = "the body is empty; send the file itself, as `curl --data-binary @FILE` does"
        raise ServiceError(ErrorCode.INVALID_VIDEO, detail)
    return size, digest.hexdigest() if upload.idempotency_key else None


def _repeated(twin: Stored, digest: str | None) -> VideoFacts:
    if twin.facts.upload_digest != digest:
        raise ServiceError(ErrorCode.IDEMPOTENCY_MISMATCH, "this Idempotency-Key came with another upload")
    return twin.facts
