"""Frames to send, encoded beforehand, and boxes on the first of them."""

import functools
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import cv2

from flocktrack import Box
from flocktrack.scenes import Scene, Target, orbit
from flocktrack_service.media.footage import Video
from flocktrack_service.media.images import Decoder
from flocktrack_service.protocol import Raw
from flocktrack_toolkit.evaluation.groundtruth import read_boxes

T = TypeVar("T")

SIZES = {"320×240": (320, 240), "720p": (1280, 720), "4K": (3840, 2160)}
TINY_SIDE = 16
_MOST_FRAMES = 100
_MOST_PIXELS = 100_000_000


class Clip:
    """The start of a folder's video.mp4, resized, with its groundtruth.txt; or a generated scene."""

    def __init__(self, sequence: Path | None, size: str = "720p") -> None:
        self.size = width, height = SIZES[size]
        frames = min(_MOST_FRAMES, _MOST_PIXELS // (width * height))
        if sequence:
            originals = list(itertools.islice(Video(sequence / "video.mp4"), frames))
            self.pictures = [cv2.resize(picture, self.size) for picture in originals]
            scale = [width / originals[0].shape[1], height / originals[0].shape[0]] * 2
            truth = sequence / "groundtruth.txt"
            self.box = Box(*(read_boxes(truth, like=truth)[0] * scale).tolist())
        else:
            unit = height / 6
            target = Target(orbit((width / 2, height / 2), (unit, unit / 2), _MOST_FRAMES), (unit, unit))
            scene = Scene(frames, [target], size=self.size, noise=2)
            self.pictures, self.box = list(scene), scene.box()
        self.encoded = functools.cache(self._encoded)

    def _encoded(self, encoding: str) -> list[bytes]:
        """JPEG, PNG, BMP or raw."""
        if encoding == "raw":
            return [picture.tobytes() for picture in self.pictures]
        quality = [cv2.IMWRITE_JPEG_QUALITY, 90] if encoding == "JPEG" else []
        return [cv2.imencode(f".{encoding}", picture, quality)[1].tobytes() for picture in self.pictures]

    @property
    def raw(self) -> Raw:
        return Raw(width=self.size[0], height=self.size[1], format="bgr24")

    def decoder(self, encoding: str, colour: bool):
        """The service's. Raw frames need no decoding, so one copy of their bytes stands for it."""
        decode = Decoder(10**8, colour)
        return (lambda data: decode(data, self.raw).copy()) if encoding == "raw" else decode

    def squares(self, count: int, side: float = TINY_SIDE) -> list[Box]:
        """Apart from each other, on the first picture's strongest corners."""
        margin = round(side)
        grey = cv2.cvtColor(self.pictures[0][margin:-margin, margin:-margin], cv2.COLOR_BGR2GRAY)
        corners = cv2.goodFeaturesToTrack(grey, count, 1e-6, side).reshape(count, 2) + margin
        return [Box.around(x, y, side, side) for x, y in corners.tolist()]

    def filling(self, count: int) -> list[Box]:
        """Nine tenths of each side, along the diagonal."""
        width, height = self.size
        shifts = [0.1 * (number + 1) / (count + 1) for number in range(count)]
        return [Box(shift * width, shift * height, 0.9 * width, 0.9 * height) for shift in shifts]


def to_and_fro(frames: Sequence[T], count: int | None = None) -> Iterator[T]:
    """From the second frame on, forwards and backwards, so that nothing ever jumps."""
    return itertools.islice(itertools.cycle([*frames[1:], *frames[-2::-1]]), count)


def during(seconds: float, frames: Iterable[T]) -> Iterator[T]:
    end = time.perf_counter() + seconds
    return itertools.takewhile(lambda _: time.perf_counter() < end, frames)
