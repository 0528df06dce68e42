"""The blocking client: the asyncio one, run on an event loop in a thread of its own."""

import asyncio
import functools
import sys
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from flocktrack_service.client.aio import DEFAULT_URL, AsyncClient
from flocktrack_service.client.frames import Encoding, Frame, Image, Outgoing
from flocktrack_service.client.link import Link
from flocktrack_service.client.lossless import LosslessLink
from flocktrack_service.client.session import WINDOW, AsyncSession, OnError, result_of
from flocktrack_service.client.video import AsyncVideo
from flocktrack_service.protocol import Mode, Reply, Result

T = TypeVar("T")
Wrapper = TypeVar("Wrapper")
P = ParamSpec("P")

_CAMERA_SECONDS = 2
"""How long a live stream that ends waits for its source to give up the frame it is reading."""


class _Loop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="flocktrack-client", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        """Whether `run` would return. An abandoned stream can be collected on any thread, or at exit."""
        return (
            self._thread.is_alive()
            and self._thread is not threading.current_thread()
            and not sys.is_finalizing()
        )

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except BaseException:
            future.cancel()  # Ctrl-C must stop the work too.
            raise

    def soon(self, call: Callable[..., object], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(call, *arguments)

    def close(self) -> None:
        self.soon(self._loop.stop)
        self._thread.join()
        self._loop.close()


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Any, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        outcome: T = self._loop.run(method(self._inner, *arguments, **keywords))
        return outcome

    return call


def _wrapping(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]], wrap: Callable[[T, _Loop], Wrapper]
) -> Callable[Concatenate[Any, P], Wrapper]:
    """As `_blocking`, for a method whose result needs a blocking twin too."""

    @functools.wraps(method)
    def call(self: Any, /, *arguments: P.args, **keywords: P.kwargs) -> Wrapper:
        return wrap(self._loop.run(method(self._inner, *arguments, **keywords)), self._loop)

    return call


def _session(inner: AsyncSession, loop: _Loop) -> "Session":
    return Session(inner, loop)


def _video(inner: AsyncVideo, loop: _Loop) -> "Video":
    return Video(inner, loop)


class Client:
    """`timeout` is how long a call, or a lossless stream, keeps trying. `encoding` applies to arrays."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float = 30.0,
        encoding: Encoding = "jpeg",
    ) -> None:
        self._inner = AsyncClient(url, api_key=api_key, timeout=timeout, encoding=encoding)
        self._loop = _Loop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._loop.running:
            self._loop.run(self._shut_down())
            self._loop.close()

    async def _shut_down(self) -> None:
        abandoned = asyncio.all_tasks() - {asyncio.current_task()}
        for task in abandoned:
            task.cancel()
        await asyncio.gather(*abandoned, return_exceptions=True)
        await self._inner.close()

    create = _wrapping(AsyncClient.create, _session)
    restore = _wrapping(AsyncClient.restore, _session)
    open = _wrapping(AsyncClient.open, _session)
    sessions = _blocking(AsyncClient.sessions)
    upload = _wrapping(AsyncClient.upload, _video)
    open_video = _wrapping(AsyncClient.open_video, _video)
    videos = _blocking(AsyncClient.videos)
    trackers = _blocking(AsyncClient.trackers)


class Video:
    """It stays on the server until it is deleted or its ttl ends."""

    def __init__(self, inner: AsyncVideo, loop: _Loop) -> None:
        self.id, self.name, self.frames = inner.id, inner.name, inner.frames
        self.width, self.height = inner.width, inner.height
        self._inner, self._loop = inner, loop

    info = _blocking(AsyncVideo.info)
    keyframes = _blocking(AsyncVideo.keyframes)
    put_keyframes = _blocking(AsyncVideo.put_keyframes)
    tracks = _blocking(AsyncVideo.tracks)
    frame = _blocking(AsyncVideo.frame)
    token = _blocking(AsyncVideo.token)
    delete = _blocking(AsyncVideo.delete)


class Session:
    """Use it from one thread at a time. Its `with` block deletes it, unless it was made with `keep=True`."""

    def __init__(self, inner: AsyncSession, loop: _Loop) -> None:
        self.id, self.tracker, self.first_result = inner.id, inner.tracker, inner.first_result
        self._inner, self._loop = inner, loop

    def __enter__(self) -> Self:
        return self

    __exit__ = _blocking(AsyncSession.__aexit__)
    track = _blocking(AsyncSession.track)
    put = _blocking(AsyncSession.put)
    remove = _blocking(AsyncSession.remove)
    snapshot = _blocking(AsyncSession.snapshot)
    info = _blocking(AsyncSession.info)
    token = _blocking(AsyncSession.token)
    delete = _blocking(AsyncSession.delete)

    @property
    def next_frame(self) -> int:
        """The number that the next frame takes. After a live stream, ask `info()`."""
        return self._inner.next_frame

    def stream(
        self,
        frames: Iterable[Frame | Image],
        *,
        mode: Mode = "lossless",
        explain: bool = False,
        window: int = WINDOW,
        timeout: float | None = None,
        on_error: OnError | None = None,
    ) -> Generator[Result, None, None]:
        """Track `frames`, sending up to `window` ahead. An unusable frame raises, unless `on_error` takes it.

        A lossless stream reads `frames` on your thread, a live one on a thread of its own.
        """
        link = self._loop.run(self._inner._open_link(mode, window, timeout))
        source = _Source(frames, lambda frame: self._inner._encoder.outgoing(frame, explain))
        if isinstance(link, LosslessLink):
            replies = self._lossless(link, source, window)
        else:
            replies = self._live(link, source)
        try:
            for reply in replies:
                if result := result_of(reply, on_error):
                    yield result
            if source.failure:
                raise source.failure
        finally:
            replies.close()
            if self._loop.running:
                self._loop.run(self._inner._close_link(link))

    def _lossless(self, link: LosslessLink, source: "_Source", window: int) -> Generator[Reply, None, None]:
        for frame in source:
            yield from self._loop.run(link.exchange(frame, window))
        self._loop.soon(link.finish)
        yield from self._replies(link)

    def _live(self, link: Link, source: "_Source") -> Generator[Reply, None, None]:
        stop = threading.Event()

        def feed() -> None:
            for frame in source:
                if stop.is_set() or link.ended:
                    return
                self._loop.run(_offer(link, frame))
            if not link.ended:
                self._loop.soon(link.finish)

        feeder = threading.Thread(target=feed, name="flocktrack-camera", daemon=True)
        feeder.start()
        try:
            yield from self._replies(link)
        finally:
            stop.set()
            feeder.join(_CAMERA_SECONDS)

    def _replies(self, link: Link) -> Iterator[Reply]:
        return iter(lambda: self._loop.run(link.take()), None)


class _Source:
    """The caller's frames, encoded. If reading them fails, the frames before still get their results."""

    def __init__(self, frames: Iterable[Frame | Image], encode: Callable[[Frame | Image], Outgoing]) -> None:
        self._frames, self._encode = frames, encode
        self.failure: Exception | None = None

    def __iter__(self) -> Iterator[Outgoing]:
        try:
            yield from map(self._encode, self._frames)
        except Exception as error:
            self.failure = error


async def _offer(link: Link, frame: Outgoing) -> None:
    link.offer(frame)
