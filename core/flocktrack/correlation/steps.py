"""The filter's three steps, each one kernel: look at a window, read the target's box from it, and learn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack.correlation import colour, outline, position, size
from flocktrack.correlation.features import CELL, cell_means, describe
from flocktrack.correlation.spectra import CHANNELS, GRID, SUPPORT, correlate, spectrum_of
from flocktrack.correlation.tuning import TUNING
from flocktrack.frame import Pixels
from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.sampling import sample

Rectangle = tuple[float, float, float, float]
Window = tuple[Rectangle, Floats, colour.Bins, Floats, Floats]
"""Its area, spectrum and colour bins; and per cell, the chance that its colours are the target's, and the
filter's score."""


class Memory(NamedTuple):
    filter: Floats
    first_filter: Floats
    histograms: Floats
    size_model: Floats
    size_power: Floats
    first_rim: Floats
    first_aspect: Floats
    """The logarithm of width over height."""
    lean: Floats
    """The outline's usual pull on each edge. One that moving the edge never satisfies is a bias."""


def empty_memory() -> Memory:
    shapes = [(SUPPORT, SUPPORT, CHANNELS)] * 2 + [
        (2, colour.COLOURS),
        (2, 2, size.FREQUENCIES, size.LENGTH),
        (2, size.FREQUENCIES),
        outline.RIM_SHAPE,
        (1,),
        (4,),
    ]
    return Memory(*(np.zeros(shape, np.float32) for shape in shapes))


@inlined
def _cells(memory: Memory) -> tuple[float, float]:
    """The target's width and height in cells. The window stretches with the box, so they never change."""
    stretch = np.exp(min(max(memory.first_aspect[0] * TUNING.aspect_power, -0.9), 0.9) / 2)
    return TUNING.target_cells * stretch, TUNING.target_cells / stretch


@inlined
def _around(x: float, y: float, width: float, height: float) -> Rectangle:
    return x - width / 2, y - height / 2, width, height


@inlined
def place_in(area: Rectangle, box: Rectangle) -> Rectangle:
    """A box's centre and size, as shares of the area's."""
    (left, top, across, down), (x, y, width, height) = area, box
    return (x + width / 2 - left) / across, (y + height / 2 - top) / down, width / across, height / down


@kernel
def look(pixels: Pixels, box: Rectangle, memory: Memory) -> Window:
    (x, y, width, height), (across, down) = box, _cells(memory)
    area = _around(x + width / 2, y + height / 2, width * GRID / across, height * GRID / down)
    patch = np.empty((3, GRID * CELL, GRID * CELL), np.float32)
    sample(pixels, area[0], area[1], area[2], area[3], patch)
    bins = colour.colour_bins(patch, 2)
    likelihood = cell_means(colour.likelihood_of(memory.histograms, bins), CELL // 2)
    spectrum = spectrum_of(describe(patch, likelihood))
    return area, spectrum, bins, likelihood, correlate(spectrum, memory.filter)


@kernel
def _fitted(pixels: Pixels, box: Rectangle, memory: Memory) -> tuple[Rectangle, Floats]:
    """The box with its size, and slightly its place, fitted to the target; and the outline's pulls."""
    x, y, width, height = box
    close_up = size.close_up(pixels, box)
    scale, aspect = size.size_change(memory.size_model, memory.size_power, size.size_spectra(close_up))
    aspect *= TUNING.aspect_gain
    widening = np.log(width / height) - memory.first_aspect[0]
    pulls = outline.edge_moves(outline.rim_of(close_up, memory.histograms), memory.first_rim, widening)
    for edge in range(4):
        pulls[edge] = min(max(pulls[edge] - memory.lean[edge], -0.1), 0.1)
    left, right, top, bottom = pulls[0], pulls[1], pulls[2], pulls[3]
    fitted = _around(
        x + (1 + right - left) / 2 * width,
        y + (1 + bottom - top) / 2 * height,
        width * np.exp(scale + aspect + left + right),
        height * np.exp(scale - aspect + top + bottom),
    )
    return fitted, pulls


@kernel
def read(
    pixels: Pixels, window: Window, expected: Rectangle, skipped: int, memory: Memory
) -> tuple[NDArray[np.float64], Floats]:
    """A row of a box and the member's cues for the target and for the best place elsewhere; and the outline's
    pulls."""
    (left, top, width, height), spectrum, _, likelihood, scores = window
    across, down = _cells(memory)
    colours = colour.box_means(likelihood, across, down)
    spread = TUNING.prior_sigma * TUNING.target_cells * np.sqrt(1 + skipped)
    peaks, first_scores = (
        position.find_peaks(scores, colours, spread),
        correlate(spectrum, memory.first_filter),
    )
    rows = np.empty((2, 8))
    for index, out in enumerate(rows):
        column, row, peak = np.float64(peaks[index, 0]), np.float64(peaks[index, 1]), peaks[index, 2]
        x, y = left + (column + 0.5) / GRID * width, top + (row + 0.5) / GRID * height
        out[0], out[1], out[2], out[3] = _around(x, y, expected[2], expected[3])
        out[4], out[5] = peak, peak - peaks[1 - index, 2]
        out[6], out[7] = (
            position.score_at(first_scores, column, row),
            colours[int(row + 0.5), int(column + 0.5)],
        )
    best = rows[0]
    box, pulls = _fitted(pixels, (best[0], best[1], best[2], best[3]), memory)
    best[0], best[1], best[2], best[3] = box
    return rows, pulls


@kernel
def learn(pixels: Pixels, window: Window, box: Rectangle, pulls: Floats, first: bool, memory: Memory) -> None:
    area, spectrum, bins, _, scores = window
    place = place_in(area, box)
    peak = place[0] * GRID - 0.5, place[1] * GRID - 0.5
    inertia, steps = (0.0, TUNING.first_steps) if first else (TUNING.inertia, 1)
    position.train(memory.filter, spectrum, scores, peak, _cells(memory), inertia, steps)
    colour.learn_colours(memory.histograms, bins, place, TUNING.colour_rate)
    spectra = size.size_spectra(size.close_up(pixels, box))
    size.learn_size(memory.size_model, memory.size_power, spectra, 1.0 if first else TUNING.size_rate)
    for edge in range(4):
        memory.lean[edge] += f32(TUNING.lean_rate) * pulls[edge]
