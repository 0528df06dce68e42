"""The REST calls under /sessions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field
from starlette.convertors import PathConvertor, register_url_convertor

from flocktrack_service import protocol
from flocktrack_service.api.bodies import reading
from flocktrack_service.api.calls import IdempotencyKey, PageQuery, json_message, owner_of, respond, token_for
from flocktrack_service.api.schema import BINARY, file_body, json_body
from flocktrack_service.custody import Custody
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import (
    Correction,
    CreatedSession,
    FrameHeader,
    NewSession,
    NewToken,
    Placement,
    Result,
    SessionInfo,
    SessionPage,
    Token,
)
from flocktrack_service.registry import Registry
from flocktrack_service.resources import Resources
from flocktrack_service.session import Outcome

router = APIRouter(prefix="/sessions", tags=["sessions"])

ObjectId = Annotated[str, Path(min_length=1, max_length=128)]


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # Starlette's `path` stops at a line break.


register_url_convertor("text", _AnyText())


class Position(protocol.Request):
    frame: protocol.FrameNumber | None = Field(None, description="The `next_frame` that you expect.")


class FrameQuery(Position):
    timestamp: protocol.Timestamp = None
    skipped: protocol.Skipped = 0
    explain: protocol.Explain = False


@router.post("", status_code=201, response_model=CreatedSession, openapi_extra=json_body(NewSession))
async def create_session(request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a session, or restore one. Sent again with the same Idempotency-Key, it makes no second one."""
    registry = _registry(request)
    limit = registry.resources.settings.max_creation_bytes
    async with json_message(request, NewSession, limit, "set by max_objects") as new:
        created = await registry.create(new, owner_of(request), idempotency_key)
    return respond(created, 201, Location=f"/sessions/{created.id}")


@router.get("")
async def list_sessions(request: Request, query: Annotated[PageQuery, Query()]) -> SessionPage:
    """Your sessions, as they were last saved."""
    return await _registry(request).page(owner_of(request), query.after, query.limit)


@router.get("/{id}")
async def inspect_session(request: Request, id: str) -> SessionInfo:
    return await _registry(request).inspect(id, owner_of(request))


@router.delete("/{id}", status_code=204)
async def delete_session(request: Request, id: str) -> None:
    await _registry(request).delete(id, owner_of(request))


@router.get("/{id}/snapshot", response_class=Response, responses={200: {"content": BINARY}})
async def export_session(request: Request, id: str, query: Annotated[Position, Query()]) -> Response:
    """The whole session as bytes. `POST /sessions` restores their base64."""
    snapshot = await _registry(request).export(id, owner_of(request), query.frame)
    return Response(snapshot, media_type="application/octet-stream")


@router.post(
    "/{id}/frames", response_model=Result, openapi_extra=file_body("One JPEG, PNG, WebP, BMP or TIFF image.")
)
async def track_frame(request: Request, id: str, query: Annotated[FrameQuery, Query()]) -> Response:
    """Track one image. A recent `frame` sent again gets its first reply."""
    resources = _registry(request).resources
    limit = resources.settings.max_frame_bytes
    async with (
        reading(request, resources.buffers, limit, "max_frame_bytes") as image,
        _writing(request, id, query) as custody,
    ):
        session = custody.session
        if query.frame is not None and query.frame in session.state.replies:
            reply, text, _ = session.replay(query.frame)
        else:
            reply, text, _ = await _track(resources, custody, query, image)
        if isinstance(reply, Result):
            return Response(text, media_type="application/json")
        raise ServiceError(reply.code, reply.detail, reply.frame, session.state.next_frame, reply.saved_frame)


@router.put("/{id}/objects/{object_id:text}", openapi_extra=json_body(Correction, required=True))
async def put_object(
    request: Request, id: str, object_id: ObjectId, query: Annotated[Position, Query()]
) -> SessionInfo:
    """Add or correct an object. It is stored before the answer comes."""
    limit = _registry(request).resources.settings.max_header_bytes
    async with json_message(request, Correction, limit, "twice max_frame_bytes") as correction:
        return await _edit(request, id, query, [Placement(id=object_id, **dict(correction))], [])


@router.delete("/{id}/objects/{object_id:text}")
async def remove_object(
    request: Request, id: str, object_id: ObjectId, query: Annotated[Position, Query()]
) -> SessionInfo:
    return await _edit(request, id, query, [], [object_id])


@router.post("/{id}/tokens", status_code=201, openapi_extra=json_body(NewToken))
async def create_token(request: Request, id: str) -> Token:
    """A short-lived credential for this session alone, to hand to a browser. It needs an API key."""
    return await token_for(request, id, _registry(request).inspect)


async def _track(resources: Resources, custody: Custody, query: FrameQuery, image: bytes) -> Outcome:
    session = custody.session
    custody.expect(query.frame)
    # Saving a lone frame costs no more than the warning, and any replica can then number the next.
    save_at_once = query.frame is None and not custody.busy
    if not save_at_once:
        await custody.run_ahead()
    header = FrameHeader(timestamp=query.timestamp, skipped=query.skipped, explain=query.explain)
    picture = partial(resources.decode, session.decode, image)
    async with resources.room_for_pictures(session.decode, (), image):
        outcome = await resources.compute(resources.track, session, header, picture)
    custody.changed()
    if save_at_once or outcome.must_save:
        await custody.save()
    return outcome


async def _edit(
    request: Request, id: str, query: Position, put: list[Placement], remove: list[str]
) -> SessionInfo:
    registry = _registry(request)
    async with _writing(request, id, query) as custody:
        custody.expect(query.frame)
        registry.make_room_for(custody, put)
        async with registry.resources.room_for_pictures(custody.session.decode, put):
            await registry.resources.compute(custody.session.edit, put, remove)
        custody.changed()
        await custody.save()
        return custody.info()


@asynccontextmanager
async def _writing(request: Request, id: str, query: Position) -> AsyncIterator[Custody]:
    async with _registry(request).writing(id, owner_of(request), query.frame is not None) as custody:
        if custody.stream:
            raise ServiceError(ErrorCode.STREAM_OPEN, "the session has an open stream; send it there")
        yield custody


def _registry(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry
