"""What is known of the target before any box of a frame is looked at."""

from typing import NamedTuple

import numpy as np

from flocktrack.box import MAX_EXTENT, Box
from flocktrack.following.context import Camera
from flocktrack.following.kalman import Pair
from flocktrack.following.tracks import COASTING, Track, coasted
from flocktrack.member import Arrays

_CROWDING_RATE = 0.03
_TRUSTED_RATES = np.array([0.25, 0.25, 0.25, 0.25, 0.08, 0.08])
"""The shares of a trusted frame's box and velocity that join the trusted course, which so lags a slide."""


class Whereabouts(NamedTuple):
    first: Box
    course: Box
    """Where the target would be, had it gone on as when it was last learned."""
    trusted_course: Box
    trusted_pace: Pair
    """The same from when it was trusted, and its velocity then."""
    cut: float
    crowding: float
    """As the features of these names."""


class Prior(NamedTuple):
    size: tuple[int, int]
    scene: list[float]
    familiarity: float
    unseen: int
    target: Whereabouts
    tracks: list[Track]
    """The leading one first."""


class Course:
    """Where the target should be, whatever the tracks have gone on to follow."""

    def __init__(self) -> None:
        self._first = np.zeros(4)
        self._courses = np.zeros((2, 6))
        """A box and its usual velocity: as last learned, and as trusted."""
        self._cut, self._crowding = np.zeros((2, 1))

    def arrays(self) -> Arrays:
        return {"first": self._first, "courses": self._courses, "cut": self._cut, "crowding": self._crowding}

    def start(self, box: Box) -> None:
        self._first[:] = self._courses[:, :4] = box

    def advance(self, frames: int, camera: Camera, size: tuple[int, int]) -> Whereabouts:
        boxes, paces, kept = [], [], COASTING**frames
        for *box, right, down in np.minimum(np.maximum(self._courses, -MAX_EXTENT), MAX_EXTENT).tolist():
            boxes.append(coasted(Box(*box), (right, down), frames, camera.shift).bounded(*size))
            paces.append((right * kept, down * kept))
        self._courses[:] = [(*box, *pace) for box, pace in zip(boxes, paces, strict=True)]
        if camera.cut:
            self._cut[0] = 1
        cut, crowding = (min(max(share.item(), 0.0), 1.0) for share in (self._cut, self._crowding))
        return Whereabouts(
            Box(*self._first.tolist()).bounded(*size), boxes[0], boxes[1], paces[1], cut, crowding
        )

    def note_neighbours(self, before: Whereabouts, nearness: float) -> None:
        self._crowding[0] = before.crowding + _CROWDING_RATE * (nearness - before.crowding)

    def learn(self, track: Track, trusted: bool) -> None:
        self._courses[0], self._cut[0] = (*track.box, track.pace_right, track.pace_down), 0
        if trusted:
            self._courses[1] += _TRUSTED_RATES * (self._courses[0] - self._courses[1])

    def expected(self) -> Box | None:
        return None if self._cut[0] else Box(*self._courses[0, :4].tolist())
