"""Opens a stranger's file, which may refer to nothing outside itself."""

from collections.abc import Iterable, Iterator

import av

from flocktrack_service.errors import ErrorCode, InvalidInput, ServiceError
from flocktrack_service.media.footage import Footage, Video
from flocktrack_service.media.footage.containers import check_has_video
from flocktrack_service.media.footage.playback import Place
from flocktrack_service.media.footage.stacks import Stack, open_animation
from flocktrack_service.media.footage.tiff import is_tiff
from flocktrack_service.videos.hosting.folder import Source
from flocktrack_service.videos.hosting.line import beat

NAME = "the video"

_FORMATS = (
    *("mov", "matroska", "avi", "asf", "flv", "mpegts", "mpeg", "mxf", "ogg", "nut", "ivf", "dv", "dhav"),
    *("h264", "hevc", "m4v", "mpegvideo", "obu", "mjpeg", "mpjpeg", "jpeg_pipe", "yuv4mpegpipe"),
)
"""FFmpeg's readers that open no second file. It refuses any other before that one reads its header."""
_CONTAINER_OPTIONS = {
    "format_whitelist": ",".join(_FORMATS),
    "protocol_whitelist": "file",
    "enable_drefs": "0",
}


class _SealedVideo(Video):
    def __init__(self, source: Source, threads: int) -> None:
        self._max_pixels = source.max_pixels
        super().__init__(source.file, threads)

    def _open(self) -> av.container.InputContainer:
        # It guards against frames that outgrow the first. Decoders count their padding, hence the slack.
        limit = {"max_pixels": str(min(2 * self._max_pixels, 2**31 - 1))}
        try:
            container = av.open(
                str(self._path),
                options=limit,
                container_options=_CONTAINER_OPTIONS,
                metadata_errors="replace",
            )
        except av.FFmpegError:
            raise InvalidInput(
                "the body is not a whole video file of a known format; "
                "playlists and other files that name further files are not opened"
            ) from None
        check_has_video(container, "the file")
        codec = container.streams.video[0].codec_context
        codec.options = limit
        try:
            check_pixels(codec.width, codec.height, self._max_pixels)
        except ServiceError:
            container.close()
            raise
        return container

    def _remembered(
        self, places: Iterable[tuple[Place, av.VideoFrame]]
    ) -> Iterator[tuple[Place, av.VideoFrame]]:
        # Where a video cannot seek, the way to one frame leads through all that come before it.
        for decoded in super()._remembered(places):
            beat()
            yield decoded


def open_upload(source: Source, threads: int = 1) -> Footage:
    """As `open_footage` would, so that the frames are those of the command."""
    file = source.file
    footage = Stack(file) if is_tiff(file) else open_animation(file) or _SealedVideo(source, threads)
    footage.name, footage.tolerant = NAME, True
    return footage


def check_pixels(width: int, height: int, limit: int) -> None:
    if width * height > limit:
        detail = f"the video's {width}x{height} pixels are more than the limit of {limit} (max_pixels)"
        raise ServiceError(ErrorCode.TOO_MANY_PIXELS, detail)
