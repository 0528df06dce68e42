"""`Client` blocks and `AsyncClient` is for asyncio. Both retry and resume by themselves."""

from flocktrack_service.client.aio import AsyncClient
from flocktrack_service.client.blocking import Client, Session, Video
from flocktrack_service.client.frames import Frame, Put
from flocktrack_service.client.session import AsyncSession
from flocktrack_service.client.video import AsyncVideo, TracksFile
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import Result, SessionInfo, TrackedObject
from flocktrack_service.video_protocol import Keyframe, KeyframedObject, VideoInfo

__all__ = [
    "AsyncClient",
    "AsyncSession",
    "AsyncVideo",
    "Client",
    "ErrorCode",
    "Frame",
    "Keyframe",
    "KeyframedObject",
    "Put",
    "Result",
    "ServiceError",
    "Session",
    "SessionInfo",
    "TrackedObject",
    "TracksFile",
    "Video",
    "VideoInfo",
]
