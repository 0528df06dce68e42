"""What a box shows, in three forms: its pattern, its colours, and its colours from top to bottom."""

from typing import NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.frame import Frame, Pixels
from flocktrack.imaging.colours import colour_bin
from flocktrack.imaging.compiler import Floats, brief, f32, inlined
from flocktrack.imaging.sampling import sample
from flocktrack.imaging.vectors import dot

SIDE = 24
"""A portrait shows the box and a quarter of its size on every side, so the box is its central 16 pixels."""
RIM = 4
PORTRAIT = 3 * SIDE * SIDE
COLOUR_BITS = 3
COLOURS = 8**COLOUR_BITS
BANDS = 4
_LEVELS, _HUES = 8, 5
BAND = _LEVELS * _HUES * _HUES
_HALF_SATURATED = 12.0
"""Grey levels. Clothes are mostly dull, so the bins are narrow near grey."""

_OFFSETS = np.arange(SIDE) - (SIDE - 1) / 2
_FALLOFF = np.exp(-0.5 * (_OFFSETS / 6.5) ** 2)
_WEIGHTS = np.outer(_FALLOFF, _FALLOFF).astype(np.float32)
_CENTRE_LINE = np.exp(-0.5 * (_OFFSETS / 2.9) ** 2).astype(np.float32)


class Descriptor(NamedTuple):
    portrait: Floats
    """A zero-mean patch of at most unit length."""
    colours: Floats
    """(2, COLOURS) histograms of the box and of its rim."""
    bands: Floats
    """The roots of a histogram for each horizontal band, at unit length. This is what tells people apart."""


def describe(frame: Frame, box: Box) -> Descriptor:
    return frame.shared(("descriptor", box), lambda: Descriptor(*_describe(frame.pixels, box.plain)))


@inlined
def _between_bins(share: float, bins: int) -> tuple[int, float]:
    place = f32(share) * f32(bins - 1)
    place = min(place, f32(bins - 1.001)) if place > 0 else f32(0)
    return int(place), place - f32(int(place))


@inlined
def _vote(histogram: Floats, blue: float, green: float, red: float, weight: float) -> None:
    """Share a pixel among the eight nearest bins of lightness and the two opponent colours."""
    redness, yellowness = red - green, (red + green) * f32(0.5) - blue
    level, lighter = _between_bins(np.sqrt((blue + green + red) * f32(1 / 765)), _LEVELS)
    row, redder = _between_bins(f32(0.5) + redness / (f32(2) * (abs(redness) + f32(_HALF_SATURATED))), _HUES)
    column, yellower = _between_bins(
        f32(0.5) + yellowness / (f32(2) * (abs(yellowness) + f32(_HALF_SATURATED))), _HUES
    )
    for up in range(2):
        for across in range(2):
            share = weight * (lighter if up else f32(1) - lighter) * (redder if across else f32(1) - redder)
            at = np.uintp(((level + up) * _HUES + row + across) * _HUES + column)
            histogram[at] += share * (f32(1) - yellower)
            histogram[at + np.uintp(1)] += share * yellower


@brief
def bands_of(patch: Floats) -> Floats:
    """Pixels near the centre line count most, and colours that are also beside the box count less."""
    bands, beside = np.zeros((BANDS, BAND), np.float32), np.zeros((BANDS, BAND), np.float32)
    rows = (SIDE - 2 * RIM) // BANDS
    for y in range(RIM, SIDE - RIM):
        own, other = bands[(y - RIM) // rows], beside[(y - RIM) // rows]
        for x in range(RIM + 2, SIDE - RIM - 2):
            _vote(own, patch[0, y, x], patch[1, y, x], patch[2, y, x], _CENTRE_LINE[x])
        for x in (0, 2, SIDE - 3, SIDE - 1):
            _vote(other, patch[0, y, x], patch[1, y, x], patch[2, y, x], f32(1))
    balance = f32(_CENTRE_LINE.sum() / 4)
    for band in range(BANDS):
        own, other, summed = bands[band], beside[band], f32(1e-9)
        for i in range(BAND):
            own[i] *= own[i] / (own[i] + balance * other[i] + f32(1e-6))
            summed += own[i]
        scale = f32(1) / (summed * f32(BANDS))
        for i in range(BAND):
            own[i] = np.sqrt(own[i] * scale)
    return bands.ravel()


@brief
def _describe(pixels: Pixels, box: tuple[float, float, float, float]) -> tuple[Floats, Floats, Floats]:
    x, y, width, height = box
    patch = np.empty((3, SIDE, SIDE), np.float32)
    sample(pixels, x - width / 4, y - height / 4, 1.5 * width, 1.5 * height, patch)
    bands, colours = bands_of(patch), np.zeros((2, COLOURS), np.float32)
    for row in range(SIDE):
        for column in range(SIDE):
            colour = colour_bin(
                patch[0, row, column], patch[1, row, column], patch[2, row, column], COLOUR_BITS
            )
            if RIM <= row < SIDE - RIM and RIM <= column < SIDE - RIM:
                colours[0, colour] += _WEIGHTS[row, column] ** 3
            else:
                colours[1, colour] += 1
    for region in colours:
        region *= f32(1) / region.sum()
    weights, energy = _WEIGHTS.ravel(), f32(0)
    for plane in patch.reshape(3, -1):
        mean = dot(plane, weights) / f32(_WEIGHTS.sum())
        for i in range(len(plane)):
            plane[i] = (plane[i] - mean) * weights[i]
            energy += plane[i] * plane[i]
    # The constant is about one grey level of noise, so that a flat patch matches nothing.
    patch *= f32(1) / np.sqrt(energy + f32(400))
    return patch.ravel(), colours, bands


@inlined
def distance(similarity: float) -> float:
    """Hellinger's, from the product of two sets of bands. What matters lies close to a product of 1."""
    return float(np.sqrt(min(1.0 - similarity, 1.0))) if similarity < 1 else 0.0


@brief
def move_towards(average: Floats, new: Floats, rate: float) -> None:
    """A running average that keeps unit length."""
    for i in range(len(average)):
        # The tiny term keeps what is long gone from decaying into slow, subnormal numbers.
        average[i] += f32(rate) * (new[i] - average[i]) + f32(1e-12)
    average *= f32(1) / np.sqrt(dot(average, average) + f32(1e-6))
