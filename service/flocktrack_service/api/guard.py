"""The door that every call passes, before its body is read."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from flocktrack_service.api.access import Access, Caller
from flocktrack_service.api.problems import close_with, explain, problem_response
from flocktrack_service.errors import ErrorCode, ServiceError, too_large
from flocktrack_service.resources import Budget, Resources

_PROBES = ("/healthz", "/readyz")
PRIVATE = ("/sessions", "/export", "/metrics")
_SILENCE_SECONDS = 30
"""A body that stalls for this long gives its place back."""


class Guard:
    def __init__(self, app: ASGIApp, resources: Resources, access: Access) -> None:
        self._app, self._resources, self._access = app, resources, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        is_http = scope["type"] == "http"
        try:
            with ExitStack() as held:
                # Orchestrators probe by address, so any Host will do there.
                if not (is_http and scope["path"] in _PROBES):
                    await self._admit(HTTPConnection(scope))
                    if is_http and scope["path"] != "/metrics":
                        held.enter_context(self._resources.requests.holding())
                await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as cause:
            error = explain(cause)
            self._resources.metrics.errors.labels(error.code.value).inc()
            if is_http:
                await problem_response(error, getattr(cause, "headers", None))(scope, receive, send)
            else:
                await close_with(WebSocket(scope, receive, send), error)

    async def _admit(self, connection: HTTPConnection) -> None:
        self._access.check_site(connection)
        path: str = connection.scope["path"]
        if path.startswith(PRIVATE):
            caller = connection.state.caller = await self._access.identify(connection)
            if not _may_call(caller, path):
                raise ServiceError(ErrorCode.UNAUTHORISED, "a token is good only for its own session")


def _may_call(caller: Caller, path: str) -> bool:
    return not caller.session or path == "/export" or f"{path}/".startswith(f"/sessions/{caller.session}/")


@asynccontextmanager
async def reading(request: Request, buffers: Budget, limit: int, setting: str) -> AsyncIterator[bytes]:
    """The body, which counts against the budget from its first byte until the block ends."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large("the body", limit, setting)
    with ExitStack() as held:
        chunks, size = [], 0
        try:
            async with asyncio.timeout(_SILENCE_SECONDS) as silence:
                async for chunk in request.stream():
                    size += len(chunk)
                    if size > limit:
                        raise too_large("the body", limit, setting)
                    held.enter_context(buffers.holding(len(chunk)))
                    chunks.append(chunk)
                    silence.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
        except TimeoutError:
            raise ServiceError(ErrorCode.TIMEOUT, f"the body stalled for {_SILENCE_SECONDS} s") from None
        body = b"".join(chunks)
        chunks.clear()
        if body.startswith(b"--") and "multipart/" in request.headers.get("content-type", "").lower():
            detail = "the body is a multipart form; send the file itself, as `curl --data-binary @FILE` does"
            raise ServiceError(ErrorCode.INVALID_REQUEST, detail)
        yield body
