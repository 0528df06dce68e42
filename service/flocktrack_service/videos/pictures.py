"""The pictures that belong to tracked frames."""

from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage import Footage, Shot, Shots

_WORTH_A_SEEK = 100
"""Frames. A seek starts decoding at a keyframe of the codec, which may lie far back."""


class Pictures:
    """Gives the frames that it is asked for, in rising order."""

    def __init__(self, footage: Footage) -> None:
        self._footage = footage.aside()
        self._shots: Shots | None = None
        self._last = 0

    def shot(self, frame: int) -> Shot:
        if not self._shots or frame - self._last > _WORTH_A_SEEK:
            self.close()
            self._shots = self._footage.read(frame)
        shot, self._last = next((shot for shot in self._shots if shot.frame >= frame), None), frame
        if not shot or shot.frame != frame:
            raise InvalidInput(f"frame {frame} of {self._footage.name} can no longer be read")
        return shot

    def close(self) -> None:
        if self._shots:
            self._shots.close()
