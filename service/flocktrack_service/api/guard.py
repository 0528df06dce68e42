"""The door that every call passes, before its body is read."""

from contextlib import ExitStack

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from flocktrack_service.api.access import Access, Caller
from flocktrack_service.api.bodies import sending
from flocktrack_service.api.problems import close_with, explain, problem_response
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.resources import Resources

_PROBES = ("/healthz", "/readyz")
PRIVATE = ("/sessions", "/videos", "/export", "/metrics")


class Guard:
    def __init__(self, app: ASGIApp, resources: Resources, access: Access) -> None:
        self._app, self._resources, self._access = app, resources, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        is_http, reply = scope["type"] == "http", send
        try:
            with ExitStack() as held:
                # Orchestrators probe by address, so any Host will do there.
                if not (is_http and scope["path"] in _PROBES):
                    await self._admit(HTTPConnection(scope))
                    if is_http and scope["path"] != "/metrics":
                        held.enter_context(self._resources.requests.holding())
                        buffers = self._resources.buffers
                        reply = held.enter_context(sending(send, buffers, _changes_nothing(scope)))
                await self._app(scope, receive, reply)
        except ClientDisconnect:
            pass
        except Exception as cause:
            await self._refuse(cause, scope, receive, send)

    async def _refuse(self, cause: Exception, scope: Scope, receive: Receive, send: Send) -> None:
        error = explain(cause)
        cause.__traceback__ = None  # Its frames hold bodies, which no longer count against the limit.
        self._resources.metrics.errors.labels(error.code.value).inc()
        if scope["type"] == "http":
            await problem_response(error, getattr(cause, "headers", None))(scope, receive, send)
        else:
            await close_with(WebSocket(scope, receive, send), error)

    async def _admit(self, connection: HTTPConnection) -> None:
        self._access.check_site(connection)
        path: str = connection.scope["path"]
        if path.startswith(PRIVATE):
            caller = connection.state.caller = await self._access.identify(connection)
            if not _may_call(caller, path):
                raise ServiceError(
                    ErrorCode.UNAUTHORISED, "a token is good only for its own session or video"
                )


def _changes_nothing(scope: Scope) -> bool:
    """Whether the call can still be refused once its answer is made."""
    return bool(scope["method"] == "GET" or scope["path"] == "/export")


def _may_call(caller: Caller, path: str) -> bool:
    own = f"/sessions/{caller.scope}/", f"/videos/{caller.scope}/"
    return not caller.scope or path == "/export" or f"{path}/".startswith(own)
