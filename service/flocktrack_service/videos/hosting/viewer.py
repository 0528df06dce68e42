"""Single frames for someone who steps through a video, in either direction."""

from collections import OrderedDict
from collections.abc import Generator

from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.media.encoding import as_jpeg
from flocktrack_service.media.footage import Footage, Shots

_NEAR = 30
"""Frames. Reading on by this many costs about as much as a seek."""
_QUALITY = 90
_KEPT_BYTES = 32_000_000


class Viewer:
    """It keeps the decoder where it stopped, and the latest JPEGs."""

    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._shots: Shots | None = None
        self._due = 0
        self._jpegs: OrderedDict[int, bytes] = OrderedDict()
        self._nbytes = 0

    def jpeg(self, frame: int) -> Generator[bytes | None, None, None]:
        """None for each frame that it decodes, and then the JPEG."""
        if frame not in self._jpegs:
            # Each step back would be a seek, so the frames before this one are kept on the way.
            steps_back = any(later in self._jpegs for later in range(frame + 1, frame + 4))
            yield from self._read(max(0, frame - _NEAR) if steps_back else frame, frame)
        if frame not in self._jpegs:
            raise ServiceError(ErrorCode.UNKNOWN_FRAME, f"frame {frame} is damaged and cannot be shown")
        self._jpegs.move_to_end(frame)
        yield self._jpegs[frame]

    def _read(self, first: int, last: int) -> Generator[None, None, None]:
        shots, self._shots = self._shots, None
        if not (shots and 0 <= first - self._due <= _NEAR):
            shots, self._due = self._footage.read(first), first
        for shot in shots:
            self._due = shot.frame + 1
            if shot.frame >= first and shot.frame not in self._jpegs:
                self._keep(shot.frame, as_jpeg(shot.pixels, _QUALITY))
            if shot.frame >= last:
                self._shots = shots
                return
            yield

    def _keep(self, frame: int, jpeg: bytes) -> None:
        while self._jpegs and self._nbytes + len(jpeg) > _KEPT_BYTES:
            self._nbytes -= len(self._jpegs.popitem(last=False)[1])
        self._jpegs[frame] = jpeg
        self._nbytes += len(jpeg)
