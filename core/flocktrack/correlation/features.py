"""A colour patch as cells of 24 channels: 8 of edge orientation, 8 of edge polarity and 8 of colour."""

import numpy as np

from flocktrack.correlation.spectra import CHANNELS
from flocktrack.correlation.tuning import TUNING
from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.lanes import (
    LANES,
    Lanes,
    larger,
    load,
    root,
    smaller,
    splat,
    store,
    total,
    where_larger,
)

CELL = 4
"""Patch pixels along a cell's side."""

_ANGLES = np.arange(LANES) * np.pi / LANES
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_BIN_EDGE = np.float32(np.cos(np.pi / 6))


@kernel
def row_gradients(patch: Floats, y: int, gradients: Floats) -> None:
    """Fill (3, columns) with the row's horizontal and vertical gradients, each pixel's from the colour plane
    where it is strongest, and the threshold that a direction must pass to get a vote."""
    _, rows, columns = patch.shape
    for x in range(0, columns, LANES):
        across = down = best = splat(0.0)
        for plane in range(3):
            at = (plane * rows + min(max(y, 1), rows - 2)) * columns + x
            dx = load(patch, at + 1) - load(patch, at - 1)
            dy = load(patch, at + columns) - load(patch, at - columns)
            energy = dx * dx + dy * dy
            across, down = where_larger(energy, best, dx, across), where_larger(energy, best, dy, down)
            best = larger(energy, best)
        store(gradients, x, across)
        store(gradients, columns + x, down)
        store(gradients, 2 * columns + x, root(best) * -_BIN_EDGE)
    # The first and last pixels' neighbours came from other rows.
    for part in range(3):
        gradients[part, 0] = gradients[part, columns - 1] = 0


@inlined
def orientation_votes(gradients: Floats, x: int) -> tuple[Lanes, Lanes]:
    """A pixel's soft votes for eight directions, and for their opposites."""
    along = gradients[0, x] * load(_DIRECTIONS, 0) + gradients[1, x] * load(_DIRECTIONS, LANES)
    edge = splat(gradients[2, x])
    return larger(edge + along, 0.0), larger(edge - along, 0.0)


