"""One session as a client sees it: its streams and calls, kept in step with the server's frame count."""

import asyncio
import contextlib
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Mapping,
)
from typing import Any, Self

import httpx

from flocktrack_service.client.frames import BoxLike, Encoder, Frame, Image, Outgoing, Put, checked
from flocktrack_service.client.http import JSON, Endpoint, segment
from flocktrack_service.client.link import Link
from flocktrack_service.client.live import LiveLink
from flocktrack_service.client.lossless import Journal, LosslessLink
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import (
    CreatedSession,
    Mode,
    NewToken,
    Reply,
    Result,
    SessionInfo,
    Token,
)

LIVE_TIMEOUT = 1.0
WINDOW = 16

OnError = Callable[[ServiceError], object]


class AsyncSession:
    """Use it from one task at a time. Its `async with` block deletes it, unless `keep` is set."""

    def __init__(self, endpoint: Endpoint, encoder: Encoder, created: CreatedSession, keep: bool) -> None:
        self.id, self.tracker, self.first_result = created.id, created.tracker, created.result
        self.keep = keep
        self._endpoint, self._encoder = endpoint, encoder
        self._path = f"/sessions/{created.id}"
        self._journal = Journal(created.next_frame)
        self._link: Link | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._close_link()
        if self.keep:
            return
        try:
            # After a failure it gets one short try, which must not hide the failure itself.
            async with asyncio.timeout(2 if kind else None):
                await self.delete()
        except (ServiceError, TimeoutError) as error:
            if not kind and getattr(error, "code", None) is not ErrorCode.UNKNOWN_SESSION:
                raise

    @property
    def next_frame(self) -> int:
        """The number that the next frame takes. After a live stream, ask `info()`."""
        return self._journal.next_frame

    async def stream(
        self,
        frames: AsyncIterable[Frame | Image] | Iterable[Frame | Image],
        *,
        mode: Mode = "lossless",
        explain: bool = False,
        window: int = WINDOW,
        timeout: float | None = None,
        on_error: OnError | None = None,
    ) -> AsyncGenerator[Result, None]:
        """Track `frames`, up to `window` ahead. An unusable frame raises, unless `on_error` takes it."""
        link = await self._open_link(mode, window, timeout)
        room = asyncio.Semaphore(window - 1)

        async def feed() -> None:
            try:
                async for frame in _each(frames):
                    if link.ended:
                        return
                    link.offer(await self._outgoing(frame, explain))
                    await (asyncio.sleep(0) if mode == "live" else room.acquire())
            finally:
                link.finish()

        feeder = asyncio.create_task(feed())
        try:
            while reply := await link.take():
                if result := result_of(reply, on_error):
                    yield result
                room.release()
            await feeder  # If `frames` raised, that comes after the results of the frames before.
        finally:
            feeder.cancel()
            await asyncio.gather(feeder, return_exceptions=True)
            await self._close_link(link)

    async def track(
        self, image: Image, *, timestamp: float | None = None, skipped: int = 0, explain: bool = False
    ) -> Result:
        """Track one frame over REST."""
        frame = await self._outgoing(Frame(image, timestamp, skipped), explain, may_be_raw=False)
        query = frame.header.model_dump(exclude_defaults=True)
        try:
            response = await self._in_step("POST", "/frames", query, content=frame.data)
        except BaseException as error:
            if not isinstance(error, ServiceError) or error.code.temporary:
                self._journal.in_doubt = True
            elif error.frame is not None:
                self._journal.add(frame)
            raise
        result = Result(**response.json())
        self._journal.add(frame)
        self._journal.saved(result.saved_frame)
        return result

    async def put(self, id: str, box: BoxLike, image: Image | None = None) -> None:
        """Add or correct an object. The box belongs to `image`, or else to the next frame."""
        placement = await asyncio.to_thread(self._encoder.placement, id, Put(box, image))
        body = placement.model_dump_json(exclude={"id"})
        await self._in_step("PUT", f"/objects/{segment(id)}", content=body, headers=JSON)
        self._journal.saved(self.next_frame - 1)

    async def remove(self, id: str) -> None:
        await self._in_step("DELETE", f"/objects/{segment(id)}", done_if=ErrorCode.UNKNOWN_OBJECT)
        self._journal.saved(self.next_frame - 1)

    async def snapshot(self) -> bytes:
        return (await self._in_step("GET", "/snapshot")).content

    async def info(self) -> SessionInfo:
        return SessionInfo(**(await self._endpoint.call("GET", self._path)).json())

    async def token(self, ttl: int = 3600) -> Token:
        """A credential for this session alone, to hand to a browser."""
        body = checked(NewToken, ttl=ttl).model_dump()
        return Token(**(await self._endpoint.call("POST", f"{self._path}/tokens", json=body)).json())

    async def delete(self) -> None:
        await self._endpoint.call("DELETE", self._path, done_if=ErrorCode.UNKNOWN_SESSION)

    async def _outgoing(self, frame: Frame | Image, explain: bool, may_be_raw: bool = True) -> Outgoing:
        if isinstance(frame.image if isinstance(frame, Frame) else frame, bytes):
            return self._encoder.outgoing(frame, explain, may_be_raw)
        return await asyncio.to_thread(self._encoder.outgoing, frame, explain, may_be_raw)

    async def _open_link(self, mode: Mode, window: int, timeout: float | None) -> Link:
        if mode not in ("lossless", "live") or window < 1:
            raise ValueError(f"mode is lossless or live and window is 1 or more, not {mode!r} and {window}")
        await self._close_link()
        link: Link
        if mode == "live":
            link = LiveLink(self._endpoint, self.id, timeout or LIVE_TIMEOUT)
            self._journal.in_doubt = True
        else:
            await self._settle_count()
            link = LosslessLink(self._endpoint, self.id, timeout or self._endpoint.timeout, self._journal)
        self._link = link
        try:
            await link.open()
        except BaseException:
            await self._close_link()
            raise
        return link

    async def _close_link(self, only: Link | None = None) -> None:
        """End the stream. That may be left to the next call, if the caller broke out of its loop."""
        if self._link and only in (None, self._link):
            link, self._link = self._link, None
            await link.close()

    async def _settle_count(self) -> None:
        if self._journal.in_doubt:
            self._journal.restart_at((await self.info()).next_frame)

    async def _in_step(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, **request: Any
    ) -> httpx.Response:
        """A call that names the frame we are at. If the server is behind, it first gets what it lacks."""
        await self._close_link()
        await self._settle_count()
        params = {**(query or {}), "frame": self.next_frame}
        while True:
            try:
                return await self._endpoint.call(method, self._path + path, params=params, **request)
            except ServiceError as error:
                if error.code is not ErrorCode.FRAME_MISMATCH or error.next_frame is None:
                    raise
                if error.next_frame not in self._journal.frames:
                    self._journal.restart_at(error.next_frame)
                    raise
            async with contextlib.aclosing(self.stream(())) as catching_up:
                await anext(catching_up, None)


def result_of(reply: Reply, on_error: OnError | None) -> Result | None:
    if isinstance(reply, Result):
        return reply
    error = ServiceError(reply.code, reply.detail, reply.frame, saved_frame=reply.saved_frame)
    if on_error is None:
        raise error
    on_error(error)
    return None


async def _each(
    frames: AsyncIterable[Frame | Image] | Iterable[Frame | Image],
) -> AsyncIterator[Frame | Image]:
    if isinstance(frames, AsyncIterable):
        async for frame in frames:
            yield frame
    else:
        for frame in frames:
            yield frame
