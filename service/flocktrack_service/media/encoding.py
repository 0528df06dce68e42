"""Pictures as people and other tools see them."""

from typing import cast

import cv2
import simplejpeg

from flocktrack.frame import Picture, Pixels, steady_levels


def canvas(pixels: Picture) -> Pixels:
    """An 8-bit BGR copy."""
    if pixels.itemsize > 1:
        pixels = steady_levels(pixels, None).apply(pixels)
    return cast(
        Pixels, cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels[..., :3].copy()
    )


def as_jpeg(pixels: Picture, quality: int = 95) -> bytes:
    return bytes(simplejpeg.encode_jpeg(canvas(pixels), quality, "BGR", "420"))
