"""One member on its own: locate, judge, then learn only if sure."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.estimate import Estimate, MemberReport, Status
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Member, prefixed

Turn = Literal["home", "roam", "tile", "rest"]
"""Where a frame is searched: where the target was last seen, where the member's doubtful answers have led
since, in the next tile of the picture, or nowhere, as searching can cost more than following."""

SAFE = 0.6
"""From this reported confidence up, the status is `tracking`."""
_FOUND_ANYWHERE = 0.5
"""The member's confidence that finds a lost target in a tile."""
_FIRST_LOG_ODDS, _MEAN_RATE = 2.0, 0.2


class Judgement(NamedTuple):
    """How a member's own confidence becomes a status and the confidence that is reported."""

    calibration: tuple[float, float, float, float]
    """The reported log-odds: an intercept, and weights for the member's log-odds, for their running mean,
    and for how far the box's size is from the drawn one's, which is how a drifting box shows."""
    doubtful: float = 0.1
    """Below this confidence the answer is not taken for the target."""
    found: float = 0.2
    """From this one a lost target is found again, except in a tile."""
    patience: int = 6
    """Doubtful frames in a row that are still `uncertain`. More rides out blur, and reports loss later."""
    turns: tuple[Turn, ...] = ("roam", "roam", "home")
    """The frames after a loss take these in turn. Doubtful frames before it take the first."""
    tile: float = 3.0
    """Boxes: the width and height of a tile."""
    least_inside: float = 0.25
    """A box that moves out until less than this share of it is in the picture is doubtful."""
    momentum: float = 0.0
    """The share of the target's recent velocity by which the search runs ahead of it."""


class Solo:
    def __init__(self, name: str, member: Member, judgement: Judgement) -> None:
        self._name = name
        self._member = member
        self._judgement = judgement
        self._box = np.zeros(4)
        self._velocity = np.zeros(2)
        self._roamed = np.zeros(2)
        """From the box to the centre of the latest doubtful answer."""
        self._doubts = np.zeros(1, np.uint64)
        self._drawn_side = np.zeros(1)
        self._mean_log_odds = np.array([_FIRST_LOG_ODDS])

    def arrays(self) -> Arrays:
        own: Arrays = {
            "box": self._box,
            "velocity": self._velocity,
            "roamed": self._roamed,
            "doubts": self._doubts,
            "drawn_side": self._drawn_side,
            "mean_log_odds": self._mean_log_odds,
        }
        return own | prefixed(self._name, self._member)

    def start(self, frame: Frame, box: Box) -> None:
        box = box.bounded(frame.width, frame.height)
        self._box[:], self._drawn_side[0] = box, box.side
        self._member.start(frame, box)

    def step(self, frame: Frame, skipped: int, held: Iterable[Box], explain: bool) -> Estimate:
        rule, size = self._judgement, (frame.width, frame.height)
        last = Box(*self._box.tolist()).bounded(*size)
        doubts = self._doubts.item()
        was_lost = doubts > rule.patience
        turns, sought = rule.turns, max(doubts - rule.patience - 1, 0)
        laps, index = divmod(sought, len(turns))
        turn = turns[index] if doubts else "home"
        if turn == "rest":
            self._doubts[0] = doubts % 2**32 + 1
            members = (MemberReport(self._name, None, 0.0, 1.0),) if explain else ()
            return Estimate(Status.LOST, None, 0.0, None, members)

        if turn == "tile":
            tiles = laps * turns.count("tile") + turns[:index].count("tile")
            expected, needed = _tile(last, rule.tile, tiles, *size), _FOUND_ANYWHERE
        else:
            around = last.moved(*self._roamed.tolist()) if turn == "roam" else last
            ahead, needed = (0.0, rule.found) if was_lost else (skipped + rule.momentum, rule.doubtful)
            right, down = self._velocity.tolist()
            expected = around.moved(right * ahead, down * ahead).bounded(*size)

        # After a doubtful frame the member has missed the target as if frames had been skipped.
        answer, belief, _ = self._member.locate(frame, expected, skipped or min(doubts, 1))
        box = answer.bounded(*size)
        has_left = box is not answer and box.share_inside(*size) < min(
            rule.least_inside, 0.95 * last.share_inside(*size)
        )
        if not belief > 0 or has_left or (was_lost and any(box.overlap(other) > 0.3 for other in held)):
            belief = 0.0
        members = (MemberReport(self._name, box, belief, 1.0),) if explain else ()
        confidence = self._calibrated(belief, box)

        if belief < needed:
            self._doubts[0] = doubts % 2**32 + 1
            if turn == "roam" or not doubts:
                self._roamed[:] = np.subtract(box.centre, last.centre) if belief else 0.0
            if doubts >= rule.patience:
                return Estimate(Status.LOST, None, 0.0, None, members)
            return Estimate(Status.UNCERTAIN, box if belief else last, confidence, self._name, members)

        self._member.learn(frame, box)
        self._move(box if was_lost else last, box, frames=doubts + skipped + 1)
        status = Status.TRACKING if confidence >= SAFE and not doubts else Status.UNCERTAIN
        return Estimate(status, box, confidence, self._name, members)

    def _calibrated(self, belief: float, box: Box) -> float:
        """The confidence to report. One good frame says little after a run of poor ones."""
        chance = min(max(belief, 0.02), 0.995)
        log_odds, mean = math.log(chance / (1 - chance)), min(max(self._mean_log_odds.item(), -9.0), 9.0)
        self._mean_log_odds[0] = mean = mean + _MEAN_RATE * (log_odds - mean)
        resized = min(abs(math.log(box.side) - math.log(max(self._drawn_side.item(), 1.0))), 1.0)
        intercept, for_now, for_mean, for_size = self._judgement.calibration
        odds = math.exp(intercept + for_now * log_odds + for_mean * mean + for_size * resized)
        return odds / (1 + odds) if belief else 0.0

    def _move(self, last: Box, box: Box, frames: int) -> None:
        (x, y), (last_x, last_y) = box.centre, last.centre
        right, down = self._velocity.tolist()
        self._velocity[0] = (right + (x - last_x) / frames) / 2
        self._velocity[1] = (down + (y - last_y) / frames) / 2
        # Value by value is several times quicker than a slice, which turns the tuple into an array first.
        self._box[0], self._box[1], self._box[2], self._box[3] = box
        self._doubts[0] = 0


def _tile(box: Box, span: float, turn: int, width: int, height: int) -> Box:
    """The box, moved to the middle of the tile whose turn it is."""
    columns, rows = math.ceil(width / (span * box.width)), math.ceil(height / (span * box.height))
    row, column = divmod(turn % (columns * rows), columns)
    return Box.around((column + 0.5) * width / columns, (row + 0.5) * height / rows, box.width, box.height)
