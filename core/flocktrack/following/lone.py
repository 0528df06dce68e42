"""One member on its own: it proposes one box a frame, and its own confidence is the score."""

import math
from typing import Literal, NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.estimate import MemberReport
from flocktrack.following.follower import Situation, Verdict
from flocktrack.following.kalman import travel
from flocktrack.following.phases import Phase, Thresholds
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Member, prefixed

Turn = Literal["home", "roam", "tile", "rest"]
"""Where a frame is searched: where the target was last seen, where the member's doubtful answers have led
since, in the next tile of the picture, or nowhere, as searching can cost more than following."""

_SAFE = 0.6
_FOUND_ANYWHERE = 0.5
"""The member's confidence that finds a lost target in a tile."""
_FIRST_LOG_ODDS, _MEAN_RATE = 2.0, 0.2
_COASTING = 0.95
"""The share of its velocity that a lost target is taken to keep from one frame to the next."""


class LoneTuning(NamedTuple):
    """How a member's own confidence becomes a status and the confidence that is reported."""

    calibration: tuple[float, float, float, float]
    """The reported log-odds: an intercept, and weights for the member's log-odds, for their running mean,
    and for how far the box's size is from the drawn one's, which is how a drifting box shows."""
    doubtful: float = 0.1
    """Below this confidence the answer is not taken for the target."""
    found: float = 0.2
    """From this one a lost target is found again, except in a tile."""
    patience: int = 6
    turns: tuple[Turn, ...] = ("roam", "roam", "home")
    """The frames after a loss take these in turn. Doubtful frames before it take the first."""
    tile: float = 3.0
    """Boxes: the width and height of a tile."""
    least_inside: float = 0.25
    """A box that moves out until less than this share of it is in the picture is doubtful."""
    momentum: float = 0.0
    """The share of the target's recent velocity by which the search runs ahead of it."""
    slack: float = 0.0
    """A share of the box's size. A smaller change is within the member's own error, and would add up on a
    target that stands still."""
    sudden_fall: float = 0.0
    """A confidence under this share of its recent mean is doubtful, however high. It suits a member that
    learns so fast that one frame of a cover would make that its target."""

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(_SAFE, self.doubtful, self.doubtful, self.doubtful, self.patience)


class Lone:
    def __init__(self, name: str, member: Member, tuning: LoneTuning) -> None:
        self._name = name
        self._member = member
        self._tuning = tuning
        self._roamed = np.zeros(2)
        """From the last learned box to the centre of the latest answer."""
        self._drawn_side = np.zeros(1)
        self._mean_log_odds = np.array([_FIRST_LOG_ODDS])

    def arrays(self) -> Arrays:
        own = {"roamed": self._roamed, "drawn_side": self._drawn_side, "mean_log_odds": self._mean_log_odds}
        return own | prefixed(self._name, self._member)

    def start(self, frame: Frame, box: Box) -> None:
        self._drawn_side[0] = box.side
        self._member.start(frame, box)

    def find(self, frame: Frame, situation: Situation) -> Verdict:
        tuning, size, last = self._tuning, (frame.width, frame.height), situation.last
        (phase, missing), skipped = situation.state, situation.skipped
        lost, turns = phase is Phase.LOST, tuning.turns
        laps, index = divmod(max(missing - tuning.patience - 1, 0), len(turns))
        turn = turns[index] if missing else "home"
        if turn == "rest":
            return Verdict(last, 0.0, 0.0, 0.0, self._name, self._reports(situation, None, 0.0))
        if turn == "tile":
            place = _tile(last, tuning.tile, laps * turns.count("tile") + turns[:index].count("tile"), *size)
        else:
            around = last.moved(*self._roamed.tolist()) if turn == "roam" else last
            ahead, (right, down) = 0.0 if lost else skipped + tuning.momentum, situation.velocity
            place = around.moved(right * ahead, down * ahead).bounded(*size)

        # After a doubtful frame the member has missed the target as if frames had been skipped.
        sighting = self._member.locate(frame, place, skipped or min(missing, 1))
        box, belief = sighting.box.bounded(*size), sighting.confidence
        has_left = box is not sighting.box and box.share_inside(*size) < min(
            tuning.least_inside, 0.95 * last.share_inside(*size)
        )
        if (
            tuning.slack
            and max(abs(new - old) for new, old in zip(box, last, strict=True)) < tuning.slack * last.side
        ):
            box = last
        if not belief > 0 or has_left or (lost and any(box.overlap(other) > 0.3 for other in situation.held)):
            belief = 0.0
        # The further a match is from where the target was held, the more often it is chance.
        needed = _FOUND_ANYWHERE if turn == "tile" else tuning.found if lost else tuning.doubtful
        presence = belief * (tuning.doubtful / needed)
        if tuning.sudden_fall and 2 * belief < tuning.sudden_fall * (
            1 + math.tanh(self._mean_log_odds.item() / 2)
        ):
            presence = 0.0
        if turn == "roam" or (not missing and presence < tuning.doubtful):
            self._roamed[:] = np.subtract(box.centre, last.centre) if belief else 0.0
        confidence, reports = self._calibrated(belief, box), self._reports(situation, box, belief)
        return Verdict(box if belief else last, presence, confidence, confidence, self._name, reports)

    def learn(self, frame: Frame, verdict: Verdict) -> None:
        self._member.learn(frame, verdict.box)

    def expected(self, situation: Situation) -> Box:
        frames, (right, down) = travel(situation.unseen + 1, _COASTING), situation.velocity
        return situation.last.moved(right * frames, down * frames)

    def _reports(self, situation: Situation, box: Box | None, belief: float) -> tuple[MemberReport, ...]:
        return (MemberReport(self._name, box, belief, 1.0),) if situation.explain else ()

    def _calibrated(self, belief: float, box: Box) -> float:
        """The confidence to report. One good frame says little after a run of poor ones."""
        chance = min(max(belief, 0.02), 0.995)
        log_odds, mean = math.log(chance / (1 - chance)), min(max(self._mean_log_odds.item(), -9.0), 9.0)
        self._mean_log_odds[0] = mean = mean + _MEAN_RATE * (log_odds - mean)
        resized = min(abs(math.log(box.side) - math.log(max(self._drawn_side.item(), 1.0))), 1.0)
        intercept, for_now, for_mean, for_size = self._tuning.calibration
        odds = math.exp(intercept + for_now * log_odds + for_mean * mean + for_size * resized)
        return odds / (1 + odds) if belief else 0.0


def _tile(box: Box, span: float, turn: int, width: int, height: int) -> Box:
    """The box, moved to the middle of the tile whose turn it is."""
    columns, rows = math.ceil(width / (span * box.width)), math.ceil(height / (span * box.height))
    row, column = divmod(turn % (columns * rows), columns)
    return Box.around((column + 0.5) * width / columns, (row + 0.5) * height / rows, box.width, box.height)
