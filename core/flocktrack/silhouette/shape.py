"""From colours to a mask, and from the mask to a box."""

import numpy as np
from numpy.typing import NDArray

from flocktrack.frame import Pixels
from flocktrack.imaging.colours import blend, colour_bin
from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.sampling import sample

Rectangle = tuple[float, float, float, float]
Bins = NDArray[np.uint16]

SIDE = 48
_BITS = 4
COLOURS = 8**_BITS
_LEAST_SHARE = 4e-4
"""Of a region's pixels. A rarer colour says little."""
_LEVEL = 0.4
"""A pixel is the target's from this level of `_own_colours` up."""


@inlined
def surroundings(box: Rectangle) -> Rectangle:
    """The area that is looked at. A thin box gets more room across, where it grows as the target turns."""
    x, y, width, height = box
    side = np.sqrt(width * height)
    across, down = 0.2 * width + 0.35 * side, 0.2 * height + 0.35 * side
    return x - across, y - down, width + 2 * across, height + 2 * down


@inlined
def _in_patch(box: Rectangle, area: Rectangle) -> Rectangle:
    """Left, top, right and bottom, in the patch's pixels."""
    left, top = (box[0] - area[0]) / area[2] * SIDE, (box[1] - area[1]) / area[3] * SIDE
    return left, top, left + box[2] / area[2] * SIDE, top + box[3] / area[3] * SIDE


@kernel
def colours_in(pixels: Pixels, area: Rectangle) -> Bins:
    patch = np.empty((3, SIDE, SIDE), np.float32)
    sample(pixels, area[0], area[1], area[2], area[3], patch)
    bins = np.empty((SIDE, SIDE), np.uint16)
    for y in range(SIDE):
        for x in range(SIDE):
            bins[y, x] = colour_bin(patch[0, y, x], patch[1, y, x], patch[2, y, x], _BITS)
    return bins


@kernel
def learn_colours(
    bins: Bins, area: Rectangle, box: Rectangle, histograms: Floats, rates: tuple[float, float]
) -> None:
    """The box's colours, and those that are clear of it."""
    left, top, right, bottom = _in_patch(box, area)
    counts = np.zeros((2, COLOURS), np.float32)
    inside = outside = 1e-6
    for y in range(SIDE):
        for x in range(SIDE):
            beyond = max(left - x - 0.5, x + 0.5 - right, top - y - 0.5, y + 0.5 - bottom)
            if beyond < 0:
                counts[0, bins[y, x]] += 1
                inside += 1
            elif beyond > 3:
                counts[1, bins[y, x]] += 1
                outside += 1
    counts[0] *= f32(1 / inside)
    counts[1] *= f32(1 / outside)
    blend(histograms[0], counts[0], rates[0])
    blend(histograms[1], counts[1], rates[1])


@kernel
def _own_colours(bins: Bins, histograms: Floats) -> Floats:
    """Per pixel, from 0 to 1, smoothed: how much commoner its colour is in the box than around it."""
    own = np.empty((SIDE, SIDE), np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            inside, outside = abs(histograms[0, bins[y, x]]), abs(histograms[1, bins[y, x]])
            excess = (inside - outside) / (inside + outside + f32(_LEAST_SHARE))
            own[y, x] = excess if excess > 0 else f32(0)
    smooth = np.zeros((SIDE, SIDE), np.float32)
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            around = own[y - 1, x] + own[y + 1, x] + own[y, x - 1] + own[y, x + 1]
            smooth[y, x] = f32(0.4) * own[y, x] + f32(0.15) * around
    return smooth


@kernel
def _connected(own: Floats, core: Rectangle) -> NDArray[np.bool_]:
    """The target's pixels that are joined to one in the `core`. The patch's rim is never among them."""
    mask, waiting, count = np.zeros((SIDE, SIDE), np.bool_), np.empty((SIDE * SIDE, 2), np.int32), 0
    for y in range(SIDE):
        for x in range(SIDE):
            if own[y, x] > _LEVEL and core[0] < x + 0.5 < core[2] and core[1] < y + 0.5 < core[3]:
                mask[y, x], waiting[count, 0], waiting[count, 1] = True, y, x
                count += 1
    while count:
        count -= 1
        row, column = waiting[count, 0], waiting[count, 1]
        for y in range(row - 1, row + 2):
            for x in range(column - 1, column + 2):
                if own[y, x] > _LEVEL and not mask[y, x]:
                    mask[y, x], waiting[count, 0], waiting[count, 1] = True, y, x
                    count += 1
    return mask


@inlined
def _edge(profile: Floats, least: float) -> float:
    """Where the sum of the profile reaches `least`."""
    summed = 0.0
    for place in range(SIDE):
        if summed + profile[place] > least:
            return float(place + (least - summed) / profile[place])
        summed += profile[place]
    return 0.0


@kernel
def outline(
    bins: Bins, area: Rectangle, box: Rectangle, histograms: Floats
) -> tuple[Rectangle, float, float]:
    """The box around the silhouette that lies in `box`, its area in pixels, and the share of the target's
    colours in view that are not part of it."""
    own = _own_colours(bins, histograms)
    left, top, right, bottom = _in_patch(box, area)
    across, down = (right - left) / 6, (bottom - top) / 6
    mask = _connected(own, (left + across, top + down, right - across, bottom - down))
    columns, rows, mass, stray = np.zeros(SIDE, np.float32), np.zeros(SIDE, np.float32), 0.0, 0.0
    for y in range(SIDE):
        for x in range(SIDE):
            if mask[y, x]:
                columns[x] += own[y, x]
                rows[y] += own[y, x]
                mass += own[y, x]
            else:
                stray += own[y, x]
    if mass < 3:
        return box, 0.0, 1.0
    least = 0.004 * mass
    step_x, step_y = area[2] / SIDE, area[3] / SIDE
    left, right = _edge(columns, least), _edge(columns, mass - least)
    top, bottom = _edge(rows, least), _edge(rows, mass - least)
    found = area[0] + left * step_x, area[1] + top * step_y, (right - left) * step_x, (bottom - top) * step_y
    return found, mass * step_x * step_y, stray / (stray + mass)
