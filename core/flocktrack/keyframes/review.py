"""What is worth a second look: runs of doubtful frames, and objects that touch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flocktrack.group import CONTACT_OVERLAP
from flocktrack.keyframes.rows import Mask, Reason, Rows, has_box, overlaps, runs


class ReviewItem(NamedTuple):
    first: int
    last: int
    id: str
    reason: str
    frame: int
    """Where one more box would help most."""
    score: float
    """About how many of its frames are wrong."""


class Contact(NamedTuple):
    """Frames on which an object's box covers much of another's."""

    start: int
    stop: int
    other: str


def contacts(tracks: Sequence[Rows]) -> Iterator[tuple[int, int, Mask]]:
    """The pairs of these equally long tracks that touch, and on which frames."""
    if len(tracks) < 2:
        return
    boxes = np.stack([np.where(has_box(track)[:, None], track["box"], np.nan) for track in tracks])
    # Most pairs never come near each other.
    low, high = np.fmin.reduce(boxes[..., :2], 1), np.fmax.reduce(boxes[..., :2] + boxes[..., 2:], 1)
    ahead = (low[:, None] < high).all(-1)
    for one, near in enumerate(np.triu(ahead & ahead.T, 1)):
        if len(others := np.flatnonzero(near)):
            touching = overlaps(boxes[one], boxes[others]) > CONTACT_OVERLAP
            yield from (
                (one, int(others[index]), touching[index]) for index in np.flatnonzero(touching.any(1))
            )


def review(id: str, first: int, track: Rows, touching: Sequence[Contact]) -> Iterator[ReviewItem]:
    """The items of one stretch, which begins on frame `first`."""
    for start, stop in runs(track["doubt"] > 0.3):
        reason = Reason(np.bincount(track["reason"][start:stop]).argmax()).name.lower().replace("_", " ")
        score = float(track["doubt"][start:stop].sum())
        yield ReviewItem(first + start, first + stop - 1, id, reason, first + (start + stop) // 2, score)
