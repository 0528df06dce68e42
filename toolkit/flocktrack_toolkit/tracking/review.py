"""The stretches of a result that a person should look at."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flocktrack import Estimate, Status
from flocktrack.group import overlapping
from flocktrack_toolkit.tracking.job import ABSENT

CROSSING_OVERLAP = 0.1
"""Well below the overlap at which trackers start to swap targets."""
BRIDGED_GAP = 10
"""Frames. Stretches that are closer than this are listed as one."""


class Stretch(NamedTuple):
    first: int
    last: int
    id: str
    reason: str
    """`lost`, `low confidence`, or `crosses ID`."""


class Review:
    def __init__(self) -> None:
        self._stretches: dict[tuple[str, str], list[Stretch]] = {}

    def add(self, frame: int, estimates: Mapping[str, Estimate]) -> None:
        for id, reason in _doubts(estimates):
            earlier = self._stretches.setdefault((id, reason), [])
            goes_on = earlier and frame - earlier[-1].last <= BRIDGED_GAP
            earlier.append(Stretch(earlier.pop().first if goes_on else frame, frame, id, reason))

    @property
    def stretches(self) -> list[Stretch]:
        return sorted(stretch for stretches in self._stretches.values() for stretch in stretches)


def _doubts(estimates: Mapping[str, Estimate]) -> Iterator[tuple[str, str]]:
    boxes = {id: estimate.box for id, estimate in estimates.items()}
    places = {id: place for place, id in enumerate(estimates)}
    crossing: set[str] = set()
    for pair in overlapping(boxes, CROSSING_OVERLAP):
        crossing.update(pair)
        id, other_id = sorted(pair, key=places.__getitem__)
        yield id, f"crosses {other_id}"
    for id, estimate in estimates.items():
        if estimate.status is Status.LOST and estimate is not ABSENT:
            yield id, "lost"
        elif estimate.status is Status.UNCERTAIN and id not in crossing:
            yield id, "low confidence"
