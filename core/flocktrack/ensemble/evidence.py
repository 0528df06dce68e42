"""The numbers that a selector's networks read: one vector, filled in as the frame is worked on."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.member import CUES, Sighting

if TYPE_CHECKING:  # Reading a selector must not load numba.
    from flocktrack.ensemble.appearance import Likeness

SCENE = 24
_LIKENESS = 10
_OPINION = 1 + CUES
"""A member's confidence and cues."""
_ACTIVITY = 9
"""Whether a member ran, how long it has rested, and whether it was selected last; its box's overlap with the
final box, the expected one and the previous member's; and how its box matches the target's views and
colours."""
_SITUATION = 7
_HISTORY = 7
"""The box's size; how it has grown, shrunk and changed shape since the first; and the prior's familiarity,
newness and trust."""
_DETAILED_FROM = 80
"""Pixels. A larger target shows the members nothing more."""


class Prior(NamedTuple):
    """What is known about the target before a box is looked at."""

    first: Box
    expected: Box
    doubts: int = 0
    """Frames since it was last followed."""
    familiarity: float = 1.0
    """How much the picture's colours resemble those of the scene that it was followed in, from 0 to 1."""
    newness: float = 0.0
    """1 when it has just been found again, fading to 0."""
    trust: float = 1.0
    """The judge's lowest recent chance that the box was on the target."""
    rival: float = 0.0
    """The chance that it is at another box on this frame."""


def width(members: int) -> int:
    return SCENE + members * _ACTIVITY + _SITUATION + members * _OPINION + _LIKENESS + _HISTORY


def last_selection(values: np.ndarray, members: int) -> int:
    return int(values[SCENE:][2 : members * _ACTIVITY : _ACTIVITY].argmax())


class Evidence:
    def __init__(self, members: int) -> None:
        self.values = np.zeros(width(members), np.float32)
        self.scene, activity, self._situation, opinions, self._likeness, self._history = np.split(
            self.values, np.cumsum([SCENE, members * _ACTIVITY, _SITUATION, members * _OPINION, _LIKENESS])
        )
        self._activity = activity.reshape(members, _ACTIVITY)
        self._opinions = opinions.reshape(members, _OPINION)

    def begin(self, rests: Sequence[int], selected: int) -> None:
        """A new frame. A member's last opinion stands until it runs again."""
        self._activity[:, :3] = [(0, math.log1p(rest), index == selected) for index, rest in enumerate(rests)]

    def considering(self, member: int, rest: int) -> None:
        """This costly member is next in line."""
        self._situation[5:] = member, math.log1p(rest)

    def heard(
        self, member: int, sighting: Sighting, expected: Box, previous: Box, likeness: "Likeness"
    ) -> None:
        self._opinions[member, : 1 + len(sighting.cues)] = sighting.confidence, *sighting.cues
        activity = self._activity[member]
        activity[0], activity[4], activity[5] = (
            1,
            sighting.box.overlap(expected),
            sighting.box.overlap(previous),
        )
        activity[6:] = likeness.best, likeness.first, likeness.contrast
        self._situation[5:] = 0

    def weigh(
        self, box: Box, boxes: dict[int, Box], likeness: "Likeness", inside: float, prior: Prior
    ) -> None:
        """The members' boxes have been made into one: add what tells whether it is the target."""
        for member, other in boxes.items():
            self._activity[member, 3] = other.overlap(box)
        self._likeness[:] = likeness
        first, expected = prior.first, prior.expected
        growth = math.log(box.side / first.side)
        self._history[:] = (
            math.log(min(box.side, _DETAILED_FROM)),
            min(max(growth, 0), 1.5),
            min(max(-growth, 0), 1.5),
            min(abs(math.log(box.width / box.height * first.height / first.width)), 1.5),
            prior.familiarity,
            prior.newness,
            prior.trust,
        )
        self._situation[:5] = (
            inside,
            math.log1p(math.dist(box.centre, expected.centre) / expected.side),
            abs(math.log(box.side / expected.side)),
            math.log1p(min(prior.doubts, 60)),
            prior.rival,
        )
