"""Errors as clients see them: `application/problem+json`, or an error message and a close code."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import TypeVar

from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from flocktrack.errors import first_problem
from flocktrack_service.errors import REFUSALS, ErrorCode, ServiceError, internal_error
from flocktrack_service.protocol import SUBPROTOCOL, ErrorMessage, Problem

log = logging.getLogger("flocktrack")

Model = TypeVar("Model", bound=BaseModel)

MEDIA_TYPE = "application/problem+json"
PEER_GONE = (WebSocketDisconnect, RuntimeError, OSError)
"""What sending raises once a socket has closed, by who noticed it first."""
_MAX_DETAIL = 500
_MAX_JSON_VALUES = 100_000
"""A message may be long only for its base64. Parsed, a value takes twenty times the room of its text."""
_BASE64_FIELD = re.compile(rb'"(?:image|snapshot)"\s*:\s*"[^"]*"')
_FAREWELL_SECONDS = 2


def parse(model: type[Model], text: bytes, code: ErrorCode = ErrorCode.INVALID_REQUEST) -> Model:
    if len(text) > _MAX_JSON_VALUES and text.count(b",") > _MAX_JSON_VALUES:
        raise ServiceError(code, f"the message has more than the limit of {_MAX_JSON_VALUES} JSON values")
    if b"\n" in text:  # A shell pastes the lines of `base64` in unescaped, which JSON does not allow.
        text = _BASE64_FIELD.sub(lambda field: field[0].translate(None, b"\r\n"), text)
    try:
        return model.model_validate_json(text, strict=True)
    except ValidationError as error:
        raise ServiceError(code, first_problem(error)[:_MAX_DETAIL]) from None


def explain(error: Exception) -> ServiceError:
    """What to tell the client. A fault of ours is logged, and its details stay here."""
    if isinstance(error, REFUSALS):
        return ServiceError.of(error)
    if isinstance(error, RequestValidationError | WebSocketRequestValidationError):
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"][1:]))
        return ServiceError(ErrorCode.INVALID_REQUEST, f"{field}: {problem['msg']}"[:_MAX_DETAIL])
    if isinstance(error, HTTPException) and error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        return ServiceError(ErrorCode.METHOD_NOT_ALLOWED, "this path does not take that method")
    if isinstance(error, HTTPException):
        return ServiceError(ErrorCode.NOT_FOUND, "there is no such path; /docs lists them")
    log.error("internal error", exc_info=error)
    return internal_error()


def problem_response(error: ServiceError, headers: Mapping[str, str] | None = None) -> Response:
    status = error.code.status
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=error.code,
        detail=error.detail,
        frame=error.frame,
        next_frame=error.next_frame,
        saved_frame=error.saved_frame,
    )
    response = Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)
    if error.code.temporary:
        response.headers["Retry-After"] = "1"
    if error.code is ErrorCode.UNAUTHORISED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def accept(socket: WebSocket) -> None:
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)


async def close_with(socket: WebSocket, error: ServiceError) -> None:
    """Refuse or end a stream. It is accepted first, because browsers hide why a handshake failed."""
    with contextlib.suppress(*PEER_GONE):
        async with asyncio.timeout(_FAREWELL_SECONDS):
            if socket.application_state is WebSocketState.CONNECTING:
                await accept(socket)
            await socket.send_text(ErrorMessage(code=error.code, detail=error.detail).model_dump_json())
            await socket.close(error.code.close_code, error.code)
