"""From the picture to the network's input, and from its output to a box."""

import math

import numpy as np

from flocktrack.frame import Pixels
from flocktrack.imaging.compiler import Floats, brief, f32, inlined, kernel
from flocktrack.imaging.sampling import sample
from flocktrack.siamese.tuning import Tuning

STRIDE = 16
"""Crop pixels between the network's cells. Cell n // 2 is the crop's centre."""
TEMPLATE_SIDE = 127
_WINDOW_SIDE = 256
_THINNEST = 5


@inlined
def context_side(width: float, height: float) -> float:
    """The side of the square around a box that a template shows."""
    margin = (width + height) / 2
    return math.sqrt((width + margin) * (height + margin))


def crop_scale(width: float, height: float) -> tuple[float, float]:
    """Picture pixels per crop pixel, across and down. A box thinner than any that the network was trained on
    is squeezed along its length."""
    across, down = max(width / height / _THINNEST, 1.0), max(height / width / _THINNEST, 1.0)
    scale = context_side(width / across, height / down) / TEMPLATE_SIDE
    return scale * across, scale * down


@kernel
def crop(pixels: Pixels, centre: tuple[float, float], scale: tuple[float, float], side: int) -> Floats:
    """A (3, side, side) patch at `scale` picture pixels a pixel, padded with the picture's mean colour."""
    patch, width, height = np.empty((3, side, side), np.float32), side * scale[0], side * scale[1]
    left, top = centre[0] - width / 2, centre[1] - height / 2
    sample(pixels, left, top, width, height, patch)
    rows, columns, depth = pixels.shape
    if left >= 0 and top >= 0 and left + width <= columns and top + height <= rows:
        return patch
    first_x, last_x = -left / scale[0] - 1, (columns - left) / scale[0]
    for plane in range(3):
        mean = f32(0)
        for y in range(16):
            for x in range(16):
                mean += f32(
                    pixels[(2 * y + 1) * rows // 32, (2 * x + 1) * columns // 32, min(plane, depth - 1)] / 256
                )
        for y in range(side):
            line, inside = patch[plane, y], -1 < top / scale[1] + y < rows / scale[1]
            for x in range(side):
                line[x] = line[x] if inside and first_x < x < last_x else mean
    return patch


@inlined
def _change(ratio: float) -> float:
    return max(ratio, 1 / ratio)


@inlined
def _overlap(a: Floats, b: Floats) -> float:
    """Of two boxes given by centre and size."""
    across = min(a[0] + a[2] / 2, b[0] + b[2] / 2) - max(a[0] - a[2] / 2, b[0] - b[2] / 2)
    down = min(a[1] + a[3] / 2, b[1] + b[3] / 2) - max(a[1] - a[3] / 2, b[1] - b[3] / 2)
    shared = max(across, 0.0) * max(down, 0.0)
    return float(shared / (a[2] * a[3] + b[2] * b[3] - shared))


@brief
def _cells(logits: Floats, distances: Floats, width: float, height: float, tuning: Tuning) -> Floats:
    """A row for each cell: its box, logit and penalty as in `peaks`, its score, and its rank."""
    count = logits.shape[1]
    cells = np.zeros((count * count, 8), np.float32)
    for row in range(count):
        for column in range(count):
            left, top, right, bottom = distances[:, row, column]
            x, y = (column - count // 2) * STRIDE, (row - count // 2) * STRIDE
            logit = float(logits[1, row, column] - logits[0, row, column])
            across, down, score = float(left + right), float(top + bottom), 1 / (1 + np.exp(-logit))
            resized = _change(context_side(across, down) / context_side(width, height))
            penalty = np.exp(-tuning.penalty * (resized * _change(across / down * height / width) - 1))
            hann = (np.cos(np.pi * x / _WINDOW_SIDE) * np.cos(np.pi * y / _WINDOW_SIDE)) ** 2
            rank = (1 - tuning.window) * penalty * score + tuning.window * hann
            cell = cells[row * count + column]
            if across > 0 and down > 0 and across + down < 4 * _WINDOW_SIDE and rank > 0:
                cell[0], cell[1], cell[2], cell[3] = (
                    x + (right - left) / 2,
                    y + (bottom - top) / 2,
                    across,
                    down,
                )
                cell[4], cell[5], cell[6], cell[7] = logit, penalty, score, rank
            else:
                cell[2], cell[3] = width, height
    return cells


@brief
def peaks(logits: Floats, distances: Floats, width: float, height: float, tuning: Tuning) -> Floats:
    """A row for the likeliest box, and for each good one apart from it, for a target of this size in crop
    pixels: its centre's offset and its size in them, its logit, its penalty for changing size, and the best
    score away from it. A box is the mean of the cells that agree on it."""
    cells, count = _cells(logits, distances, width, height, tuning), logits.shape[1]
    found = np.zeros((tuning.peaks, 7), np.float32)
    for number, peak in enumerate(found):
        best = cells[cells[:, 7].argmax()]
        if number and not best[7]:
            return found[:number]
        weights = 0.0
        for cell in cells:
            overlap = _overlap(cell, best)
            if overlap > tuning.voters_overlap:
                weight = (cell[5] * cell[6]) ** 2 + 1e-9
                weights += weight
                for index in range(4):
                    peak[index] += weight * cell[index]
            if overlap > tuning.peaks_overlap or cell[6] < tuning.least_score:
                cell[7] = 0
        for index in range(4):
            peak[index] = peak[index] / weights if weights else best[index]
        peak[4], peak[5] = best[4], best[5]
        for index, cell in enumerate(cells):
            x, y = (index % count - count // 2) * STRIDE, (index // count - count // 2) * STRIDE
            if abs(x - peak[0]) > 0.6 * peak[2] or abs(y - peak[1]) > 0.6 * peak[3]:
                peak[6] = max(peak[6], cell[6])
    return found


@brief
def signature(features: Floats, right: float, down: float) -> Floats:
    """The features of 3×3 cells around a point this far from the crop's centre, at unit length.

    The head scores any thing of the target's kind highly. Comparing signatures tells whether it is the
    same one.
    """
    _, channels, cells, _ = features.shape
    out, energy = np.empty((3, 3, channels), np.float32), f32(1e-9)
    for row in range(3):
        y = min(max(cells // 2 + down / STRIDE + row - 1, 0.0), cells - 1.001)
        for column in range(3):
            x = min(max(cells // 2 + right / STRIDE + column - 1, 0.0), cells - 1.001)
            top, left = int(y), int(x)
            for channel in range(channels):
                plane = features[0, channel]
                upper = plane[top, left] + (x - left) * (plane[top, left + 1] - plane[top, left])
                lower = plane[top + 1, left] + (x - left) * (plane[top + 1, left + 1] - plane[top + 1, left])
                out[row, column, channel] = upper + (y - top) * (lower - upper)
                energy += out[row, column, channel] ** 2
    flat = out.ravel()
    for index in range(len(flat)):
        flat[index] /= np.sqrt(energy)
    return flat
