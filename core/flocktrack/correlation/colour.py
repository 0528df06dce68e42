"""Which colours belong to the target and which to its surroundings (as in Staple, Bertinetto et al. 2016)."""

import numpy as np
from numpy.typing import NDArray

from flocktrack.correlation.tuning import TUNING
from flocktrack.imaging.colours import blend, colour_bin
from flocktrack.imaging.compiler import Floats, f32, kernel

_BITS = 4
COLOURS = 8**_BITS
Bins = NDArray[np.uint16]


@kernel
def colour_bins(patch: Floats, stride: int) -> Bins:
    """The histogram bin of every `stride`-th pixel."""
    side = patch.shape[1] // stride
    bins, line = np.empty((side, side), np.uint16), np.empty(patch.shape[2], np.uint16)
    for y in range(side):
        blue, green, red = patch[0, y * stride], patch[1, y * stride], patch[2, y * stride]
        for x in range(len(line)):
            line[x] = colour_bin(blue[x], green[x], red[x], _BITS)
        for x in range(side):
            bins[y, x] = line[np.uintp(x * stride)]
    return bins


@kernel
def likelihood_of(histograms: Floats, bins: Bins) -> Floats:
    """For each pixel, the chance that its colour is the target's."""
    odds, target, around = np.empty(COLOURS, np.float32), histograms[0], histograms[1]
    for colour in range(COLOURS):
        odds[colour] = (target[colour] + f32(2e-5)) / (target[colour] + around[colour] + f32(1e-4))
    likelihood = np.empty(bins.shape, np.float32)
    for y in range(len(bins)):
        for x in range(len(bins)):
            likelihood[y, x] = odds[bins[y, x]]
    return likelihood


@kernel
def learn_colours(
    histograms: Floats, bins: Bins, place: tuple[float, float, float, float], rate: float
) -> None:
    """Blend in the colours in and around `place`: a centre and a size, as shares of the patch's side."""
    centre_x, centre_y, width, height = place
    side = len(bins)
    counts = np.zeros((2, COLOURS), np.float32)
    ring = TUNING.colour_ring * np.sqrt(width * height)
    for y in range(side):
        dy = abs((y + 0.5) / side - centre_y)
        if dy > height / 2 + ring:
            continue
        for x in range(side):
            dx = abs((x + 0.5) / side - centre_x)
            if dx <= width / 2 and dy <= height / 2:
                radius = ((2 * dx / width) ** 2 + (2 * dy / height) ** 2) / TUNING.colour_core**2
                counts[0, bins[y, x]] += max(1 - radius, 0.0)
            elif dx <= width / 2 + ring:
                counts[1, bins[y, x]] += 1
    for region in range(2):
        counts[region] *= f32(1 / (counts[region].sum() + 1e-6))
        blend(histograms[region], counts[region], rate)


@kernel
def box_means(plane: Floats, width: float, height: float) -> Floats:
    """The mean of a square plane over a box of this size around each of its cells."""
    side = len(plane)
    means = plane
    for extent in (height, width):
        blurred = np.zeros((side, side), np.float32)
        for row in range(side):
            out = blurred[row]
            for other in range(side):
                weight = f32(min(extent / 2 + 0.5 - abs(other - row), 1.0) / extent)
                if weight > 0:
                    source = means[other]
                    for x in range(side):
                        out[x] += weight * source[x]
        means = blurred.T.copy()
    return means
