"""Arrays of boxes: x, y, width and height along the last axis, and NaN for no box."""

import numpy as np

from flocktrack.keyframes.rows import Values


def overlaps(one: Values, other: Values) -> Values:
    """Intersection over union. 0 where either is NaN."""
    low = np.maximum(one[..., :2], other[..., :2])
    high = np.minimum(one[..., :2] + one[..., 2:], other[..., :2] + other[..., 2:])
    sides = np.maximum(high - low, 0)
    shared = sides[..., 0] * sides[..., 1]
    union = one[..., 2] * one[..., 3] + other[..., 2] * other[..., 3] - shared
    return np.asarray(np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0))


def poses(boxes: Values) -> Values:
    """The centre and the logarithm of each side, in which boxes are averaged."""
    return np.concatenate([boxes[..., :2] + boxes[..., 2:] / 2, np.log(boxes[..., 2:])], -1)


def boxes_of(poses: Values) -> Values:
    sides = np.exp(poses[..., 2:])
    return np.concatenate([poses[..., :2] - sides / 2, sides], -1)
