"""The pages of a TIFF file."""

import re
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2
from PIL import ExifTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from flocktrack.frame import Picture
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.stills import AS_STORED, MAX_PIXELS

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_BATCH_PIXELS = 32 << 20
"""OpenCV finds a page by walking all those before it, so they are read many at a time."""
_Tag = ExifTags.Base


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _SIGNATURES


class Tiff:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.pages: list[int] = []
        """Those that are whole, less thumbnails."""
        self.is_cut = False
        self._most_pixels, description = 1, ""
        with path.open("rb") as file:
            try:
                for page, tags in enumerate(_directories(file, path.stat().st_size)):
                    description = description or str(tags.get(_Tag.ImageDescription, " "))
                    if not (page and tags.get(_Tag.NewSubfileType, 0) & 1):
                        pixels = tags[_Tag.ImageWidth] * tags[_Tag.ImageLength]
                        self._most_pixels = max(self._most_pixels, pixels)
                        self.pages.append(page)
            except (EOFError, KeyError, TypeError, SyntaxError, struct.error):
                self.is_cut = True
        if self._most_pixels > MAX_PIXELS:
            raise InvalidInput(f"{path} has a page of {self._most_pixels} pixels; the limit is {MAX_PIXELS}")
        self._check_axes(description)

    def _check_axes(self, description: str) -> None:
        """ImageJ and OME describe what the pages are. Channels or depths between the times are no video."""
        axes = re.findall(r'(?m)(?:^(?:channels|slices|frames)=| Size[CZT]=")([0-9]{1,9})', description)
        if len(self.pages) > max(map(int, axes), default=len(self.pages)):
            raise InvalidInput(
                f"{self._path} is a stack of several channels, depths or positions; save one as its own stack"
            )
        declared = re.search(r"(?m)^images=([0-9]{1,9})", description)
        if declared and int(declared[1]) > len(self.pages) and not self.is_cut:
            raise InvalidInput(
                f"{self._path} is a stack of {declared[1]} images with only {len(self.pages)} listed, "
                "as ImageJ writes beyond 4 GB; save it as an image sequence"
            )

    def pictures(self, start: int = 0, stop: int | None = None) -> Iterator[Picture | None]:
        """None for a page that does not decode."""
        batch: dict[int, Picture] = {}
        pages, count = self.pages[start:stop], 1
        for page in pages:
            if page not in batch:
                batch = self._decode(page, min(count, pages[-1] + 1 - page)) or self._decode(page, 1)
                count = max(1, _BATCH_PIXELS // self._most_pixels)
            yield batch.pop(page, None)

    def _decode(self, first: int, count: int) -> dict[int, Picture]:
        try:
            return dict(enumerate(cv2.imreadmulti(str(self._path), first, count, flags=AS_STORED)[1], first))
        except cv2.error:
            return {}


def _directories(file: BinaryIO, size: int) -> Iterator[Directory]:
    """Each page's tags, in one object. Raises EOFError at a page that the file does not hold whole."""
    header = file.read(8)
    tags, seen = Directory(header + file.read(8) if b"+" in header[2:4] else header), set()
    while tags.next and tags.next not in seen:
        seen.add(offset := tags.next)
        file.seek(min(offset, size))
        # Pillow only warns of a directory that is cut, and leaves `next` as it was.
        with warnings.catch_warnings(action="ignore"):
            tags.load(file)
        starts = tags.get(_Tag.StripOffsets) or tags.get(_Tag.TileOffsets, ())
        lengths = tags.get(_Tag.StripByteCounts) or tags.get(_Tag.TileByteCounts, ())
        if tags.next == offset or any(
            start + length > size for start, length in zip(starts, lengths, strict=False)
        ):
            raise EOFError
        yield tags
