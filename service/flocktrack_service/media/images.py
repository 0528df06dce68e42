"""Bytes to pictures. The size is checked before anything large is allocated."""

import io
import math
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from flocktrack.errors import FrameSizeChanged, InvalidFrame
from flocktrack.frame import Picture
from flocktrack_service.errors import REFUSALS, ErrorCode, ServiceError
from flocktrack_service.protocol import Raw

MAX_BYTES_PER_PIXEL = 16
"""What decoding and tracking a picture take at their peak: two copies in 16-bit colour, and a margin."""

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
_RAW_LAYOUTS = {  # sample type, channels, conversion to BGR
    "gray8": ("u1", 1, None),
    "gray16": ("<u2", 1, None),
    "bgr24": ("u1", 3, None),
    "rgb24": ("u1", 3, cv2.COLOR_RGB2BGR),
    "rgba32": ("u1", 4, cv2.COLOR_RGBA2BGR),
}
_APP1, _START_OF_SCAN = 0xE1, 0xDA


@dataclass(frozen=True)
class Decoder:
    max_pixels: int
    colour: bool = True
    """Without it a JPEG's colour planes are never decoded, which saves a third of the time."""
    size: tuple[int, int] | None = None
    """That of earlier frames. A picture with more pixels is refused from its header."""

    def __call__(self, data: bytes, raw: Raw | None = None) -> Picture:
        """The picture as it is displayed: grey or BGR, 8 or 16 bits."""
        if raw:
            return self._raw(data, raw)
        if not data:
            raise InvalidFrame("the frame is empty")
        header = _jpeg_header(data)
        if header is None:
            return self._any_format(data)
        width, height, colours = header
        self._check_size(width, height)
        return self._jpeg(data, self.colour and colours != "Gray")

    def pixels(self, data: bytes, raw: Raw | None = None) -> int:
        """How many the picture has, by its header alone. 0 if it will be refused before it is decoded."""
        try:
            width, height = (raw.width, raw.height) if raw else self._declared_size(data)
            self._check_size(width, height)
        except REFUSALS:
            return 0
        return width * height

    def _declared_size(self, data: bytes) -> tuple[int, int]:
        header = _jpeg_header(data)
        return header[:2] if header else self._header(data).size

    def _jpeg(self, data: bytes, colour: bool, strict: bool = True) -> Picture:
        try:
            picture = simplejpeg.decode_jpeg(data, "BGR" if colour else "GRAY", strict=strict)
        except ValueError as error:
            # Many webcams pad their frames. That is harmless if the picture is there to its end mark.
            if "extraneous bytes" in str(error) and data.rfind(b"\xff\xd9") > data.rfind(b"\xff\xda"):
                # Only OpenCV takes padding between header segments, and it prints a warning each time.
                return self._jpeg(data, colour, strict=False) if strict else self._any_format(data)
            raise InvalidFrame(f"the JPEG image is damaged or cut off: {error}") from None
        return _upright(picture if colour else picture[..., 0], _orientation(data))

    def _check_size(self, width: int, height: int) -> None:
        if width * height > self.max_pixels:
            raise self._too_many_pixels(f"{width}x{height}")
        if self.size and width * height > math.prod(self.size):
            earlier = "x".join(map(str, self.size))
            raise FrameSizeChanged(f"the picture is {width}x{height}, but earlier frames were {earlier}")

    def _too_many_pixels(self, size: str) -> ServiceError:
        detail = f"the picture is {size}; the limit is {self.max_pixels} pixels (max_pixels)"
        return ServiceError(ErrorCode.TOO_MANY_PIXELS, detail)

    def _raw(self, data: bytes, raw: Raw) -> Picture:
        self._check_size(raw.width, raw.height)
        sample, channels, conversion = _RAW_LAYOUTS[raw.format]
        expected = raw.width * raw.height * channels * np.dtype(sample).itemsize
        if len(data) != expected:
            raise InvalidFrame(
                f"a {raw.width}x{raw.height} {raw.format} frame has {expected} bytes, not {len(data)}"
            )
        pixels = np.frombuffer(data, sample).reshape(raw.height, raw.width, channels)
        if conversion is not None:
            return cv2.cvtColor(pixels, conversion)
        return pixels if channels > 1 else pixels[..., 0]

    def _header(self, data: bytes) -> Image.Image:
        # OpenCV keeps 16-bit colour and is faster, but only Pillow can read a header alone.
        try:
            return Image.open(io.BytesIO(data), formats=_FORMATS)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise self._too_many_pixels("far too large") from None
        except Exception:  # Pillow's parsers raise many kinds on a damaged header.
            raise InvalidFrame("the frame is not a readable JPEG, PNG, WebP, BMP or TIFF image") from None

    def _any_format(self, data: bytes) -> Picture:
        header = self._header(data)
        self._check_size(*header.size)
        try:
            picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        except cv2.error:
            picture = None
        if picture is None:
            raise InvalidFrame(f"the {header.format} image is damaged or cut off")
        return picture


def _jpeg_header(data: bytes) -> tuple[int, int, str] | None:
    """Width, height and colour space, if simplejpeg can read them."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except (ValueError, KeyError):
        return None
    return width, height, colours


def _orientation(jpeg: bytes) -> object:
    """The EXIF orientation. Hopping over the segments is 50 times faster than opening the file in Pillow."""
    start = 2
    while start + 4 < len(jpeg) and jpeg[start] == 0xFF and jpeg[start + 1] != _START_OF_SCAN:
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        if jpeg[start + 1] == _APP1 and jpeg.startswith(b"Exif\0\0", start + 4):
            exif = Image.Exif()
            try:
                exif.load(jpeg[start + 4 : end])
                return exif.get(ExifTags.Base.Orientation)
            except Exception:  # Viewers show a picture with damaged EXIF as it is stored.
                return None
        start = end
    return None


def _upright(picture: Picture, orientation: object) -> Picture:
    if orientation in (5, 6, 7, 8):
        picture = cv2.transpose(picture)
    for orientations, flip in (((2, 6), 1), ((3, 7), -1), ((4, 8), 0)):
        if orientation in orientations:
            return cv2.flip(picture, flip)
    return picture
