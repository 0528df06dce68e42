"""The REST calls under /videos."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import Field

from flocktrack_service import protocol
from flocktrack_service.api.bodies import arriving, declared_size
from flocktrack_service.api.calls import IdempotencyKey, PageQuery, json_message, owner_of, respond, token_for
from flocktrack_service.api.downloads import Download, while_connected
from flocktrack_service.api.schema import file_body, json_body, reference
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.exports import Format
from flocktrack_service.protocol import MAX_FRAME_NUMBER, MAX_TTL, NewToken, Token
from flocktrack_service.settings import MB
from flocktrack_service.video_protocol import (
    PARTIAL_HEADER,
    VideoFacts,
    VideoInfo,
    VideoKeyframes,
    VideoPage,
)
from flocktrack_service.videos import ExportOptions
from flocktrack_service.videos.hosting.intake import Upload, take_in
from flocktrack_service.videos.hosting.library import Library
from flocktrack_service.videos.hosting.plan import as_invalid_request, typed_keyframes

router = APIRouter(prefix="/videos", tags=["videos"])

_MAX_KEYFRAMES_BYTES = 10 * MB
_WAIT_SECONDS = 60
_FILE = {"schema": {"type": "string", "format": "binary"}}
_EXPORT_TYPES = [*(format.media_type for format in Format), "application/zip"]


class UploadQuery(protocol.Request):
    name: str = Field("video", min_length=1, max_length=255, description="For the list, and for exports.")
    box: list[str] = Field([], description="`[ID=]x,y,w,h[@FRAME]`. Each is a keyframe.")
    tracker: str = "auto"
    ttl: float | None = Field(None, ge=1, le=MAX_TTL, description="Delete after this many idle seconds.")


class TracksQuery(protocol.Request):
    format: Format = Format.CSV
    frames: str = Field(
        "0-", pattern=r"^([0-9]{1,15}|[0-9]{0,15}-[0-9]{0,15})$", description="100-250, 100-, -250 or 100."
    )
    wait: float | None = Field(
        None, ge=0, le=600, description=f"Seconds: by default {_WAIT_SECONDS}, or 0 with `partial`."
    )
    partial: bool = Field(False, description="After `wait`, give the tracks as far as they are.")
    every: int = Field(1, ge=1, le=MAX_FRAME_NUMBER, description="YOLO and COCO: only every Nth frame.")
    uncertain: bool = Field(False, description="YOLO and COCO: also the `uncertain` boxes.")
    images: bool = Field(False, description="COCO: a zip with the pictures.")

    def options(self, length: int) -> ExportOptions:
        first, dash, last = self.frames.partition("-")
        start, stop = int(first or 0), int(last or first) + 1 if last or not dash else None
        if start >= length or (stop is not None and stop <= start):
            detail = f"frames: {self.frames} is not within the video's 0-{length - 1}"
            raise ServiceError(ErrorCode.INVALID_REQUEST, detail)
        with as_invalid_request():
            return ExportOptions(self.format, start, stop, self.every, self.uncertain, self.images)


@router.post("", status_code=201, response_model=VideoFacts, openapi_extra=file_body("The video file."))
async def upload_video(
    request: Request, query: Annotated[UploadQuery, Query()], idempotency_key: IdempotencyKey = None
) -> Response:
    """Store a video, and start tracking any boxes. It is decoded once before the answer comes."""
    library = _library(request)
    limit = int(library.resources.settings.max_video_mb * MB), "max_video_mb"
    upload = Upload(
        owner_of(request),
        query.name,
        typed_keyframes(query.box, query.tracker),
        query.ttl,
        idempotency_key,
        declared_size(request, *limit),
        arriving(request, *limit),
        partial(while_connected, request),
    )
    facts = VideoFacts(**dict(await take_in(library, upload)))
    return respond(facts, 201, Location=f"/videos/{facts.id}", ETag=_tag(facts.revision))


@router.get("")
async def list_videos(request: Request, query: Annotated[PageQuery, Query()]) -> VideoPage:
    return await _library(request).records.page(owner_of(request), query.after, query.limit)


@router.get("/{id}")
async def inspect_video(request: Request, id: str) -> VideoInfo:
    """Its facts, its progress and, once it is finished, its review list."""
    return await _library(request).info(id, owner_of(request))


@router.delete("/{id}", status_code=204)
async def delete_video(request: Request, id: str) -> None:
    """With its file, its keyframes and its tracks."""
    await _library(request).delete(id, owner_of(request))


@router.get("/{id}/keyframes", response_model=VideoKeyframes)
async def read_keyframes(request: Request, id: str) -> Response:
    keyframes = await _library(request).records.keyframes(id, owner_of(request))
    return respond(keyframes, 200, ETag=_tag(keyframes.revision))


@router.put(
    "/{id}/keyframes", response_model=VideoKeyframes, openapi_extra=json_body(VideoKeyframes, required=True)
)
async def put_keyframes(request: Request, id: str, if_match: Annotated[str, Header()] = "*") -> Response:
    """Replace them all. They are stored before the answer comes, and only what changed is tracked again."""
    async with json_message(request, VideoKeyframes, _MAX_KEYFRAMES_BYTES, "fixed") as new:
        replaces = _replaceable(if_match, new.revision)
        stored = await _library(request).put_keyframes(id, owner_of(request), new, replaces)
    return respond(stored, 200, ETag=_tag(stored.revision))


@router.get(
    "/{id}/tracks",
    response_class=Response,
    responses={
        200: {"content": dict.fromkeys(_EXPORT_TYPES, _FILE)},
        202: {
            "description": "Not finished yet.",
            "content": {"application/json": {"schema": reference("VideoProgress")}},
        },
    },
)
async def read_tracks(request: Request, id: str, query: Annotated[TracksQuery, Query()]) -> Response:
    """The tracks as a file. Its headers give their revision, and say whether they are partial."""
    library, owner = _library(request), owner_of(request)
    options = query.options((await library.records.find(id, owner)).facts.frames)
    seconds = _WAIT_SECONDS * (not query.partial) if query.wait is None else query.wait
    revision, progress = await while_connected(request, library.await_tracks(id, owner, options, seconds))
    is_whole = progress.state == "finished"
    if not (is_whole or query.partial):
        if progress.error:
            raise ServiceError(progress.error.code, progress.error.detail)
        return respond(progress, 202, **{"Retry-After": "1"})
    name = f"tracks{'' if is_whole else '.partial'}{options.suffix}"
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Cache-Control": "no-store",
        "ETag": _tag(revision.facts.revision),
        PARTIAL_HEADER: str(not is_whole).lower(),
    }
    return Download(library.export(revision, options, is_whole), options.media_type, headers)


@router.get("/{id}/frames/{n}", response_class=Response, responses={200: {"content": {"image/jpeg": _FILE}}})
async def read_frame(request: Request, id: str, n: Annotated[int, Path(ge=0)]) -> Response:
    """A frame as a JPEG, numbered and turned as the tracker sees it."""
    jpeg = await while_connected(request, _library(request).frame(id, owner_of(request), n))
    headers = {"Cache-Control": "private, max-age=3600, immutable", "Vary": "Authorization"}
    return Response(jpeg, headers=headers, media_type="image/jpeg")


@router.post("/{id}/tokens", status_code=201, openapi_extra=json_body(NewToken))
async def create_video_token(request: Request, id: str) -> Token:
    """A short-lived credential for this video alone, to hand to a browser. It needs an API key."""
    return await token_for(request, id, _library(request).records.find)


def _replaceable(if_match: str, revision: int | None) -> set[int] | None:
    """The revisions that meet both conditions, or None if there is neither."""
    if if_match.strip() == "*":
        return None if revision is None else {revision}
    # A proxy that compresses answers makes their tags weak, and shells strip quotes.
    tags = [re.fullmatch(r'\s*(?:W/)?"?([0-9]{1,18})"?\s*', tag) for tag in if_match.split(",")]
    return {int(tag[1]) for tag in tags if tag and revision in (None, int(tag[1]))}


def _tag(revision: int | None) -> str:
    return f'"{revision}"'


def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library
