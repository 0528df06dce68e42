import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from flocktrack.errors import InvalidFrame
from flocktrack_service.errors import ServiceError
from flocktrack_service.media.images import Decoder
from flocktrack_service.protocol import Raw
from tests.service.clip import PICTURES, encoded, jpeg

decode = Decoder(max_pixels=1_000_000)
RGB = Image.fromarray(PICTURES[0][..., ::-1])


def saved(image, format, **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def difference(picture, image):
    shown = (
        np.asarray(image.convert("L")) if picture.ndim == 2 else np.asarray(image.convert("RGB"))[..., ::-1]
    )
    assert picture.shape == shown.shape
    return np.abs(picture.astype(int) - shown).mean()


@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        *[(mode, "JPEG", {}) for mode in ("RGB", "L", "CMYK")],
        ("RGB", "JPEG", {"progressive": True}),
        *[(mode, "PNG", {}) for mode in ("RGB", "L", "LA", "P", "RGBA")],
        *[(mode, "TIFF", {}) for mode in ("RGB", "RGBA", "CMYK", "P")],
        ("RGB", "WEBP", {}),
        ("RGB", "BMP", {}),
    ],
)
def test_a_picture_decodes_as_a_viewer_shows_it(mode, format, options, colour):
    data = saved(RGB.convert(mode), format, **options)
    assert difference(Decoder(1_000_000, colour)(data), Image.open(io.BytesIO(data))) < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied(format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = saved(RGB, format, exif=exif)
    assert difference(decode(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data)))) < 2


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("shape", [(30, 40), (30, 40, 3)])
def test_sixteen_bits_are_kept(suffix, shape):
    thermal = np.random.default_rng(0).integers(7000, 7400, shape, np.uint16)
    assert np.array_equal(decode(encoded(thermal, suffix)), thermal)


def test_raw_red_is_red():
    for format, pixel in {"bgr24": b"\0\0\xff", "rgb24": b"\xff\0\0", "rgba32": b"\xff\0\0\xff"}.items():
        assert decode(pixel * 6, Raw(width=3, height=2, format=format))[1, 2].tolist() == [0, 0, 255]


def test_a_webcams_padding_is_no_damage():
    scan = jpeg(0).index(b"\xff\xda")
    for padded in (jpeg(0)[:scan] + bytes(5) + jpeg(0)[scan:], jpeg(0)[:-2] + bytes(40) + b"\xff\xd9"):
        assert np.array_equal(decode(padded), decode(jpeg(0)))
        with pytest.raises(InvalidFrame):
            decode(padded[:3000])


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("share", [0.001, 0.05, 0.5, 0.95])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp", ".tiff"])
def test_a_cut_off_file_is_refused(suffix, share):
    data = encoded(PICTURES[0], suffix)
    with pytest.raises(InvalidFrame):
        decode(data[: int(len(data) * share)])


@pytest.mark.parametrize("side", [2000, 50_000])
def test_a_small_file_that_declares_a_huge_picture_is_refused_unread(side, monkeypatch):
    monkeypatch.delattr(cv2, "imdecode")
    png = bytearray(encoded(PICTURES[0], ".png"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpg = bytearray(jpeg(0))
    size = jpg.index(b"\xff\xc0") + 5
    jpg[size : size + 4] = struct.pack(">HH", side, side)
    for data in (png, jpg):
        with pytest.raises(ServiceError, match="max_pixels"):
            decode(bytes(data))
