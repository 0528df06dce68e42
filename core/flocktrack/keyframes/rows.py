"""A pass or a track as an array, with a row for each frame."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flocktrack.box import Box
from flocktrack.estimate import Estimate, Status

Rows = NDArray[np.void]
Values = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


class State(IntEnum):
    """`Status`, and two more."""

    NOTHING = 0
    TRACKING = 1
    UNCERTAIN = 2
    LOST = 3
    ABSENT = 4
    """The user said so."""


class Reason(IntEnum):
    """The main cause of a row's doubt."""

    LOW_CONFIDENCE = 0
    LOST = 1
    PASSES_DISAGREE = 2
    JUMP = 3
    BRIEFLY_LOST = 4
    DRIFT = 5
    """Nothing but the distance from the only keyframe."""


ROW = np.dtype(
    [
        ("box", "<f8", 4),
        ("confidence", "<f8"),
        ("velocity", "<f4", 2),
        ("expected", "<f4", 4),
        ("doubt", "<f4"),
        ("reason", "u1"),
        ("tracker", "S19"),
        ("state", "u1"),
    ]
)
"""NaN stands for None. `doubt` is how likely the row is wrong."""

_STATES = {status: State[status.name] for status in Status}
_STATUSES = {state: status for status, state in _STATES.items()}
_NO_BOX = (math.nan,) * 4

ABSENT = Estimate(Status.LOST, None, 0.0, None)
"""Equal to any lost estimate, but told from them with `is`: the user said that the object is not there."""


def drawn(box: Box) -> Estimate:
    return Estimate(Status.TRACKING, box, 1.0, None)


def as_rows(estimates: list[Estimate]) -> Rows:
    return np.array(
        [
            (
                one.box or _NO_BOX,
                one.confidence,
                one.velocity or _NO_BOX[:2],
                one.expected or _NO_BOX,
                0,
                0,
                (one.tracker or "").encode(),
                State.ABSENT if one is ABSENT else _STATES[one.status],
            )
            for one in estimates
        ],
        ROW,
    )


def as_estimates(rows: Rows) -> Iterator[Estimate | None]:
    columns = (
        rows[name].tolist() for name in ("state", "box", "confidence", "tracker", "velocity", "expected")
    )
    for state, box, confidence, tracker, velocity, expected in zip(*columns, strict=True):
        if state not in _STATUSES:
            yield ABSENT if state == State.ABSENT else None
            continue
        yield Estimate(
            _STATUSES[state],
            None if math.isnan(box[0]) else Box(*box),
            confidence,
            tracker.decode(errors="ignore") or None,
            velocity=None if math.isnan(velocity[0]) else tuple(velocity),
            expected=None if math.isnan(expected[0]) else Box(*expected),
        )


def turned(rows: Rows) -> Rows:
    """The same motion, played the other way."""
    rows = rows[::-1].copy()
    rows["velocity"] *= -1
    return rows


def has_box(rows: Rows) -> Mask:
    states = rows["state"]
    return np.asarray((states == State.TRACKING) | (states == State.UNCERTAIN))


def runs(mask: Mask) -> list[tuple[int, int]]:
    """The start and stop of each unbroken run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
