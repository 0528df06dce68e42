"""How far apart two trackers are, and how much of that the choice of footage could explain."""

import math
from typing import NamedTuple

import numpy as np

from flocktrack_toolkit.evaluation.metrics import Share

CLEAR_GAP = 0.1
"""A tracker that trails by more than this on a sequence has failed there in a way that the other has not."""


class Difference(NamedTuple):
    difference: float
    standard_error: float
    """NaN with a single sequence."""
    lower: int
    """The sequences on which the first tracker's figure is more than `CLEAR_GAP` below the second's."""
    higher: int


def paired(first: list[Share], second: list[Share]) -> Difference:
    """The first tracker's pooled figure less the second's, from their shares on the same sequences.

    With wholes of 1 this is the mean of the differences and its usual standard error. Otherwise the error is
    that of a ratio, to first order, so a sequence weighs as much as it does in the figure.
    """
    parts, wholes = np.array([first, second], np.float64).transpose(2, 0, 1)
    with np.errstate(invalid="ignore"):
        pooled = parts.sum(axis=1, keepdims=True) / wholes.sum(axis=1, keepdims=True)
        influence = np.subtract(*((parts - pooled * wholes) / wholes.mean(axis=1, keepdims=True)))
        gaps = np.subtract(*(parts / wholes))
    error = influence.std(ddof=1) / math.sqrt(len(first)) if len(first) > 1 else math.nan
    return Difference(
        np.subtract(*pooled).item(),
        float(error),
        int((gaps < -CLEAR_GAP).sum()),
        int((gaps > CLEAR_GAP).sum()),
    )
