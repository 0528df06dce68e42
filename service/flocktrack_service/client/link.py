"""A stream's connection, kept up across breaks. Subclasses decide what is sent and what is handed on."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from pydantic_core import from_json
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from flocktrack_service.client.frames import Outgoing
from flocktrack_service.client.http import Endpoint, pauses
from flocktrack_service.errors import ErrorCode, ServiceError, too_large
from flocktrack_service.protocol import ErrorMessage, Ready, Reply, Result, max_header_bytes

_MESSAGES: dict[str, type[Ready | Reply]] = {"ready": Ready, "result": Result, "error": ErrorMessage}
_FINAL_CLOSES = {
    1009: ErrorCode.TOO_LARGE,
    1011: ErrorCode.INTERNAL_ERROR,
    4400: ErrorCode.PROTOCOL_ERROR,
    4401: ErrorCode.UNAUTHORISED,
    4404: ErrorCode.UNKNOWN_SESSION,
    4409: ErrorCode.STREAM_REPLACED,
}


class Link(ABC):
    """`open`, then `offer` frames and `take` replies, then `close`. All of it runs on one event loop."""

    def __init__(self, endpoint: Endpoint, session_id: str, timeout: float) -> None:
        self._endpoint, self._timeout = endpoint, timeout
        self._url = f"ws{endpoint.url.removeprefix('http')}/sessions/{session_id}/stream"
        self._inbox: deque[Reply] = deque()
        self._sendable, self._takeable = asyncio.Event(), asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._socket: ClientConnection | None = None
        self._ready: Ready | None = None
        self._last_break: ServiceError | None = None
        self._failure: Exception | None = None
        self._finished = False
        self._pauses = pauses()

    @abstractmethod
    def offer(self, frame: Outgoing) -> None: ...

    @property
    @abstractmethod
    def _expecting(self) -> bool:
        """Whether a frame that was offered is still to be answered."""

    @abstractmethod
    def _query(self) -> str: ...

    @abstractmethod
    def _on_ready(self, ready: Ready) -> None: ...

    @abstractmethod
    def _next_to_send(self, ready: Ready) -> Outgoing | None:
        """A frame, which from then on counts as sent, or None if there is nothing to send now."""

    @abstractmethod
    def _on_reply(self, reply: Reply, frame: int) -> None: ...

    @abstractmethod
    def _on_break(self) -> None: ...

    @abstractmethod
    def _check_clock(self) -> float:
        """Raise if the server has taken too long, or say in how many seconds to look again."""

    async def open(self) -> None:
        self._tasks = [self.spawn(self._stay_connected())]
        deadline = asyncio.get_running_loop().call_later(self._endpoint.timeout, self._give_up)
        try:
            await self._until(lambda: self._ready is not None)
        finally:
            deadline.cancel()
        self._tasks.append(self.spawn(self._watch()))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A task whose failure reaches the caller through `take`."""

        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._fail(error)

        task = asyncio.create_task(work)
        task.add_done_callback(report)
        return task

    @property
    def ended(self) -> bool:
        """It has failed or been closed, and sends nothing more."""
        return self._failure is not None

    def finish(self) -> None:
        """No more frames will be offered."""
        self._finished = True
        self._takeable.set()

    async def take(self) -> Reply | None:
        """The next reply, or None once every frame is answered."""
        await self._until(lambda: self._finished and not self._expecting)
        return self._inbox.popleft() if self._inbox else None

    async def close(self) -> None:
        self._failure = self._failure or ServiceError(
            ErrorCode.STREAM_REPLACED, "another call on this session ended the stream; send edits in a Frame"
        )
        self._takeable.set()
        socket = self._socket
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if socket:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.05 if self._expecting else 2):
                    await socket.close()
            socket.transport.abort()

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Wait for it, or for a reply. A failure is raised once the replies before it have been taken."""
        while not self._inbox:
            if self._failure:
                raise self._failure
            if condition():
                return
            self._takeable.clear()
            await self._takeable.wait()

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._tasks[0].cancel()
        self._takeable.set()

    def _give_up(self) -> None:
        self._fail(self._last_break or self._endpoint.unreachable(""))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(self._check_clock())

    async def _stay_connected(self) -> None:
        endpoint = self._endpoint
        while True:
            try:
                self._socket = await connect(
                    f"{self._url}?{self._query()}",
                    additional_headers=endpoint.headers,
                    proxy=endpoint.proxy,
                    open_timeout=endpoint.timeout / 3,
                    compression=None,
                    ping_interval=None,
                    max_size=None,
                )
                await self._converse(self._socket)
            except ServiceError as refusal:
                error = refusal
            except InvalidStatus as cause:
                error = endpoint.unexpected(cause.response.status_code)
            except ConnectionClosed as cause:
                code = _FINAL_CLOSES.get(cause.rcvd.code) if cause.rcvd else None
                error = ServiceError(code, str(cause)) if code else endpoint.unreachable("the stream broke")
            except (OSError, EOFError, WebSocketException) as cause:
                error = endpoint.unreachable(cause)
            if not error.code.temporary:
                raise error
            if self._socket:
                self._socket.transport.abort()
            self._socket, self._ready, self._last_break = None, None, error
            self._on_break()
            await asyncio.sleep(next(self._pauses))

    async def _converse(self, socket: ClientConnection) -> None:
        sender = self.spawn(self._send_frames(socket))
        try:
            while True:
                fields = from_json(await socket.recv(decode=False))
                if kind := _MESSAGES.get(fields.get("type")):
                    self._on_message(kind.model_validate(fields))
        finally:
            sender.cancel()

    def _on_message(self, message: Ready | Reply) -> None:
        if isinstance(message, Ready):
            self._on_ready(message)
            self._ready = message
        elif message.frame is not None:
            self._on_reply(message, message.frame)
        elif isinstance(message, ErrorMessage):
            raise ServiceError(message.code, message.detail)
        self._sendable.set()
        self._takeable.set()

    def _progressed(self) -> None:
        if self._last_break:
            self._last_break, self._pauses = None, pauses()

    async def _send_frames(self, socket: ClientConnection) -> None:
        with contextlib.suppress(ConnectionClosed):  # The receiving side finds out why.
            while True:
                frame = self._next_to_send(self._ready) if self._ready else None
                if frame is None:
                    self._sendable.clear()
                    await self._sendable.wait()
                    continue
                header = frame.header.model_dump_json(exclude_defaults=True)
                if header != "{}":
                    await socket.send(header)
                await socket.send(frame.data)


def oversize(frame: Outgoing, ready: Ready) -> ServiceError | None:
    """The refusal with which the server would end the stream."""
    limit = ready.max_frame_bytes
    if len(frame.data) > limit:
        return too_large("the frame", limit, "max_frame_bytes")
    if frame.header.put and len(frame.header.model_dump_json()) > max_header_bytes(limit):
        return too_large("the frame's header", max_header_bytes(limit), "twice max_frame_bytes")
    return None


def seconds_since(moment: float) -> float:
    return time.monotonic() - moment
