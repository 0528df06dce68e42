"""`Client` blocks and `AsyncClient` is for asyncio. Both retry and resume by themselves."""

from flocktrack_service.client.aio import AsyncClient
from flocktrack_service.client.blocking import Client, Session
from flocktrack_service.client.frames import Frame, Put
from flocktrack_service.client.session import AsyncSession
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import Result, SessionInfo, TrackedObject

__all__ = [
    "AsyncClient",
    "AsyncSession",
    "Client",
    "ErrorCode",
    "Frame",
    "Put",
    "Result",
    "ServiceError",
    "Session",
    "SessionInfo",
    "TrackedObject",
]
