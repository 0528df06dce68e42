"""Answers that take long to make. Their work stops when the client goes away."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Mapping
from contextlib import aclosing
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from flocktrack_service.errors import ErrorCode, ServiceError

log = logging.getLogger("flocktrack")

T = TypeVar("T")


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """For a request whose body has been read, or does not matter."""

    async def departure() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.create_task(departure())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    except asyncio.CancelledError:
        # Or uvicorn would answer 500, which clients do not try again.
        raise ServiceError(ErrorCode.UNREACHABLE, "the server is shutting down; try again") from None
    finally:
        working.cancel()
        watching.cancel()
        await asyncio.gather(working, watching, return_exceptions=True)


class Download(StreamingResponse):
    """An error before the first chunk is answered as usual. A later one breaks the connection off."""

    def __init__(
        self, chunks: AsyncGenerator[bytes, None], media_type: str, headers: Mapping[str, str]
    ) -> None:
        super().__init__(chunks, headers=headers, media_type=media_type)
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        async with aclosing(self._chunks):
            first = await while_connected(request, anext(self._chunks, b""))
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            try:
                await while_connected(request, self._send_from(first, send))
            except ServiceError as error:
                log.warning("a download was broken off", extra={"code": error.code})
                raise ClientDisconnect from None
        await send({"type": "http.response.body"})

    async def _send_from(self, first: bytes, send: Send) -> None:
        chunk: bytes | None = first
        while chunk is not None:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            chunk = await anext(self._chunks, None)
