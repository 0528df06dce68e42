"""The asyncio client. The blocking one runs this same code on a thread of its own."""

import asyncio
import os
import secrets
from collections.abc import (
    Mapping,
    Sequence,
)
from pathlib import Path
from typing import Any, Self

from flocktrack import Box
from flocktrack_service.client.frames import BoxLike, Encoder, Encoding, Image, Put, checked
from flocktrack_service.client.http import JSON, Endpoint, segment
from flocktrack_service.client.session import AsyncSession
from flocktrack_service.client.video import AsyncVideo, File, upload
from flocktrack_service.protocol import (
    Catalogue,
    CreatedSession,
    NewSession,
    SessionInfo,
    SessionPage,
)
from flocktrack_service.video_protocol import VideoFacts, VideoPage

DEFAULT_URL = "http://127.0.0.1:8000"

Boxes = Mapping[str, BoxLike | Put] | Sequence[BoxLike]


class AsyncClient:
    """`timeout` is how long a call, or a lossless stream, keeps trying. `encoding` applies to arrays."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float = 30.0,
        encoding: Encoding = "jpeg",
    ) -> None:
        self._encoder = Encoder(encoding)
        self._endpoint = Endpoint(url, api_key, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._endpoint.http.aclose()

    async def create(
        self,
        tracker: str = "auto",
        *,
        boxes: Boxes = (),
        options: Mapping[str, Any] | None = None,
        image: Image | None = None,
        start_frame: int = 0,
        ttl: float | None = None,
        keep: bool = False,
    ) -> AsyncSession:
        """Start a session. The boxes belong to `image`, or else to the first frame that is sent."""

        def request() -> NewSession:
            named = boxes.items() if isinstance(boxes, Mapping) else [(None, box) for box in boxes]
            return checked(
                NewSession,
                tracker=tracker,
                options=options or {},
                objects=[self._encoder.placement(id, box) for id, box in named],
                image=None if image is None else self._encoder.file(image),
                start_frame=start_frame,
                ttl=ttl,
            )

        return await self._create(await asyncio.to_thread(request), keep)

    async def restore(self, snapshot: bytes, *, ttl: float | None = None, keep: bool = False) -> AsyncSession:
        """Start a session from what `session.snapshot()` gave."""
        return await self._create(checked(NewSession, snapshot=snapshot, ttl=ttl), keep)

    async def open(self, id: str) -> AsyncSession:
        """Go on with an existing session. Leaving its `with` block keeps it."""
        response = await self._endpoint.call("GET", f"/sessions/{segment(id)}")
        return AsyncSession(self._endpoint, self._encoder, CreatedSession(**response.json()), keep=True)

    async def sessions(self) -> list[SessionInfo]:
        return [each for page in await self._pages("/sessions") for each in SessionPage(**page).sessions]

    async def upload(
        self,
        video: File | bytes,
        *,
        name: str | None = None,
        boxes: Mapping[str, BoxLike] | Sequence[BoxLike] = (),
        tracker: str = "auto",
        ttl: float | None = None,
    ) -> AsyncVideo:
        """Store a video file on the server. Any boxes belong to its first frame, and start the tracking."""
        named = boxes.items() if isinstance(boxes, Mapping) else [("", box) for box in boxes]
        written = [f"{id}={','.join(map(str, Box.checked(box)))}" for id, box in named]
        if name is None and not isinstance(video, bytes):
            name = os.fsencode(Path(video).name).decode(errors="replace")
        return await upload(
            self._endpoint, video, {"name": name, "box": written, "tracker": tracker, "ttl": ttl}
        )

    async def open_video(self, id: str) -> AsyncVideo:
        response = await self._endpoint.call("GET", f"/videos/{segment(id)}", timeout=self._endpoint.patient)
        return AsyncVideo(self._endpoint, VideoFacts(**response.json()))

    async def videos(self) -> list[VideoFacts]:
        return [each for page in await self._pages("/videos") for each in VideoPage(**page).videos]

    async def trackers(self) -> Catalogue:
        return Catalogue(**(await self._endpoint.call("GET", "/trackers")).json())

    async def _pages(self, path: str) -> list[dict[str, Any]]:
        pages, after = [], ""
        while after is not None:
            pages.append(
                (await self._endpoint.call("GET", path, params={"after": after, "limit": 500})).json()
            )
            after = pages[-1]["next"]
        return pages

    async def _create(self, request: NewSession, keep: bool) -> AsyncSession:
        headers = JSON | {"Idempotency-Key": secrets.token_hex(16)}
        body = request.model_dump_json(exclude_defaults=True)
        response = await self._endpoint.call("POST", "/sessions", content=body, headers=headers)
        return AsyncSession(self._endpoint, self._encoder, CreatedSession(**response.json()), keep)
