"""The position filter: learning it, and reading the target's place from its scores."""

import numpy as np

from flocktrack.correlation.spectra import CHANNELS, GRID, SUPPORT, back_project, correlate, power_of
from flocktrack.correlation.tuning import TUNING
from flocktrack.imaging.compiler import Floats, f32, inlined, kernel
from flocktrack.imaging.peaks import vertex
from flocktrack.imaging.vectors import dot

MIDDLE = (GRID - 1) / 2
Pair = tuple[float, float]


@kernel
def _bell(centre: float, sigma: float) -> Floats:
    bell = np.empty(GRID, np.float32)
    for cell in range(GRID):
        bell[cell] = np.exp(max(-0.5 * ((cell - centre) / sigma) ** 2, -20.0))
    return bell


@inlined
def _add(values: Floats, gain: float, change: Floats) -> None:
    left, right = values.ravel(), change.ravel()
    for i in range(len(left)):
        left[i] += f32(gain) * right[i]


@kernel
def _confine(weights: Floats, cells: Pair) -> None:
    """Spatial regularisation: a filter is zero beyond the target's cells."""
    for row in range(SUPPORT):
        down = min(max(TUNING.support * cells[1] / 2 + 0.5 - abs(row - (SUPPORT - 1) / 2), 0.0), 1.0)
        for column in range(SUPPORT):
            across = min(max(TUNING.support * cells[0] / 2 + 0.5 - abs(column - (SUPPORT - 1) / 2), 0.0), 1.0)
            for channel in range(CHANNELS):
                weights[row, column, channel] *= f32(down * across)


@kernel
def train(
    weights: Floats, window: Floats, scores: Floats, peak: Pair, cells: Pair, inertia: float, steps: int
) -> None:
    """Move the filter, whose `scores` on the window are given, towards scoring a narrow bell at `peak`.

    The objective is STRCF's: the squared error, plus `inertia` times the squared change of the filter.
    Each step goes along the gradient, whitened by the window's spectrum, to the objective's minimum on
    that line.
    """
    power = power_of(window)
    typical = power.mean() + 1e-3
    for row in range(GRID):
        for column in range(GRID // 2):
            power[row, column] = 1 / (power[row, column] + TUNING.whitening_floor * typical)
    sigma = TUNING.label_sigma * TUNING.target_cells
    across, down = _bell(peak[0], sigma), _bell(peak[1], sigma)
    errors = np.empty((GRID, GRID), np.float32)
    scores = scores.copy()
    for _ in range(steps):
        for row in range(GRID):
            for column in range(GRID):
                label, score = down[row] * across[column], scores[row, column]
                # Background may score as far below zero as it likes.
                errors[row, column] = label - (max(score, f32(0)) if label < 0.05 else score)
        direction = back_project(window, errors, power)
        _confine(direction, cells)
        effect = correlate(window, direction)
        cost = dot(effect, effect) + inertia * typical * dot(direction, direction)
        length = f32(dot(errors, effect) / (cost + 1e-20))
        _add(weights, length, direction)
        _add(scores, length, effect)


@kernel
def score_at(scores: Floats, x: float, y: float) -> float:
    """The band-limited score between cells."""
    taps = np.empty((2, GRID), np.float32)
    for axis, place in enumerate((x, y)):
        for cell in range(GRID):
            angle = np.pi * (cell - place) / GRID + 1e-9
            taps[axis, cell] = np.sin((GRID - 1) * angle) / (GRID * np.sin(angle))
    value = f32(0)
    for row in range(GRID):
        for column in range(GRID):
            value += taps[1, row] * taps[0, column] * scores[row, column]
    return float(value)


@kernel
def find_peaks(scores: Floats, colours: Floats, spread: float) -> Floats:
    """(column, row, score) of the likeliest place, given a prior `spread` in cells, and of the best score
    elsewhere."""
    prior, mixed = _bell(MIDDLE, spread), scores.copy()
    _add(mixed, TUNING.colour_share, colours)
    best, row, column = -1e9, GRID // 2, GRID // 2
    for y in range(2, GRID - 2):
        for x in range(2, GRID - 2):
            value = mixed[y, x] * prior[y] * prior[x]
            if value > best:
                best, row, column = value, y, x
    rival, rival_row, rival_column = 0.0, 2, 2
    for y in range(2, GRID - 2):
        for x in range(2, GRID - 2):
            if max(abs(y - row), abs(x - column)) > TUNING.target_cells / 3 and scores[y, x] > rival:
                rival, rival_row, rival_column = scores[y, x], y, x
    peaks = np.empty((2, 3), np.float32)
    for index, (y, x) in enumerate(((row, column), (rival_row, rival_column))):
        peaks[index, 0] = x + vertex(mixed[y, x - 1], mixed[y, x], mixed[y, x + 1])
        peaks[index, 1] = y + vertex(mixed[y - 1, x], mixed[y, x], mixed[y + 1, x])
    peaks[0, 2], peaks[1, 2] = score_at(scores, float(peaks[0, 0]), float(peaks[0, 1])), rival
    return peaks
