"""POST /export: results in, a file for another tool out. It touches no session."""

import io
from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from flocktrack_service import protocol
from flocktrack_service.api.bodies import reading
from flocktrack_service.api.problems import parse
from flocktrack_service.api.schema import file_body
from flocktrack_service.errors import ErrorCode, ServiceError, too_large
from flocktrack_service.exports import Clip, Format, exporter
from flocktrack_service.protocol import Result
from flocktrack_service.resources import Resources

router = APIRouter(tags=["service"])

_MAX_LINE_BYTES = 1_000_000
_WORKING_COPIES = 10
"""Memory for the result and what it is made from, as a multiple of the body."""
_TEXT = {"schema": {"type": "string"}}


class ExportQuery(protocol.Request):
    format: Literal["csv", "jsonl", "mot", "cvat"] = "csv"
    video: str = Field("video", max_length=255, description="The footage's name.")
    width: int | None = Field(None, ge=1, description="The picture's, for CVAT.")
    height: int | None = Field(None, ge=1)
    label: str = Field("object", min_length=1, max_length=255, description="The CVAT label of every track.")
    more_frames: bool = Field(False, description="The video goes on after the last result.")


@router.post(
    "/export",
    response_class=Response,
    responses={200: {"content": {format.media_type: _TEXT for format in Format if not format.is_dataset}}},
    openapi_extra=file_body("JSON Lines: one `Result` a line, with rising frames."),
)
async def export_results(request: Request, query: Annotated[ExportQuery, Query()]) -> Response:
    """Turn results into CSV, JSON Lines, MOTChallenge or CVAT for video."""
    resources: Resources = request.app.state.registry.resources
    limit = resources.settings.max_header_bytes
    async with (
        reading(request, resources.buffers, limit, "twice max_frame_bytes") as body,
        resources.workspace.holding(_WORKING_COPIES * len(body)),
    ):
        text = await resources.compute(_exported, body, query)
    format = Format(query.format)
    disposition = {"Content-Disposition": f'attachment; filename="tracks{format.suffix}"'}
    return Response(text, headers=disposition, media_type=format.media_type)


def _exported(body: bytes, query: ExportQuery) -> bytes:
    # Reading the lines twice takes far less memory than keeping what they say.
    ids = list(dict.fromkeys(tracked.id for result in _results(body) for tracked in result.objects))
    size = (query.width, query.height) if query.width and query.height else None
    stream = io.StringIO(newline="")
    writer = exporter(query.format, stream, Clip(query.video, ids, size, query.label))
    for result in _results(body):
        writer.write(result.frame, result.timestamp, result.estimates)
    writer.finish(query.more_frames)
    return stream.getvalue().encode()


def _results(body: bytes) -> Iterator[Result]:
    previous = -1
    for number, line in enumerate(io.BytesIO(body.removeprefix(b"\xef\xbb\xbf")), 1):
        if len(line) > _MAX_LINE_BYTES:
            raise too_large(f"line {number}", _MAX_LINE_BYTES, "fixed")
        if line.isspace():
            continue
        try:
            result = parse(Result, line)
        except ServiceError as error:
            raise ServiceError(error.code, f"line {number}: {error.detail}") from None
        if result.frame <= previous:
            detail = f"line {number}: frames must rise from 0, but {result.frame} does not"
            raise ServiceError(ErrorCode.INVALID_REQUEST, detail)
        previous = result.frame
        yield result
