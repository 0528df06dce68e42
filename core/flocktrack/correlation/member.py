"""The correlation filter as a `Member`."""

import math
from typing import NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.correlation import colour, outline, position, size
from flocktrack.correlation.features import CELL, cell_means, describe
from flocktrack.correlation.spectra import CHANNELS, GRID, SUPPORT, correlate, spectrum_of
from flocktrack.correlation.tuning import Tuning
from flocktrack.frame import Frame, Pixels
from flocktrack.imaging.compiler import Floats, kernel
from flocktrack.imaging.sampling import sample
from flocktrack.member import Arrays, Options, Sighting, logistic

CALIBRATION = (-3.7, 3.0, 6.0, 5.0, 1.9)
"""Log-odds of a good box from the cues: the peak, its lead over the best one elsewhere, the first filter's
score there, and the colours' likelihood."""
_LEAN_RATE = 0.035
"""How quickly a lasting pull of the outline comes to be ignored. At 0 a box can grow without end."""
_REUSE_WITHIN = 0.1
"""A window that was searched is also learned from, if the box is this near its centre and its size."""


@kernel
def _look(
    pixels: Pixels, area: tuple[float, float, float, float], histograms: Floats, tuning: Tuning
) -> tuple[Floats, colour.Bins, Floats]:
    patch = np.empty((3, GRID * CELL, GRID * CELL), np.float32)
    sample(pixels, area[0], area[1], area[2], area[3], patch)
    bins = colour.colour_bins(patch, 2)
    likelihood = cell_means(colour.likelihood_of(histograms, bins), CELL // 2)
    return spectrum_of(describe(patch, likelihood, tuning)), bins, likelihood


class _Window(NamedTuple):
    around: Box
    area: Box
    spectrum: Floats
    bins: colour.Bins
    likelihood: Floats
    """Per cell, the chance that its colours are the target's."""
    scores: Floats

    def place_of(self, box: Box) -> tuple[float, float, float, float]:
        """A box's centre and size, as shares of the window's."""
        (x, y), area = box.centre, self.area
        return (
            (x - area.x) / area.width,
            (y - area.y) / area.height,
            box.width / area.width,
            box.height / area.height,
        )

    def suits(self, box: Box) -> bool:
        x, y, _, _ = self.place_of(box)
        resized = abs(box.width / self.around.width - 1) + abs(box.height / self.around.height - 1)
        return max(abs(x - 0.5), abs(y - 0.5), resized) < _REUSE_WITHIN


class CorrelationFilter:
    def __init__(self, options: Options, tuning: Tuning = Tuning()) -> None:  # noqa: B008
        self._tuning = tuning
        self._filter = np.zeros((SUPPORT, SUPPORT, CHANNELS), np.float32)
        self._first_filter = np.zeros_like(self._filter)
        self._histograms = np.zeros((2, colour.COLOURS), np.float32)
        self._size_model = np.zeros((2, 2, size.FREQUENCIES, size.LENGTH), np.float32)
        self._size_power = np.zeros((2, size.FREQUENCIES), np.float32)
        self._first_rim = np.zeros(outline.RIM_SHAPE, np.float32)
        self._first_aspect = np.zeros(1)
        self._lean = np.zeros(4, np.float32)
        """The outline's usual pull on each edge. One that moving the edge never satisfies is a bias."""

    def arrays(self) -> Arrays:
        return {
            "filter": self._filter,
            "first_filter": self._first_filter,
            "histograms": self._histograms,
            "size_model": self._size_model,
            "size_power": self._size_power,
            "first_rim": self._first_rim,
            "first_aspect": self._first_aspect,
            "lean": self._lean,
        }

    def start(self, frame: Frame, box: Box) -> None:
        tuning = self._tuning
        self._first_aspect[0] = math.log(box.width / box.height)
        # The colours come first, because their likelihood is one of the filter's channels.
        window = self._window(frame, box)
        colour.learn_colours(self._histograms, window.bins, window.place_of(box), 1.0, tuning)
        self._train(self._window(frame, box), box, 0.0, tuning.first_steps)
        self._first_filter[:] = self._filter
        close_up = size.close_up(frame.pixels, box.plain)
        size.learn_size(self._size_model, self._size_power, size.size_spectra(close_up, tuning), 1.0)
        self._first_rim[:] = outline.rim_of(close_up, self._histograms)

    def locate(self, frame: Frame, expected: Box, skipped: int) -> Sighting:
        tuning, window = self._tuning, self._window(frame, expected)
        self._searched(frame).append(window)
        colours = colour.box_means(window.likelihood, *self._cells())
        spread = tuning.prior_sigma * tuning.target_cells * math.sqrt(1 + skipped)
        column, row, peak, rival = position.find_peak(window.scores, colours, spread, tuning)
        left, top, width, height = window.area
        x, y = left + (column + 0.5) / GRID * width, top + (row + 0.5) / GRID * height
        first = position.score_at(correlate(window.spectrum, self._first_filter), column, row)
        cues = peak, peak - rival, first, float(colours[round(row), round(column)])
        box = self._fitted(frame, Box.around(x, y, expected.width, expected.height))
        return Sighting(box, logistic(CALIBRATION, cues), cues)

    def learn(self, frame: Frame, box: Box) -> None:
        tuning = self._tuning
        searched = self._searched(frame)
        window = next((window for window in searched if window.suits(box)), None) or self._window(frame, box)
        # The frame would keep every object's windows, and push each other's out of the CPU's cache.
        searched.clear()
        self._train(window, box, tuning.inertia, 1)
        colour.learn_colours(self._histograms, window.bins, window.place_of(box), tuning.colour_rate, tuning)
        spectra = size.size_spectra(size.close_up(frame.pixels, box.plain), tuning)
        size.learn_size(self._size_model, self._size_power, spectra, tuning.size_rate)
        for moves in self._pulls(frame)[:1]:
            self._lean += np.float32(_LEAN_RATE) * moves

    def _searched(self, frame: Frame) -> list[_Window]:
        return frame.shared(self, list)

    def _pulls(self, frame: Frame) -> list[Floats]:
        return frame.shared((self, "pulls"), list)

    def _cells(self) -> tuple[float, float]:
        """The target's width and height in cells. The window stretches with the box, so they never change."""
        aspect = float(self._first_aspect[0]) * self._tuning.aspect_power
        stretch = math.exp(min(max(aspect, -0.9), 0.9) / 2)
        return self._tuning.target_cells * stretch, self._tuning.target_cells / stretch

    def _window(self, frame: Frame, box: Box) -> _Window:
        across, down = self._cells()
        area = Box.around(*box.centre, box.width * GRID / across, box.height * GRID / down)
        spectrum, bins, likelihood = _look(frame.pixels, area.plain, self._histograms, self._tuning)
        return _Window(box, area, spectrum, bins, likelihood, correlate(spectrum, self._filter))

    def _train(self, window: _Window, box: Box, inertia: float, steps: int) -> None:
        x, y, _, _ = window.place_of(box)
        peak = x * GRID - 0.5, y * GRID - 0.5
        position.train(
            self._filter, window.spectrum, window.scores, peak, self._cells(), inertia, steps, self._tuning
        )

    def _fitted(self, frame: Frame, box: Box) -> Box:
        """The box with its size, and slightly its place, fitted to the target."""
        tuning, close_up = self._tuning, size.close_up(frame.pixels, box.plain)
        scale, aspect = size.size_change(
            self._size_model, self._size_power, size.size_spectra(close_up, tuning), tuning
        )
        aspect *= tuning.aspect_gain
        widening = math.log(box.width / box.height) - float(self._first_aspect[0])
        rim = outline.rim_of(close_up, self._histograms)
        moves = (outline.edge_moves(rim, self._first_rim, widening, tuning) - self._lean).clip(-0.1, 0.1)
        self._pulls(frame).append(moves)
        left, right, top, bottom = moves.tolist()
        x, y = box.centre
        return Box.around(
            x + (right - left) / 2 * box.width,
            y + (bottom - top) / 2 * box.height,
            box.width * math.exp(scale + aspect + left + right),
            box.height * math.exp(scale - aspect + top + bottom),
        )
