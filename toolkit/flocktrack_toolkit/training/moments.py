"""A labelled frame of an episode, and reading a stretch of them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from flocktrack import MIN_SIDE, Box
from flocktrack.frame import Picture, steady_levels
from flocktrack_toolkit.evaluation.datasets import Person, Sequence
from flocktrack_toolkit.evaluation.groundtruth import present

LEAST_VISIBLE = 0.25
"""A target of which less than this shows is hidden."""
_LONGEST_SIDE = 960
Random = np.random.Generator


class Moment(NamedTuple):
    picture: Picture
    truth: Box | None
    others: tuple[Box, ...] = ()
    """The lookalikes that are known."""
    hidden: bool = False
    """The target is at `truth`, but whatever shows there is something else."""

    def showing(self, picture: Picture, move: Callable[[Box], Box]) -> "Moment":
        """The same moment in another picture, in which boxes have moved."""
        truth = self.truth and move(self.truth)
        shows = (
            truth
            and min(truth[2:]) >= MIN_SIDE
            and truth.share_inside(*picture.shape[1::-1]) >= LEAST_VISIBLE
        )
        return Moment(picture, truth if shows else None, tuple(map(move, self.others)), self.hidden)

    def shrunk(self, scale: float) -> "Moment":
        if scale >= 1:
            return self
        quality = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
        picture = cv2.resize(self.picture, None, fx=scale, fy=scale, interpolation=quality)
        return self.showing(picture, lambda box: Box(*(scale * value for value in box)))


def read(sequence: Sequence, start: int, stop: int, crowd: Iterable[Sequence] = ()) -> list[Moment]:
    """In 8-bit colour, and of bounded size. `crowd` are the other targets of the same video."""
    shots = sequence.footage.read(start, min(stop, len(sequence)))
    crowd = [other for other in crowd if other.start < stop and len(other) > start]
    moments, levels = [], None
    for frame, _, picture in shots:
        # A gap in a person's labels does not say that they had left.
        if isinstance(sequence, Person) and not sequence.box(frame) and present(sequence.truth[frame:]).any():
            continue
        if picture.itemsize > 1:
            levels = steady_levels(picture, levels)
            picture = levels.apply(picture)
        if picture.ndim == 2:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        others = tuple(box for other in crowd if frame < len(other) and (box := other.box(frame)))
        hidden = sequence.visibility is not None and sequence.visibility[frame] < LEAST_VISIBLE
        moment = Moment(picture, sequence.box(frame), others, bool(hidden))
        moments.append(moment.shrunk(_LONGEST_SIDE / max(picture.shape)))
    return moments
