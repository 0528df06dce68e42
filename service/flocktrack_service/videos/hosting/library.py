"""What can be done with a video once it is stored."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncGenerator, Collection, Mapping
from functools import partial
from weakref import WeakValueDictionary

from flocktrack_service.errors import REFUSALS, ErrorCode, ServiceError
from flocktrack_service.resources import Resources
from flocktrack_service.video_protocol import Failure, VideoIncident, VideoInfo, VideoKeyframes, VideoProgress
from flocktrack_service.videos import ExportOptions, Timeline
from flocktrack_service.videos.hosting import tasks
from flocktrack_service.videos.hosting.folder import Source, VideoFolder, disk_errors
from flocktrack_service.videos.hosting.plan import Plan
from flocktrack_service.videos.hosting.records import Records, Stored, is_marked
from flocktrack_service.videos.hosting.revision import Revision
from flocktrack_service.videos.hosting.workers import Lane, Workers

log = logging.getLogger("flocktrack")

_POLL_SECONDS = 0.25
_MOST_IDLE_REVISIONS = 64


class Library:
    def __init__(self, resources: Resources, selectors: Mapping[str, object]) -> None:
        self.resources, self._settings, self._selectors = resources, resources.settings, selectors
        self.records, self.folder = Records(resources), VideoFolder(resources.settings)
        self.workers = Workers(resources)
        self._loaded: dict[str, Revision] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def plan(self, id: str, keyframes: VideoKeyframes) -> Plan:
        if len(keyframes.objects) > (limit := self._settings.max_objects):
            detail = f"{len(keyframes.objects)} objects are more than the limit of {limit} (max_objects)"
            raise ServiceError(ErrorCode.TOO_MANY_OBJECTS, detail)
        return await self.resources.compute(Plan.of, self.folder.source(id), keyframes, self._selectors)

    async def survey(self, id: str) -> tasks.Survey:
        limits = self._settings.max_video_frames, self._settings.threads
        found = await self.workers.run(Lane.DECODE, id, tasks.survey, await self._source(id), *limits)
        return tasks.Survey.model_validate_json(found)

    async def check(self, id: str, plan: Plan) -> None:
        """Refuse keyframes that do not fit the video."""
        timeline = await self._timeline(id)
        if timeline.frames is None:  # Another release has made it.
            await self.survey(id)
            timeline = await self._timeline(id)
        await self.resources.compute(plan.check, timeline)

    async def begin(self, stored: Stored, plan: Plan) -> None:
        """Track an upload. It has no id to be routed by, so later calls may well go to another replica."""
        async with self._lock(stored.facts.id):
            revision = await self._admit(stored, plan)
            revision.epoch = stored.epoch
            revision.start()

    async def put_keyframes(
        self, id: str, owner: str, new: VideoKeyframes, replaces: Collection[int] | None
    ) -> VideoKeyframes:
        """`replaces` are the revisions that may be replaced, or None for any."""
        await self.records.find(id, owner)
        plan = await self.plan(id, new)
        await self.check(id, plan)
        new = new.model_copy(update={"tracker": plan.tracker.name})
        async with self._lock(id):
            stored = await self.records.change(id, owner, partial(_replaced, new, replaces))
            revision = await self._admit(stored, plan)
            revision.epoch = None
            revision.start()
        return new.model_copy(update={"revision": stored.facts.revision})

    async def info(self, id: str, owner: str) -> VideoInfo:
        stored = await self.records.find(id, owner)
        try:
            revision = await self._revision(stored)
        except REFUSALS as refusal:
            # Such as missing weights. Its owner must still be able to open it, to edit or delete it.
            error = ServiceError.of(refusal)
            if error.code.temporary or error.code is ErrorCode.UNKNOWN_VIDEO:
                raise
            progress = VideoProgress(state="failed", done=0, total=0, error=Failure.of(error))
            return VideoInfo(**dict(stored.facts), progress=progress, review=[], incidents=[])
        progress = await self._advance(revision, owner)
        return VideoInfo(
            **dict(revision.facts),
            progress=progress,
            review=await revision.review() if progress.state == "finished" else [],
            incidents=[VideoIncident(**each._asdict()) for each in (await self._timeline(id)).incidents],
        )

    async def await_tracks(
        self, id: str, owner: str, options: ExportOptions, seconds: float
    ) -> tuple[Revision, VideoProgress]:
        """The newest revision, once the frames to export are finished or failed, or the time is up."""
        deadline = time.monotonic() + seconds
        while True:
            revision = await self._revision(await self._use(id, owner))
            progress = await self._advance(revision, owner, options.start, options.stop)
            if progress.state != "tracking" or time.monotonic() >= deadline:
                return revision, progress
            await revision.wait(min(_POLL_SECONDS, deadline - time.monotonic()))

    def export(
        self, revision: Revision, options: ExportOptions, is_whole: bool
    ) -> AsyncGenerator[bytes, None]:
        lane, facts = Lane.DECODE if options.needs_pictures else Lane.EXPORT, revision.facts
        return self.workers.stream(lane, facts.id, tasks.export, revision.plan, facts.name, options, is_whole)

    async def frame(self, id: str, owner: str, number: int) -> bytes:
        frames = (await self._use(id, owner)).facts.frames
        if number >= frames:
            raise ServiceError(ErrorCode.UNKNOWN_FRAME, f"the video ends with frame {frames - 1}")
        return await self.workers.run(Lane.VIEW, id, tasks.frame, await self._source(id), number)

    async def delete(self, id: str, owner: str) -> None:
        async with self._lock(id):
            await self.records.delete(id, owner)
            await self._unload(id)
        await asyncio.to_thread(self.folder.remove, id)
        log.info("video deleted", extra={"video": id[:8], "owner": owner})

    async def sweep(self) -> None:
        """Free what is idle, and delete the files of expired videos and of uploads that were cut off."""
        await self.workers.end_idle()
        stale = time.monotonic() - self._settings.unload_after
        self._loaded = {id: one for id, one in self._loaded.items() if one.running or one.used_at > stale}
        store = self.resources.store
        with disk_errors():
            names = await asyncio.to_thread(self.folder.names)
        stored = await self.resources.ask_store(store.video_ids)
        self.resources.metrics.stored_videos.set(len(stored))
        if strays := names - stored:
            # Asked for afresh: a store that has lost its records has a new secret, and spares their files.
            secret = await self.resources.ask_store(store.secret)
            for id in strays:
                if is_marked(id, secret):
                    await asyncio.to_thread(self.folder.remove_stray, id, lambda id: id in store.video_ids())

    async def close(self) -> None:
        await asyncio.gather(*map(self._unload, list(self._loaded)))
        await self.workers.close()

    async def _advance(
        self, revision: Revision, owner: str, start: int = 0, stop: int | None = None
    ) -> VideoProgress:
        """Its progress. Whichever replica is asked for unfinished tracks goes on with them."""
        progress, id = await revision.progress(start, stop), revision.facts.id
        async with self._lock(id):
            revision.epoch = None
            if progress.state == "tracking" and not revision.running and self._loaded.get(id) is revision:
                if revision.facts.revision == 1:
                    with contextlib.suppress(ServiceError):  # At worst, the uploading replica goes on too.
                        await self.records.change(id, owner, _unchanged)
                revision.start()
        return progress

    async def _revision(self, stored: Stored) -> Revision:
        id = stored.facts.id
        async with self._lock(id):
            revision = self._loaded.get(id)
            if not revision or revision.facts.revision < stored.facts.revision:
                await self._source(id)
                keyframes = await self.records.keyframes(id, stored.owner)
                facts = stored.facts.model_copy(update={"revision": keyframes.revision})
                revision = await self._admit(stored._replace(facts=facts), await self.plan(id, keyframes))
            revision.used_at = time.monotonic()
            return revision

    async def _admit(self, stored: Stored, plan: Plan) -> Revision:
        id = stored.facts.id
        if (loaded := self._loaded.get(id)) and loaded.facts.revision == stored.facts.revision:
            return loaded
        await self._unload(id)
        idle = sorted((one.used_at, id) for id, one in self._loaded.items() if not one.running)
        for _, oldest in idle[:-_MOST_IDLE_REVISIONS]:
            del self._loaded[oldest]
        look_up = partial(self._use, id, stored.owner)
        self._loaded[id] = Revision(stored, plan, self.resources, self.workers, look_up)
        return self._loaded[id]

    async def _unload(self, id: str) -> None:
        if revision := self._loaded.pop(id, None):
            await revision.stop()

    async def _use(self, id: str, owner: str) -> Stored:
        """Its record, with the ttl started again."""
        stored = await self.records.find(id, owner)
        if stored.needs_renewal:
            with contextlib.suppress(ServiceError):  # A store that takes no writes can still be read.
                async with self._lock(id):
                    stored = await self.records.change(id, owner, _unchanged)
                    if (revision := self._loaded.get(id)) and revision.epoch:
                        revision.epoch = stored.epoch
        return stored

    async def _timeline(self, id: str) -> Timeline:
        with disk_errors():
            return await self.resources.compute(Timeline.load, self.folder.source(id).cache)

    async def _source(self, id: str) -> Source:
        source = self.folder.source(id)
        with disk_errors():
            if await asyncio.to_thread(source.file.exists):
                return source
        detail = "the video's file is not in this server's video_folder, which all replicas must share"
        raise ServiceError(ErrorCode.VIDEO_DAMAGED, detail)

    def _lock(self, id: str) -> asyncio.Lock:
        return self._locks.setdefault(id, asyncio.Lock())


def _unchanged(keyframes: VideoKeyframes) -> VideoKeyframes:
    return keyframes


def _replaced(new: VideoKeyframes, replaces: Collection[int] | None, old: VideoKeyframes) -> VideoKeyframes:
    """The same keyframes again make no revision and no conflict, so that a PUT can be repeated."""
    if new.model_dump(exclude={"revision"}) == old.model_dump(exclude={"revision"}):
        return old
    if replaces is not None and old.revision not in replaces:
        detail = f"the keyframes have changed, and are at revision {old.revision}; get them, and edit those"
        raise ServiceError(ErrorCode.STALE_REVISION, detail)
    return new.model_copy(update={"revision": (old.revision or 0) + 1})
