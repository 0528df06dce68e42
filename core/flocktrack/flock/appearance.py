"""Matching a thumbnail of the whole box: the flock's first guess, and its check against drift."""

import math

import numpy as np

from flocktrack.flock.tuning import TUNING
from flocktrack.imaging.compiler import Floats, f32, kernel
from flocktrack.imaging.lanes import LANES, larger, load, magnitude, root, splat, store
from flocktrack.imaging.peaks import vertex
from flocktrack.imaging.vectors import dot

THUMBNAIL = TUNING.box // 2
_NOISE = 0.25
"""The variance, in grey levels, that even a flat window is taken to have, so that it matches nothing."""


@kernel
def detail(patch: Floats) -> Floats:
    """The patch less most of its 5×5 mean, with strong contrast compressed.

    Plain correlation is ruled by shading and by the strongest edge, which many places share.
    """
    size, knee, shading = len(patch), TUNING.knee, f32(1 - TUNING.flatten)
    rows = np.empty_like(patch)
    result: Floats = patch * shading
    for strip in range(2, size - 2, LANES):
        x = min(strip, size - 2 - LANES)
        for at in range(x, size * size, size):
            near = load(patch, at - 1) + load(patch, at) + load(patch, at + 1)
            store(rows, at, near + load(patch, at - 2) + load(patch, at + 2))
        for at in range(x + 2 * size, size * (size - 2), size):
            near = load(rows, at - size) + load(rows, at) + load(rows, at + size)
            mean = (near + load(rows, at - 2 * size) + load(rows, at + 2 * size)) / f32(25)
            difference = load(patch, at) - mean
            store(result, at, difference * knee / (magnitude(difference) + knee) + mean * shading)
    return result


@kernel
def thumbnail(patch: Floats, centre_x: float, centre_y: float, scale: float) -> tuple[Floats, float]:
    """The pixels about a point of the patch, `scale` apart, standardised; and the energy that they had."""
    size = THUMBNAIL
    small = np.empty((size, size), np.float32)
    last = patch.shape[0] - 1.001
    for row in range(size):
        y = min(last, max(0.0, centre_y + (row + 0.5 - size / 2) * scale - 0.5))
        above, below, down = patch[int(y)], patch[int(y) + 1], y - int(y)
        for column in range(size):
            x = min(last, max(0.0, centre_x + (column + 0.5 - size / 2) * scale - 0.5))
            left, right = np.uint32(x), x - int(x)
            near = above[left] + (below[left] - above[left]) * down
            far = above[left + 1] + (below[left + 1] - above[left + 1]) * down
            small[row, column] = near + (far - near) * right
    return small, standardise(small, _NOISE * small.size)


@kernel
def standardise(template: Floats, least_energy: float) -> float:
    """Give it mean 0 and length at most 1, and return the squared length that was divided out."""
    values = template.reshape(-1)
    mean = f32(0)
    for index in range(len(values)):
        mean += values[index]
    mean /= f32(len(values))
    for index in range(len(values)):
        values[index] -= mean
    energy = max(likeness(template, template), least_energy)
    gain = f32(1 / math.sqrt(energy))
    for index in range(len(values)):
        values[index] *= gain
    return energy


@kernel
def mix(base: Floats, other: Floats, weight: float, result: Floats) -> Floats:
    """Write base + weight · other, standardised, to `result`, which may be either of them."""
    a, b, mixed = base.reshape(-1), other.reshape(-1), result.reshape(-1)
    for at in range(0, len(mixed), LANES):
        store(mixed, at, load(a, at) + load(b, at) * weight)
    standardise(result, 1e-6)
    return result


@kernel
def likeness(first: Floats, second: Floats) -> float:
    """The normalised cross-correlation of two thumbnails."""
    return float(dot(first, second))


