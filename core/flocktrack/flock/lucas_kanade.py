"""The local trackers: Lucas-Kanade on 8×8 windows, one row of a window to a vector.

Points and shifts are (n, 2) arrays of x and y, in pixels from the patch's top-left corner.
"""

import math

import numpy as np

from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.lanes import LANES, Lanes, load, splat, store, total

Pyramid = tuple[Floats, Floats]
"""A patch and its halved copy."""

WINDOW = LANES
_AREA = WINDOW * WINDOW
_ITERATIONS = 8
_ROUGHLY, _EXACTLY = 0.2, 0.04
"""Pixels. A step this short ends the search on the halved level, and on the fine one."""
_DAMPING = 4.0
"""Added to the gradients' energy, so that a flat window or a straight edge keeps to its first guess."""


@kernel
def halve(patch: Floats) -> Floats:
    """The next level of a pyramid."""
    half = np.empty((patch.shape[0] // 2, patch.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        above, below = patch[2 * y], patch[2 * y + 1]
        for x in range(half.shape[1]):
            half[y, x] = f32(0.25) * (above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1])
    return half


@inlined
def _clamp(value: float, low: float, high: float) -> float:
    return min(value, f32(high)) if value > f32(low) else f32(low)


@inlined
def _window_at(patch: Floats, x: float, y: float) -> tuple[int, int]:
    """The corner of the whole-pixel window nearest to a point, with a pixel to spare for gradients."""
    left = _clamp(x - f32(WINDOW / 2 - 0.5), 1, patch.shape[1] - WINDOW - 1)
    top = _clamp(y - f32(WINDOW / 2 - 0.5), 1, patch.shape[0] - WINDOW - 1)
    return int(left), int(top)


@inlined
def _locate(patch: Floats, left: float, top: float) -> tuple[int, float, float]:
    """A window's offset into the patch, and the fractions of a pixel that it lies further right and down."""
    left = _clamp(left, 0, patch.shape[1] - WINDOW - 1)
    top = _clamp(top, 0, patch.shape[0] - WINDOW - 1)
    return int(top) * patch.shape[1] + int(left), left - f32(int(left)), top - f32(int(top))


@inlined
def _row(patch: Floats, offset: int, right: float) -> Lanes:
    values = load(patch, offset)
    return values + (load(patch, offset + 1) - values) * right


@kernel
def follow(before: Floats, after: Floats, points: Floats, shifts: Floats, settled: float) -> None:
    """Refine `shifts` in place, so that each point of `before` is at point + shift in `after`.

    The gradients are centred, which makes the result indifferent to a change of brightness.
    """
    gradients = np.empty(2 * _AREA, np.float32)
    stride, after_stride = before.shape[1], after.shape[1]
    for point in range(len(points)):
        left, top = _window_at(before, points[point, 0], points[point, 1])
        sum_x = sum_y = sum_xx = sum_xy = sum_yy = splat(0)
        for row in range(WINDOW):
            at = (top + row) * stride + left
            along = (load(before, at + 1) - load(before, at - 1)) * f32(0.5)
            across = (load(before, at + stride) - load(before, at - stride)) * f32(0.5)
            store(gradients, row * WINDOW, along)
            store(gradients, _AREA + row * WINDOW, across)
            sum_x, sum_y = sum_x + along, sum_y + across
            sum_xx, sum_xy, sum_yy = sum_xx + along * along, sum_xy + along * across, sum_yy + across * across
        mean_x, mean_y = total(sum_x) / f32(_AREA), total(sum_y) / f32(_AREA)
        xx = total(sum_xx) - f32(_AREA) * mean_x * mean_x + f32(_DAMPING)
        xy = total(sum_xy) - f32(_AREA) * mean_x * mean_y
        yy = total(sum_yy) - f32(_AREA) * mean_y * mean_y + f32(_DAMPING)
        inverse = f32(1) / max(xx * yy - xy * xy, f32(1))

        x, y = f32(left) + shifts[point, 0], f32(top) + shifts[point, 1]
        last_x = last_y = f32(0)
        for _ in range(_ITERATIONS):
            at, right, down = _locate(after, x, y)
            above = _row(after, at, right)
            error_x = error_y = splat(0)
            for row in range(WINDOW):
                below = _row(after, at + (row + 1) * after_stride, right)
                error = load(before, (top + row) * stride + left) - above - (below - above) * down
                error_x += error * (load(gradients, row * WINDOW) - mean_x)
                error_y += error * (load(gradients, _AREA + row * WINDOW) - mean_y)
                above = below
            pull_x, pull_y = total(error_x), total(error_y)
            step_x, step_y = (yy * pull_x - xy * pull_y) * inverse, (xx * pull_y - xy * pull_x) * inverse
            # Central differences understate fine texture, so a step that turns back has overshot.
            if step_x * last_x + step_y * last_y < 0:
                step_x, step_y = step_x * f32(0.5), step_y * f32(0.5)
            x, y, last_x, last_y = x + step_x, y + step_y, step_x, step_y
            if step_x * step_x + step_y * step_y < f32(settled * settled):
                break
        shifts[point, 0] = _clamp(x, 0, after.shape[1] - WINDOW) - f32(left)
        shifts[point, 1] = _clamp(y, 0, after.shape[0] - WINDOW) - f32(top)


@kernel
def follow_pyramid(before: Pyramid, after: Pyramid, points: Floats, guess: tuple[float, float]) -> Floats:
    """Each point's shift, refined from one guess for all, on the halved level and then on the fine one."""
    halved, shifts = np.empty_like(points), np.empty_like(points)
    for point in range(len(points)):
        for axis in range(2):
            halved[point, axis], shifts[point, axis] = points[point, axis] / 2, guess[axis] / 2
    follow(before[1], after[1], halved, shifts, _ROUGHLY)
    for point in range(len(points)):
        for axis in range(2):
            shifts[point, axis] *= f32(2)
    follow(before[0], after[0], points, shifts, _EXACTLY)
    return shifts


@kernel
def compare(before: Floats, after: Floats, points: Floats, shifts: Floats) -> tuple[Floats, Floats]:
    """The normalised cross-correlation and the sum of squared differences of each point's two windows."""
    ncc, ssd = np.empty(len(points), np.float32), np.empty(len(points), np.float32)
    for point in range(len(points)):
        left, top = _window_at(before, points[point, 0], points[point, 1])
        at, right, down = _locate(after, f32(left) + shifts[point, 0], f32(top) + shifts[point, 1])
        # Taking one pixel's value off both windows keeps the squares within single precision.
        level = before[top, left]
        above = _row(after, at, right)
        sum_a = sum_b = sum_aa = sum_ab = sum_bb = splat(0)
        for row in range(WINDOW):
            below = _row(after, at + (row + 1) * after.shape[1], right)
            a = load(before, (top + row) * before.shape[1] + left) - level
            b = above + (below - above) * down - level
            sum_a, sum_b = sum_a + a, sum_b + b
            sum_aa, sum_ab, sum_bb = sum_aa + a * a, sum_ab + a * b, sum_bb + b * b
            above = below
        a, b, aa, ab, bb = total(sum_a), total(sum_b), total(sum_aa), total(sum_ab), total(sum_bb)
        spread = (aa - a * a / f32(_AREA)) * (bb - b * b / f32(_AREA))
        ncc[point] = (ab - a * b / f32(_AREA)) / math.sqrt(max(spread, f32(1)))
        ssd[point] = aa - f32(2) * ab + bb
    return ncc, ssd
