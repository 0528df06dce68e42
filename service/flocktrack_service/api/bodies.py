"""Bodies in both directions. They count against `max_buffer_mb`, and may not stall."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Send

from flocktrack_service.errors import ErrorCode, ServiceError, too_large
from flocktrack_service.resources import Budget

_SILENCE_SECONDS = 30
"""A body that stalls for this long gives its place back."""
_PIECE_BYTES = 1 << 16


def declared_size(request: Request, limit: int, setting: str) -> int:
    """0 if the request does not say."""
    size = int(request.headers.get("content-length", 0))
    if size > limit:
        raise too_large("the body", limit, setting)
    return size


async def arriving(request: Request, limit: int, setting: str) -> AsyncIterator[bytes]:
    """The body's chunks."""
    declared_size(request, limit, setting)
    chunks, size, start = request.stream(), 0, b""
    while True:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise ServiceError(ErrorCode.TIMEOUT, f"the body stalled for {_SILENCE_SECONDS} s") from None
        if chunk is None:
            return
        size, start = size + len(chunk), (start + chunk[:2])[:2]
        if size > limit:
            raise too_large("the body", limit, setting)
        if start == b"--" and "multipart/" in request.headers.get("content-type", "").lower():
            detail = "the body is a multipart form; send the file itself, as `curl --data-binary @FILE` does"
            raise ServiceError(ErrorCode.INVALID_REQUEST, detail)
        yield chunk


@asynccontextmanager
async def reading(request: Request, buffers: Budget, limit: int, setting: str) -> AsyncIterator[bytes]:
    """The body, which counts against the budget from its first byte until the block ends."""
    with ExitStack() as held:
        chunks = []
        async for chunk in arriving(request, limit, setting):
            held.enter_context(buffers.holding(len(chunk)))
            chunks.append(chunk)
        body = b"".join(chunks)
        chunks.clear()
        yield body


@contextmanager
def sending(send: Send, buffers: Budget, may_refuse: bool) -> Iterator[Send]:
    """Hands a long answer on in pieces, since uvicorn would keep the whole for as long as it is unread."""
    held = ExitStack()

    async def send_in_pieces(message: Message) -> None:
        if message["type"] == "http.response.start":
            size = int(Headers(raw=message["headers"]).get("content-length", 0))
            if size > _PIECE_BYTES:
                if may_refuse:  # Unread answers stop at half of the budget, which leaves room for frames.
                    buffers.check(size + buffers.used)
                held.enter_context(buffers.counting(size))
        try:
            for piece in _pieces(message):
                async with asyncio.timeout(_SILENCE_SECONDS):
                    await send(piece)
        except TimeoutError:
            raise ClientDisconnect from None

    with held:
        yield send_in_pieces


def _pieces(message: Message) -> Iterator[Message]:
    body = message.get("body", b"")
    if len(body) <= _PIECE_BYTES:
        yield message
        return
    for start in range(0, len(body), _PIECE_BYTES):
        yield {**message, "body": body[start : start + _PIECE_BYTES], "more_body": True}
    yield {**message, "body": b""}