@kernel
def correlate(
    patch: Floats, template: Floats, left: int, top: int, count: int, least_energy: float
) -> Floats:
    """A thumbnail's normalised cross-correlation with count × count windows, the first at (left, top).

    `count` is at least 8, and all the windows lie in the patch. Correlation ignores contrast, so faint
    texture would often match by chance: a window with less than `least_energy` scores less in proportion.
    """
    size, stride = THUMBNAIL, patch.shape[1]
    floor = max(least_energy, _NOISE * size * size)
    level = patch[top + count // 2, left + count // 2]
    scores = np.empty((count, count), np.float32)
    sums = np.empty((count + size, LANES), np.float32)
    squares = np.empty_like(sums)
    for strip in range(0, count, LANES):
        x = min(strip, count - LANES)
        running = running_squares = splat(0)
        for y in range(count + size):
            store(sums, y * LANES, running)
            store(squares, y * LANES, running_squares)
            if y < count + size - 1:
                line = line_squares = splat(0)
                for column in range(size):
                    values = load(patch, (top + y) * stride + left + x + column) - level
                    line, line_squares = line + values, line_squares + values * values
                running, running_squares = running + line, running_squares + line_squares
        # Four rows of windows at once, so that no addition waits for the one before.
        for band in range(0, count, 4):
            y = min(band, count - 4)
            a = b = c = d = splat(0)
            for row in range(size):
                at = (top + y + row) * stride + left + x
                for column in range(size):
                    weight = splat(template[row, column])
                    a += weight * load(patch, at + column)
                    b += weight * load(patch, at + column + stride)
                    c += weight * load(patch, at + column + 2 * stride)
                    d += weight * load(patch, at + column + 3 * stride)
            for below, product in ((y, a), (y + 1, b), (y + 2, c), (y + 3, d)):
                first, last = below * LANES, (below + size) * LANES
                total = load(sums, last) - load(sums, first)
                energy = load(squares, last) - load(squares, first) - total * total / f32(size * size)
                store(scores, below * count + x, product / root(larger(energy, floor)))
    return scores


@kernel
def best_match(
    patch: Floats, template: Floats, centre: tuple[float, float], reach: int, cost: float, least_energy: float
) -> tuple[float, float, float]:
    """The (x, y, correlation) of the best window whose centre is within about `reach` of a point.

    A window loses `cost` for each pixel of its distance, which settles ties between lookalikes.
    """
    centre_x, centre_y = centre
    half, room = THUMBNAIL / 2, len(patch) - THUMBNAIL
    count = min(2 * reach, room)
    left = min(room - count, max(0, int(centre_x - half - reach + 1)))
    top = min(room - count, max(0, int(centre_y - half - reach + 1)))
    scores = correlate(patch, template, left, top, count, least_energy)
    best, x, y = -np.inf, 0, 0
    for row in range(count):
        for column in range(count):
            if scores[row, column] > best:
                away = math.sqrt((left + column + half - centre_x) ** 2 + (top + row + half - centre_y) ** 2)
                if scores[row, column] - cost * away > best:
                    best, x, y = scores[row, column] - cost * away, column, row
    right = vertex(scores[y, x - 1], scores[y, x], scores[y, x + 1]) if 0 < x < count - 1 else 0.0
    down = vertex(scores[y - 1, x], scores[y, x], scores[y + 1, x]) if 0 < y < count - 1 else 0.0
    return left + x + half + right, top + y + half + down, float(scores[y, x])


@kernel
def best_zoom(patch: Floats, template: Floats, centre_x: float, centre_y: float, scale: float) -> int:
    """Whether the template fits best a `TUNING.zoom_step` below `scale` (-1), above it (1), or neither."""
    best, steps = TUNING.zoom_match, 0
    for step in range(-1, 2):
        seen, _ = thumbnail(patch, centre_x, centre_y, scale * math.pow(TUNING.zoom_step, step))
        match = likeness(seen, template)
        if match > best:
            best, steps = match, step
    return steps
