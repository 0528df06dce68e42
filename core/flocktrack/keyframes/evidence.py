"""The signs that a box is wrong, as columns with a row for each frame. Each rises with the doubt."""

import numpy as np

from flocktrack.keyframes.geometry import overlaps, poses
from flocktrack.keyframes.rows import Rows, Values, has_box

Signs = dict[str, Values]

_RECENT = 5
"""Frames."""
_MEMORY = 30
"""Frames for which a bad moment counts in full."""


def chance(signs: Signs, weights: dict[str, float]) -> Values:
    """A logistic model's."""
    return logistic(odds(signs, weights))


def logistic(odds: Values) -> Values:
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))


def odds(signs: Signs, weights: dict[str, float]) -> Values:
    """As logarithms."""
    return np.asarray(
        sum((weights[name] * sign for name, sign in signs.items()), np.float64(weights["base"]))
    )


def trailing(values: Values, frames: int) -> Values:
    """The mean of each value and those just before it."""
    sums = np.cumsum(values)
    sums[frames:] -= sums[:-frames].copy()
    return np.asarray(sums / np.minimum(np.arange(1, len(values) + 1), frames))


def smoothed(values: Values, reach: int) -> Values:
    """The mean of each value and its neighbours, of which the nearer count more."""
    return trailing(trailing(values, reach + 1)[::-1], reach + 1)[::-1]


def jumps(rows: Rows) -> Values:
    """How far each box is from where its last step was taking it, in its own sides, up to 1."""
    centres = poses(rows["box"])[:, :2]
    swerve = np.zeros(len(rows))
    swerve[2:] = np.hypot(*np.diff(centres, 2, axis=0).T)
    return np.asarray(np.minimum(np.nan_to_num(swerve / np.sqrt(rows["box"][:, 2:].prod(1))), 1))


def own_signs(rows: Rows) -> Signs:
    """What a pass shows of itself. No row's signs depend on later rows."""
    unsure = np.where(has_box(rows), 1 - rows["confidence"], 1)
    swerves = jumps(rows)
    recent, sides = trailing(unsure, _RECENT), np.log(rows["box"][:, 2:])
    return {
        "unsure": np.log(unsure + 0.02),
        "unsure_lately": np.log(trailing(unsure, _MEMORY) + 0.02),
        "worst_so_far": np.maximum.accumulate(recent),
        "jump": np.sqrt(trailing(swerves, _RECENT)),
        "worst_jump": np.maximum.accumulate(swerves),
        "distance": np.log1p(np.minimum(np.arange(len(rows)), 300)),
        "resized": np.minimum(np.nan_to_num(np.abs(sides - sides[0]).mean(1)), 1),
    }


def signs_between(rows: Rows, boxes: Values, others: Values) -> Signs:
    """For a pass that runs to another keyframe, with its corrected `boxes` and the other pass's."""
    own, along = own_signs(rows), np.linspace(0, 1, len(rows))
    agreement, arrival = overlaps(boxes, others), overlaps(rows["box"][-1], others[-1])
    unsure = trailing(np.where(has_box(rows), 1 - rows["confidence"], 1), _RECENT)
    start, end = poses(boxes[0]), poses(others[-1])
    line = start + along[:, None] * (end - start)
    off_line = np.nan_to_num(poses(boxes) - line)
    return own | {
        "along": along,
        "apart": 1 - agreement,
        # A pass that arrives was right on the way, unless it had to find the target again.
        "unconfirmed": 1 - arrival * (1 - np.maximum.accumulate(unsure[::-1])[::-1]),
        "missed": along * (1 - min(1.0, 2 * float(arrival))),
        "odd_size": np.minimum(np.abs(off_line[:, 2:]).mean(1), 1),
        "odd_place": np.log1p(np.hypot(*(off_line[:, :2] / np.exp(line[:, 2:])).T)),
    }
