"""Colour histograms' bins."""

import numpy as np

from flocktrack.imaging.compiler import inlined


@inlined
def colour_bin(blue: float, green: float, red: float, bits: int) -> int:
    """One of 8**bits bins, whatever the values."""
    drop = np.int32(8 - bits)
    place = (np.int32(blue) >> drop) << 2 * bits | (np.int32(green) >> drop) << bits | np.int32(red) >> drop
    return int(place & ((1 << 3 * bits) - 1))
