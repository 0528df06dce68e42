"""One object, frame by frame: take the best box, move to the next phase, and learn only if sure enough."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from flocktrack.box import Box
from flocktrack.estimate import Estimate, MemberReport, Status
from flocktrack.following.phases import Phase, State, Thresholds, advance
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Stateful

EXPECTED_FOR = 60
"""Frames since a target was last learned, after which its course no longer says where it is."""
_PHASES = tuple(Phase)
_FASTEST = 1e5


class Situation(NamedTuple):
    """What is known before a frame is looked at."""

    state: State
    skipped: int
    unseen: int
    """Frames since the target was last learned, the skipped ones included: 0 if on the last."""
    last: Box
    """Where that was."""
    velocity: tuple[float, float]
    held: Iterable[Box]
    """The boxes of the group's other objects, which a search must leave alone."""
    explain: bool


class Verdict(NamedTuple):
    """The best box of a frame."""

    box: Box
    presence: float
    """The chance that it is on the target at all."""
    safety: float
    """The chance that the status goes by."""
    confidence: float
    """The chance that it overlaps the target by more than 0.5."""
    member: str
    reports: tuple[MemberReport, ...] = ()
    switched: bool = False


class Finder(Stateful, Protocol):
    """Proposes boxes, scores each and takes the best. What comes of that is the follower's to decide."""

    def start(self, frame: Frame, box: Box) -> None: ...

    def find(self, frame: Frame, situation: Situation) -> Verdict: ...

    def learn(self, frame: Frame, verdict: Verdict) -> None:
        """The verdict that `find` just gave is the target."""

    def expected(self, situation: Situation) -> Box | None:
        """Where the target should be by now, if that can be told."""


class Follower:
    def __init__(self, finder: Finder, thresholds: Thresholds) -> None:
        self._finder = finder
        self._thresholds = thresholds
        self._counts = np.zeros(3, np.uint32)
        """The phase, and the frames missing and unseen."""
        self._course = np.zeros(6)
        """The box last learned, and its centre's velocity."""

    def arrays(self) -> Arrays:
        return {"counts": self._counts, "course": self._course, **self._finder.arrays()}

    def start(self, frame: Frame, box: Box) -> None:
        self._course[:4] = box = box.bounded(frame.width, frame.height)
        self._finder.start(frame, box)

    def step(self, frame: Frame, skipped: int, held: Iterable[Box], explain: bool) -> Estimate:
        phase, missing, unseen = self._counts.tolist()
        x, y, width, height, right, down = self._course.tolist()
        last = Box(x, y, width, height).bounded(frame.width, frame.height)
        velocity = (right, down) if abs(right) + abs(down) < _FASTEST else (0.0, 0.0)
        before, unseen = State(_PHASES[phase % len(_PHASES)], missing), unseen + skipped
        situation = Situation(before, skipped, unseen, last, velocity, held, explain)

        verdict = self._finder.find(frame, situation)
        phase, missing = advance(before, verdict.presence, verdict.safety, verdict.switched, self._thresholds)
        if phase <= Phase.LIKELY:
            self._finder.learn(frame, verdict)
            velocity = self._move(verdict.box if before.phase is Phase.LOST else last, verdict.box, situation)
            unseen = -1
        counts = self._counts
        counts[0], counts[1], counts[2] = phase, missing % 2**31, min(unseen + 1, 2**31)

        if phase is Phase.LOST:
            expected = self._finder.expected(situation) if unseen < EXPECTED_FOR else None
            return Estimate(Status.LOST, None, 0.0, None, verdict.reports, None, expected)
        status = Status.TRACKING if phase is Phase.SURE else Status.UNCERTAIN
        return Estimate(status, verdict.box, verdict.confidence, verdict.member, verdict.reports, velocity)

    def _move(self, last: Box, box: Box, situation: Situation) -> tuple[float, float]:
        (x, y), (last_x, last_y), (right, down) = box.centre, last.centre, situation.velocity
        frames, course = situation.unseen + 1, self._course
        velocity = (right + (x - last_x) / frames) / 2, (down + (y - last_y) / frames) / 2
        # Value by value is several times quicker than a slice, which turns the tuple into an array first.
        course[0], course[1], course[2], course[3] = box
        course[4], course[5] = velocity
        return velocity
