"""The WebSocket. One task reads frames into a backlog while another tracks them and replies."""

import asyncio
import contextlib
import logging
import math
from functools import partial
from time import perf_counter
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket
from pydantic import Field

from flocktrack.frame import Picture
from flocktrack_service import protocol
from flocktrack_service.api.backlog import Arrival, Backlog
from flocktrack_service.api.problems import PEER_GONE, accept, close_with, explain, parse
from flocktrack_service.custody import Custody
from flocktrack_service.errors import REFUSALS, ErrorCode, ServiceError, too_large
from flocktrack_service.media.images import MAX_BYTES_PER_PIXEL
from flocktrack_service.protocol import FrameHeader, Ready
from flocktrack_service.registry import Registry
from flocktrack_service.session import Outcome

log = logging.getLogger("flocktrack")
router = APIRouter()

_DECODED_AHEAD = 4
_LARGEST_BATCH = 8
_BATCH_SECONDS = 0.03
"""Waiting frames go to a worker together, as many as take this long. None waits for others to arrive."""
_LIVE_BACKLOG = 64
"""Only frames that must not be dropped pile up in a live stream."""


class StreamQuery(protocol.Request):
    mode: protocol.Mode = "lossless"
    after: int | None = Field(None, ge=-1, description="Send the kept replies after this frame again.")
    explain: protocol.Explain = False


@router.websocket("/sessions/{id}/stream")
async def stream_frames(socket: WebSocket, id: str, query: Annotated[StreamQuery, Query()]) -> None:
    registry: Registry = socket.app.state.registry
    with registry.resources.streams.holding():
        async with registry.writing(id, socket.state.caller.owner, numbered=True) as custody:
            if custody.stream:
                custody.stream.end(ServiceError(ErrorCode.STREAM_REPLACED, "a newer stream took the session"))
            custody.expect(custody.session.state.next_frame)  # The greeting tells the client.
            await custody.run_ahead()
            # The client keeps only what it sends itself, so all that came before must be safe.
            if custody.unsaved:
                await custody.save()
            stream = Stream(socket, registry, custody, query)
        await stream.run()