@inlined
def _share_along(line: Floats, at: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    """Share the votes of a cell's four pixels among it and its two neighbours; `at` is the left one."""
    before, after = 0.375 * a + 0.125 * b, 0.125 * c + 0.375 * d
    store(line, at, load(line, at) + before)
    store(line, at + 2 * LANES, load(line, at + 2 * LANES) + (a + b + c + d - before - after))
    store(line, at + 4 * LANES, after)


@kernel
def _orientation_histograms(patch: Floats) -> Floats:
    """(side + 2, side + 2, 16) votes, each pixel's shared among the four nearest cells."""
    side = patch.shape[1] // CELL
    histograms = np.zeros((side + 2, side + 2, 2 * LANES), np.float32)
    gradients = np.empty((3, side * CELL), np.float32)
    line = np.empty((side + 2, 2 * LANES), np.float32)
    for y in range(side * CELL):
        row_gradients(patch, y, gradients)
        for at in range(0, 4 * LANES, LANES):
            store(line, at, splat(0.0))
        for cell in range(side):
            x = cell * CELL
            votes = (
                orientation_votes(gradients, x),
                orientation_votes(gradients, x + 1),
                orientation_votes(gradients, x + 2),
                orientation_votes(gradients, x + 3),
            )
            _share_along(line, 2 * cell * LANES, votes[0][0], votes[1][0], votes[2][0], votes[3][0])
            _share_along(line, (2 * cell + 1) * LANES, votes[0][1], votes[1][1], votes[2][1], votes[3][1])
        position = (y + 0.5) / CELL + 0.5
        upper, lower = histograms[int(position)], histograms[int(position) + 1]
        share = f32(position - int(position))
        for at in range(0, line.size, LANES):
            store(upper, at, load(upper, at) + (f32(1) - share) * load(line, at))
            store(lower, at, load(lower, at) + share * load(line, at))
    return histograms


@kernel
def cell_means(plane: Floats, cell: int) -> Floats:
    side = len(plane) // cell
    means, line = np.empty((side, side), np.float32), np.empty(len(plane), np.float32)
    for row in range(side):
        line[:] = 0
        for y in range(row * cell, (row + 1) * cell):
            pixels = plane[y]
            for x in range(len(line)):
                line[x] += pixels[x]
        for column in range(side):
            value = f32(0)
            for x in range(cell):
                value += line[np.uintp(column * cell + x)]
            means[row, column] = value / f32(cell * cell)
    return means


@kernel
def _colour_channels(patch: Floats, likelihood: Floats, cells: Floats) -> None:
    blues, greens, reds = cell_means(patch[0], CELL), cell_means(patch[1], CELL), cell_means(patch[2], CELL)
    first = second = 0.0
    for value in greens.ravel():
        first, second = first + float(value) / greens.size, second + float(value) ** 2 / greens.size
    level, spread = f32(first), f32(np.sqrt(abs(second - first * first)) + 10)
    for row in range(len(cells)):
        for column in range(len(cells)):
            blue, green, red = blues[row, column], greens[row, column], reds[row, column]
            grey = (blue + green + red) / f32(3)
            scale = f32(1) / (grey + f32(30))
            redness, yellowness = (red - green) * scale, ((red + green) / f32(2) - blue) * scale
            gain = f32(TUNING.chroma_gain) / (f32(1) + f32(3) * (abs(redness) + abs(yellowness)))
            redness, yellowness = redness * gain, yellowness * gain
            brightness = (green - level) / spread
            brightness *= f32(TUNING.brightness_gain) / (f32(1) + abs(brightness))
            out = cells[row, column, 2 * LANES :]
            out[0], out[1] = max(brightness, f32(0)), max(-brightness, f32(0))
            out[2], out[3] = max(redness, f32(0)), max(-redness, f32(0))
            out[4], out[5] = max(yellowness, f32(0)), max(-yellowness, f32(0))
            out[6], out[7] = f32(TUNING.likelihood_gain) * likelihood[row, column], f32(0)


@kernel
def describe(patch: Floats, likelihood: Floats) -> Floats:
    """The (side, side, CHANNELS) features of a (3, 4·side, 4·side) patch, zero-mean and faded at the rim."""
    side = patch.shape[1] // CELL
    histograms = _orientation_histograms(patch)
    energy = np.empty((side + 2, side + 2), np.float32)
    for row in range(side + 2):
        for column in range(side + 2):
            at = (row * (side + 2) + column) * 2 * LANES
            both = load(histograms, at) + load(histograms, at + LANES)
            energy[row, column] = total(both * both)

    cells = np.empty((side, side, CHANNELS), np.float32)
    _colour_channels(patch, likelihood, cells)
    gains, ceiling = np.empty(side, np.float32), TUNING.vote_ceiling
    mean_edges = mean_colours = splat(0.0)
    for row in range(side):
        a, b, c = energy[row], energy[row + 1], energy[row + 2]
        for x in range(side):
            around = (a[x] + a[x + 2] + c[x] + c[x + 2]) + f32(2) * (a[x + 1] + b[x] + b[x + 2] + c[x + 1])
            gains[x] = f32(1) / np.sqrt((around + f32(4) * b[x + 1]) / f32(4) + f32(TUNING.contrast_floor**2))
        for column in range(side):
            at = ((row + 1) * (side + 2) + column + 1) * 2 * LANES
            rising, falling = (
                gains[column] * load(histograms, at),
                gains[column] * load(histograms, at + LANES),
            )
            at = (row * side + column) * CHANNELS
            edges = smaller(rising + falling, ceiling)
            store(cells, at, edges)
            store(
                cells,
                at + LANES,
                (smaller(rising, ceiling) - smaller(falling, ceiling)) * TUNING.polarity_gain,
            )
            mean_edges += edges
            mean_colours += load(cells, at + 2 * LANES)

    taper = np.empty(side, np.float32)
    for cell in range(side):
        inward = min(cell + 0.5, side - 0.5 - cell) / (side / 2 * TUNING.taper)
        taper[cell] = np.sin(min(inward, 1.0) * np.pi / 2) ** 2
    means = (mean_edges / (side * side), splat(0.0), mean_colours / (side * side))
    for row in range(side):
        for column in range(side):
            at = (row * side + column) * CHANNELS
            for mean in means:
                store(cells, at, (load(cells, at) - mean) * (taper[row] * taper[column]))
                at += LANES
    return cells
