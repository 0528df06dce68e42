"""The asyncio client. The blocking one runs this same code on a thread of its own."""

import asyncio
import secrets
from collections.abc import (
    Mapping,
    Sequence,
)
from typing import Any, Self

from flocktrack_service.client.frames import BoxLike, Encoder, Encoding, Image, Put, checked
from flocktrack_service.client.http import JSON, Endpoint, segment
from flocktrack_service.client.session import AsyncSession
from flocktrack_service.protocol import (
    Catalogue,
    CreatedSession,
    NewSession,
    SessionInfo,
    SessionPage,
)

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
        found: list[SessionInfo] = []
        after: str | None = ""
        while after is not None:
            response = await self._endpoint.call("GET", "/sessions", params={"after": after, "limit": 500})
            page = SessionPage(**response.json())
            found += page.sessions
            after = page.next
        return found

    async def trackers(self) -> Catalogue:
        return Catalogue(**(await self._endpoint.call("GET", "/trackers")).json())

    async def _create(self, request: NewSession, keep: bool) -> AsyncSession:
        headers = JSON | {"Idempotency-Key": secrets.token_hex(16)}
        body = request.model_dump_json(exclude_defaults=True)
        response = await self._endpoint.call("POST", "/sessions", content=body, headers=headers)
        return AsyncSession(self._endpoint, self._encoder, CreatedSession(**response.json()), keep)
