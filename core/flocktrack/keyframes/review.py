"""What is worth a second look: runs of doubtful frames, and objects that touch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flocktrack.group import CONTACT_OVERLAP
from flocktrack.keyframes.geometry import overlaps
from flocktrack.keyframes.rows import Mask, Reason, Rows, has_box, runs
from flocktrack.keyframes.tuning import TUNING, KeyframeTuning


class ReviewItem(NamedTuple):
    first: int
    last: int
    id: str
    reason: str
    frame: int
    """Where one more box would help most."""
    score: float
    """The sum over its frames of the squared chance that the box is wrong."""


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


def review(
    id: str,
    first: int,
    track: Rows,
    is_lone: bool,
    touching: Sequence[Contact],
    tuning: KeyframeTuning = TUNING,
) -> Iterator[ReviewItem]:
    """The items of one stretch, from frame `first`. `is_lone` if it has only one pass."""
    doubt, causes = track["doubt"].astype(float), track["reason"].astype(int)
    reasons = [reason.name.lower().replace("_", " ") for reason in Reason]
    for start, stop, other in touching:
        if start < first + len(track) and stop > first:
            frames = slice(max(0, start - first), stop - first)
            if is_lone:
                doubt[frames] += (1 - doubt[frames]) * tuning.crossing_doubt * (doubt[frames] > 0)
            if (reason := f"crosses {other}") not in reasons:
                reasons.append(reason)
            causes[frames] = reasons.index(reason)
    for start, stop in _joined(runs(doubt > tuning.least_doubt), tuning.joined_frames):
        # Squared, or a long spell of slight doubt would outrank a sure error.
        weights = doubt[start:stop] ** 2
        reason = reasons[np.bincount(causes[start:stop], weights).argmax()]
        frame = start + int(np.searchsorted(np.cumsum(weights), weights.sum() / 2))
        yield ReviewItem(
            first + start, first + stop - 1, id, reason, first + frame, round(float(weights.sum()), 3)
        )


def _joined(spans: list[tuple[int, int]], most_apart: int) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, stop in spans:
        joined.append((joined.pop()[0] if joined and start - joined[-1][1] < most_apart else start, stop))
    return joined
