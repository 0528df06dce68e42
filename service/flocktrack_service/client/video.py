"""An uploaded video, for asyncio."""

import asyncio
import io
import os
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from flocktrack_service.client.frames import checked
from flocktrack_service.client.http import JSON, Endpoint, segment
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import NewToken, Token
from flocktrack_service.video_protocol import (
    PARTIAL_HEADER,
    KeyframedObject,
    VideoFacts,
    VideoInfo,
    VideoKeyframes,
    VideoProgress,
)

File = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 20


class TracksFile(NamedTuple):
    content: bytes
    """Empty if it was written to a file."""
    revision: int
    partial: bool
    """Whether it lacks stretches that were not finished."""


class _Reread:
    """A file as a request's body, from its start on each attempt."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._file.seek(0)
        while chunk := await asyncio.to_thread(self._file.read, _CHUNK_BYTES):
            yield chunk


async def upload(endpoint: Endpoint, video: File | bytes, query: Mapping[str, Any]) -> "AsyncVideo":
    with io.BytesIO(video) if isinstance(video, bytes) else Path(video).open("rb") as file:
        headers = {"Idempotency-Key": secrets.token_hex(16), "Content-Length": str(file.seek(0, os.SEEK_END))}
        response = await endpoint.call(
            "POST",
            "/videos",
            params={name: value for name, value in query.items() if value is not None},
            content=_Reread(file),
            headers=headers,
            timeout=endpoint.patient,
        )
    return AsyncVideo(endpoint, VideoFacts(**response.json()))


class AsyncVideo:
    """It stays on the server until it is deleted or its ttl ends."""

    def __init__(self, endpoint: Endpoint, facts: VideoFacts) -> None:
        self.id, self.name, self.frames = facts.id, facts.name, facts.frames
        self.width, self.height = facts.width, facts.height
        self._endpoint, self._path = endpoint, f"/videos/{segment(facts.id)}"

    async def info(self) -> VideoInfo:
        """With its progress and, once it is finished, its review list."""
        return VideoInfo(
            **(await self._endpoint.call("GET", self._path, timeout=self._endpoint.patient)).json()
        )

    async def keyframes(self) -> VideoKeyframes:
        return _keyframes((await self._endpoint.call("GET", f"{self._path}/keyframes")).json())

    async def put_keyframes(
        self,
        objects: Iterable[KeyframedObject | Mapping[str, Any]],
        *,
        tracker: str | None = None,
        options: Mapping[str, Any] | None = None,
        backwards: bool | None = None,
        revision: int | None = None,
    ) -> VideoKeyframes:
        """Replace all objects. Settings that are left out stay as they are.

        With `revision`, it raises `stale_revision` if someone else has changed them since.
        """
        now = await self.keyframes()
        new = checked(
            VideoKeyframes,
            objects=list(objects),
            tracker=tracker or now.tracker,
            options=now.options if options is None and tracker in (None, now.tracker) else options or {},
            backwards=now.backwards if backwards is None else backwards,
            revision=revision,
        )
        body = new.model_dump_json()
        response = await self._endpoint.call("PUT", f"{self._path}/keyframes", content=body, headers=JSON)
        return _keyframes(response.json())

    async def tracks(
        self,
        format: str = "csv",
        *,
        to: File | None = None,
        frames: str | None = None,
        wait: float | None = None,
        partial: bool = False,
        every: int = 1,
        uncertain: bool = False,
        images: bool = False,
    ) -> TracksFile:
        """The tracks once they are finished, or with `partial` at once, unless `wait` says how long to wait.

        `to` is a file to stream them into. It is replaced only by a complete download.
        """
        query = {
            "format": format,
            "frames": frames or "0-",
            "every": every,
            "uncertain": uncertain,
            "images": images,
        }
        seconds = (0 if partial else float("inf")) if wait is None else wait
        if to is None:
            sink = io.BytesIO()
            return (await self._download(sink, query, seconds, partial))._replace(content=sink.getvalue())
        unfinished = Path(f"{os.fspath(to)}.{secrets.token_hex(4)}.partial")
        with ExitStack() as stack:
            stack.callback(unfinished.unlink, missing_ok=True)
            with unfinished.open("xb") as file:
                tracks = await self._download(file, query, seconds, partial)
            unfinished.replace(to)
        return tracks

    async def frame(self, number: int) -> bytes:
        """A JPEG."""
        return (await self._endpoint.call("GET", f"{self._path}/frames/{number}")).content

    async def token(self, ttl: int = 3600) -> Token:
        """A credential for a browser, good for this video alone."""
        body = checked(NewToken, ttl=ttl).model_dump_json()
        response = await self._endpoint.call("POST", f"{self._path}/tokens", content=body, headers=JSON)
        return Token(**response.json())

    async def delete(self) -> None:
        await self._endpoint.call("DELETE", self._path, done_if=ErrorCode.UNKNOWN_VIDEO)

    async def _download(
        self, sink: BinaryIO, query: dict[str, Any], seconds: float, partial: bool
    ) -> TracksFile:
        endpoint, deadline = self._endpoint, time.monotonic() + seconds
        # In short waits, so that most of the timeout is left for trying again if the server goes away.
        longest = min(endpoint.timeout / 3, 60)
        while True:
            left = max(0, deadline - time.monotonic())
            asked = query | {"wait": f"{min(left, longest):.3f}", "partial": partial and left <= longest}
            path = f"{self._path}/tracks"
            response = await endpoint.call("GET", path, sink=sink, params=asked, timeout=endpoint.patient)
            if response.status_code == 200:
                revision = int(response.headers["ETag"].removeprefix("W/").strip('"'))
                return TracksFile(b"", revision, response.headers[PARTIAL_HEADER] == "true")
            if left <= longest:
                progress = VideoProgress(**response.json())
                detail = f"the tracks are not finished: {progress.done} of {progress.total} steps are done"
                raise ServiceError(ErrorCode.TIMEOUT, detail)


def _keyframes(fields: dict[str, Any]) -> VideoKeyframes:
    """A newer server may send more fields."""
    return VideoKeyframes.model_validate(fields, extra="ignore")
