"""One revision of a video's keyframes on this replica, and its tracking in the background."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from flocktrack_service.errors import ErrorCode, ServiceError, internal_error
from flocktrack_service.resources import Resources
from flocktrack_service.video_protocol import Failure, VideoProgress, VideoReviewItem
from flocktrack_service.videos.hosting import tasks
from flocktrack_service.videos.hosting.folder import disk_errors
from flocktrack_service.videos.hosting.plan import Plan
from flocktrack_service.videos.hosting.records import Stored
from flocktrack_service.videos.hosting.workers import Lane, Workers

log = logging.getLogger("flocktrack")

_WATCH_SECONDS = 1
RETRY_SECONDS = 10
"""How long a failure stands. Its cause may have passed by then, such as a full disk."""


class Revision:
    def __init__(
        self,
        stored: Stored,
        plan: Plan,
        resources: Resources,
        workers: Workers,
        look_up: Callable[[], Awaitable[Stored]],
    ) -> None:
        """`look_up` reads the video's record, which counts as a use of it."""
        self.facts, self.plan = stored.facts, plan
        self.used_at = time.monotonic()
        self.epoch: int | None = None
        """Set while only an upload has asked for the tracking. It ends once another replica raises it."""
        self._resources, self._workers, self._look_up = resources, workers, look_up
        self._job: asyncio.Task[None] | None = None
        self._failure: tuple[float, ServiceError] | None = None
        self._review: list[VideoReviewItem] | None = None

    @property
    def running(self) -> bool:
        return bool(self._job and not self._job.done())

    def start(self) -> None:
        if not self.running:
            self._failure = None
            self._job = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    async def wait(self, seconds: float) -> None:
        """Or less, if the tracking ends."""
        if self._job:
            await asyncio.wait([self._job], timeout=seconds)

    async def progress(self, start: int = 0, stop: int | None = None) -> VideoProgress:
        """Of these frames. It is read from the cache, so it is the same on every replica."""
        with disk_errors():
            done, total, finished = await self._resources.compute(
                lambda: self.plan.tracks(start, stop).progress(self.facts.frames)
            )
        if finished or not self._failure or time.monotonic() - self._failure[0] > RETRY_SECONDS:
            return VideoProgress(state="finished" if finished else "tracking", done=done, total=total)
        return VideoProgress(state="failed", done=done, total=total, error=Failure.of(self._failure[1]))

    async def review(self) -> list[VideoReviewItem]:
        """Once it has finished."""
        if self._review is None and self.plan.keyframes.objects:
            text = await self._workers.run(Lane.EXPORT, self.facts.id, tasks.review, self.plan)
            self._review = tasks.REVIEW.validate_json(text)
        return self._review or []

    async def _run(self) -> None:
        threads = self._resources.settings.threads
        work = asyncio.create_task(
            self._workers.run(Lane.TRACK, self.facts.id, tasks.track, self.plan, threads)
        )
        try:
            while True:
                await asyncio.wait([work], timeout=_WATCH_SECONDS)
                if not await self._is_wanted():
                    return
                if work.done():
                    work.result()
                    await self._resources.compute(self._conclude)
                    return
        except ServiceError as error:
            log.warning("tracking failed", extra={"video": self.facts.id[:8], "code": error.code})
            self._failure = time.monotonic(), error
        except Exception:
            log.exception("internal error")
            self._failure = time.monotonic(), internal_error()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def _conclude(self) -> None:
        with disk_errors():
            tracks = self.plan.tracks()
            if not tracks.progress().finished:
                # A new worker runs the code that is installed now, which names the cache's files differently.
                detail = "the tracks were not stored; if the server has been upgraded, it must be restarted"
                raise ServiceError(ErrorCode.VIDEO_FAILED, detail)
            tracks.prune()

    async def _is_wanted(self) -> bool:
        """Another replica may have stored newer keyframes, deleted the video, or taken the work over."""
        try:
            stored = await self._look_up()
        except ServiceError as error:
            return error.code is not ErrorCode.UNKNOWN_VIDEO
        return stored.facts.revision == self.facts.revision and self.epoch in (None, stored.epoch)
