"""Colour histograms."""

import numpy as np

from flocktrack.imaging.compiler import Floats, f32, inlined


@inlined
def colour_bin(blue: float, green: float, red: float, bits: int) -> int:
    """One of 8**bits bins, whatever the values."""
    drop = np.int32(8 - bits)
    place = (np.int32(blue) >> drop) << 2 * bits | (np.int32(green) >> drop) << bits | np.int32(red) >> drop
    return int(place & ((1 << 3 * bits) - 1))


@inlined
def affinity(a: Floats, b: Floats) -> float:
    """Bhattacharyya coefficient of two histograms."""
    summed = f32(0)
    for i in range(len(a)):
        summed += np.sqrt(abs(a[i] * b[i]))
    return float(summed)


@inlined
def blend(histogram: Floats, new: Floats, share: float) -> None:
    for i in range(len(histogram)):
        # The floor keeps colours that are long gone from decaying into slow, subnormal numbers.
        histogram[i] = max(histogram[i] * f32(1 - share), f32(1e-12)) + f32(share) * new[i]