class Stream:
    def __init__(self, socket: WebSocket, registry: Registry, custody: Custody, query: StreamQuery) -> None:
        """Hold the session's lock."""
        self.live = query.mode == "live"
        self._socket, self._registry, self._custody = socket, registry, custody
        self._resources, self._session = registry.resources, custody.session
        settings = self._settings = registry.resources.settings
        self._explain = query.explain
        self._plain_header = FrameHeader(explain=query.explain)
        self._backlog = Backlog(_LIVE_BACKLOG if self.live else _DECODED_AHEAD, self._resources.buffers)
        self._arrived, self._taken, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._busy = False
        self._batch = 1
        self._last_words: ServiceError | None = None
        self._error: ServiceError | None = None
        ready = Ready(
            next_frame=self._session.state.next_frame,
            window=settings.window,
            max_frame_bytes=settings.max_frame_bytes,
        )
        missed = [] if query.after is None else self._session.replies_after(query.after)
        self._greeting = [ready.model_dump_json(), *missed]
        custody.stream = self
        if custody.dropped:
            self.end(custody.dropped)

    def end(self, error: ServiceError | None = None) -> None:
        """Take no more frames. The first reason counts; None means that the client has gone."""
        if not self._ended.is_set():
            self._error = error
            self._ended.set()
        if self._custody.stream is self:
            self._custody.stream = None

    async def run(self) -> None:
        custody = self._custody
        tasks: list[asyncio.Task[None]] = []
        try:
            await accept(self._socket)
            tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._answer())]
            await self._ended.wait()
        except PEER_GONE:
            pass
        finally:
            self.end()
            # With the lock held no frame is half tracked, so cancelling is safe.
            async with custody.lock:
                for task in tasks:
                    task.cancel()
                self._backlog.clear()
                custody.rest()
                if not custody.dropped and (custody.unsaved or custody.ttl):
                    with contextlib.suppress(ServiceError):
                        await custody.save()
        if self._error:
            log.info("stream ended", extra={"session": custody.id[:8], "code": self._error.code})
            self._resources.metrics.errors.labels(self._error.code.value).inc()
            await close_with(self._socket, self._error)

    async def _read(self) -> None:
        try:
            while arrival := await self._receive():
                self._queue(arrival)
                while self._backlog.full:
                    self._taken.clear()
                    await self._taken.wait()
            self.end()
        except Exception as error:
            # The frames before the fault still get their replies.
            self._last_words = explain(error)
            self._arrived.set()

    async def _receive(self) -> Arrival | None:
        """The next frame with its header, or None once the client has gone."""
        settings = self._settings
        text: str | None = None
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            data = message.get("bytes")
            if data is not None:
                if len(data) > settings.max_frame_bytes:
                    raise too_large("the frame", settings.max_frame_bytes, "max_frame_bytes")
                return self._arrival(text, data)
            if text is not None:
                raise ServiceError(
                    ErrorCode.PROTOCOL_ERROR, "two text messages in a row; send a frame between"
                )
            text = message["text"]
        return None

    def _arrival(self, text: str | None, data: bytes) -> Arrival:
        if text is None:
            return Arrival(data, self._plain_header, len(data))
        try:
            header = parse(FrameHeader, text.encode(), ErrorCode.INVALID_HEADER)
        except ServiceError as fault:
            return Arrival(b"", self._plain_header, 0, fault)
        if self._explain:
            header.explain = True
        return Arrival(data, header, len(data) + len(text))

    def _queue(self, arrival: Arrival) -> None:
        if not self.live and (self._busy or self._backlog):
            self._decode_ahead(arrival)
        self._backlog.add(arrival)
        self._drop_stale()
        self._arrived.set()

    def _decode_ahead(self, arrival: Arrival) -> None:
        """Let another core decode it while the frames before it are tracked, if there is memory to spare."""
        nbytes = arrival.nbytes + self._pixels * MAX_BYTES_PER_PIXEL
        if self._pixels and self._settings.threads > 1 and self._resources.buffers.fits(2 * nbytes):
            arrival.nbytes = nbytes
            arrival.decoding = self._resources.decoders.submit(self._try_decoding, arrival)

    @property
    def _pixels(self) -> int:
        return math.prod(self._session.group.picture_size or [0])

    def _drop_stale(self) -> None:
        if self.live and not self._session.state.waiting:
            self._backlog.drop_stale()

    async def _answer(self) -> None:
        try:
            for text in self._greeting:
                await self._socket.send_text(text)
            self._greeting.clear()
            while await self._wait_for_frame() and (replies := await self._next_replies()):
                for text in replies:
                    await self._socket.send_text(text)
        except PEER_GONE:
            self.end()

    async def _wait_for_frame(self) -> bool:
        while not self._backlog:
            if self._last_words:
                self.end(self._last_words)
                return False
            self._arrived.clear()
            await self._arrived.wait()
        return True

    async def _next_replies(self) -> list[str]:
        """Track the next frames. Nothing if the stream ends instead, which leaves them unanswered."""
        custody = self._custody
        async with custody.lock:
            if self._ended.is_set():
                return []
            self._drop_stale()
            self._taken.set()
            self._busy = True
            try:
                alone = self._session.state.waiting or not self._pixels
                with self._backlog.batch(1 if alone else self._batch) as arrivals:
                    outcomes = await self._track_in_turn(arrivals)
                custody.changed()
                if outcomes[0].must_save and not custody.dropped:
                    await custody.save()
            except ServiceError as error:
                self.end(error)
                return []
            except Exception as error:
                custody.drop(explain(error))  # It may be half changed.
            finally:
                self._busy = False
            return [] if custody.dropped else [outcome.text for outcome in outcomes]

    async def _track_in_turn(self, arrivals: list[Arrival]) -> list[Outcome]:
        """Room for one frame serves a batch: the others follow it, or were counted when decoded ahead."""
        header, data = arrivals[0].header, arrivals[0].data
        self._registry.make_room_for(self._custody, header.put)
        async with self._resources.room_for_pictures(self._session.decode, header.put, data, header.raw):
            start = perf_counter()
            outcomes = await self._resources.compute(self._track, arrivals)
        self._pace((perf_counter() - start) / len(arrivals))
        return outcomes

    def _pace(self, seconds_a_frame: float) -> None:
        if not self.live:
            self._batch = max(1, min(int(_BATCH_SECONDS / seconds_a_frame), _LARGEST_BATCH))
            self._backlog.capacity = max(_DECODED_AHEAD, self._batch)

    def _track(self, arrivals: list[Arrival]) -> list[Outcome]:
        """Decoding empties the CPU's caches, so all of it comes before any tracking."""
        decoded = [
            self._try_decoding(arrival) if arrival.decoding and arrival.decoding.cancel() else None
            for arrival in arrivals
        ]
        outcomes = []
        for arrival, picture in zip(arrivals, decoded, strict=True):
            if arrival.dropped:
                self._session.drop(arrival.dropped, arrival.dropped_skipped)
            pixels = partial(self._picture, arrival, picture)
            outcomes.append(self._resources.track(self._session, arrival.header, pixels))
        return outcomes

    def _try_decoding(self, arrival: Arrival) -> Picture | None:
        with contextlib.suppress(*REFUSALS):  # In its turn it is refused again.
            return self._resources.decode(self._session.decode, arrival.data, arrival.header.raw)
        return None

    def _picture(self, arrival: Arrival, picture: Picture | None) -> Picture:
        if arrival.fault:
            raise arrival.fault
        if arrival.decoding and not arrival.decoding.cancelled():
            picture = arrival.decoding.result()
        if picture is None:
            return self._resources.decode(self._session.decode, arrival.data, arrival.header.raw)
        return picture
