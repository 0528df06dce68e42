"""How far to believe the flock. The weights start from logistic regressions on training footage."""

import math
from typing import NamedTuple

from flocktrack.imaging.compiler import Floats, inlined, kernel

FIRST_HISTORY = (0.8, 1.0, 0.6)
"""A history is the running mean and recent minimum of `like_template`, and a slow mean of `like_first`."""
_MEAN_RATE = 0.08
_SLOW_RATE = 0.02
_MINIMUM_RECOVERY = 0.002


class Evidence(NamedTuple):
    inlier_share: float
    local_match: float
    """The median correlation of the local trackers' windows."""
    like_template: float
    """The correlation of the box with the running template."""
    like_first: float
    """The same with the box that was drawn."""
    like_last: float
    """The same with the last learned box."""
    recognition: float
    """The same with the better of the running and the slow template, less if the box's contrast is faint."""


@inlined
def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@kernel
def confidence(seen: Evidence, history: Floats) -> float:
    """The chance that the box overlaps the target by more than 0.5: that it is there, and well framed.

    A flock that has drifted onto the background, or onto whatever covers the target, agrees with itself
    perfectly, so only appearance can tell.
    """
    continues = -14.7 + 16.2 * seen.local_match + 8.4 * seen.inlier_share + 6.6 * seen.like_last
    recognised = 30 * (seen.recognition - 0.68)
    # A cover changes the box and leaves most windows as they were. Light, blur and turning change them all.
    excuse = min(0.3, 3 * (1 - seen.local_match))
    # The template takes on a cover that creeps in, but the first box does not.
    uncovered = min(
        20 * (seen.like_template - history[0] + 0.28 + excuse),
        30 * (seen.like_first - history[2] + 0.35 + excuse),
    )
    present = _chance(min(uncovered, max(continues + 3 * seen.like_first, recognised)))
    worst = min(history[1], seen.like_template)
    framed = _chance(-4.2 + 4.6 * seen.like_first + 3.2 * worst + 0.7 * seen.inlier_share)
    return present * (0.2 + 0.79 * framed)


@kernel
def extend_history(history: Floats, like_template: float, like_first: float) -> None:
    history[0] += _MEAN_RATE * (like_template - history[0])
    history[1] = min(history[1] + _MINIMUM_RECOVERY, like_template)
    history[2] += _SLOW_RATE * (like_first - history[2])
