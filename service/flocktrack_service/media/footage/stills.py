"""Single pictures from files, and those whose samples the trackers do not take."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from flocktrack.frame import Picture
from flocktrack_service.errors import REFUSALS, InvalidInput
from flocktrack_service.media.images import Decoder

MAX_PIXELS = 150_000_000
AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
NETPBM_SUFFIXES = {".pgm", ".ppm", ".pnm", ".pfm"}

decode_image = Decoder(max_pixels=MAX_PIXELS)


def read_image(path: Path) -> Picture:
    data = path.read_bytes()
    if path.suffix.lower() in NETPBM_SUFFIXES:
        return _netpbm(data, path)
    try:
        return decode_image(data)
    except REFUSALS as error:
        raise InvalidInput(f"{path}: {error}") from None


def _netpbm(data: bytes, path: Path) -> Picture:
    try:
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), AS_STORED)
    except cv2.error:
        picture = None
    if picture is None:
        raise InvalidInput(f"{path}: the image is damaged or cut off")
    return picture


def needs_scale(picture: Picture) -> bool:
    return picture.dtype not in (np.uint8, np.uint16)


class Scale(NamedTuple):
    """Takes float, signed and 32-bit samples to 16 bits. One serves all frames, so that nothing flickers."""

    middle: float = 0.0
    gain: float = 1.0

    @classmethod
    def of(cls, pictures: Iterable[Picture]) -> "Scale":
        """From the first that is not flat. Its range gets 1,024 levels, with 31 times that on each side."""
        for picture in pictures:
            values = picture[np.isfinite(picture)].astype(np.float64)
            # Percentiles first, because thermal sensors have dead and hot pixels.
            for percentiles in ((0.2, 99.8), (0, 100)) if values.size else ():
                low, high = np.percentile(values, percentiles)
                if low < high:
                    return cls((low + high) / 2, 1024 / (high - low))
        return cls()

    def apply(self, picture: Picture) -> Picture:
        levels = (
            np.where(np.isfinite(picture), picture.astype(np.float64), self.middle) - self.middle
        ) * self.gain
        return np.asarray(np.clip(levels + 32768.5, 0, 65535), np.uint16)
