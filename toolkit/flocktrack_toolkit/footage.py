"""Frames from video files, image folders and generated scenes: numbered, timed and as displayed."""

import itertools
import struct
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from natsort import natsorted, ns

from flocktrack.frame import Picture
from flocktrack.scenes import Scene
from flocktrack.threads import cores
from flocktrack_service.errors import REFUSALS
from flocktrack_service.images import Decoder
from flocktrack_toolkit.errors import InvalidInput

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"}
REWIND_BYTES = 256 << 20
"""How much decoded video is held at once to play it backwards."""
_MOST_DECODERS = 8

decode_image = Decoder(max_pixels=150_000_000)


class Shot(NamedTuple):
    frame: int
    time_s: float | None
    """Seconds from the first frame. None where the footage has no clock."""
    pixels: Picture
    """BGR or grey, of 8 or 16 bits."""


Shots = Generator[Shot, None, None]


class Footage(ABC):
    """Iterating gives the pictures alone, and can be done again. Nothing is kept between frames."""

    name: str
    rate = 30.0
    """Frames per second, for playing it back."""
    expected: int | None = None
    """How many frames there seem to be. Containers get this wrong: it is for progress bars only."""
    files: tuple[Path, ...] = ()
    live = False
    """A camera, whose frames cannot be read twice."""

    @abstractmethod
    def read(self, start: int = 0, stop: int | None = None) -> Shots:
        """The frames from `start` up to but not including `stop`."""

    def read_ahead(self, start: int = 0, stop: int | None = None) -> Shots:
        """As `read`, but the next few frames are decoded on other threads while the caller works."""
        with closing(shots := self.read(start, stop)):
            # A camera has its own thread, and a frame that had waited here would be stale.
            yield from shots if self.live else _ahead(itertools.repeat(partial(next, shots, None)), 1)

    def __iter__(self) -> Iterator[Picture]:
        return (shot.pixels for shot in self.read())

    def shot(self, frame: int) -> Shot | None:
        """One frame, or None if the footage ends before it."""
        return next(self.read(frame), None)

    def rewind(self, start: int, stop: int) -> Shots:
        """The frames of `read(start, stop)`, last first."""
        length = 1
        while stop > start:
            chunk = list(self.read(max(start, stop - length), stop))
            if not chunk:
                raise InvalidInput(f"{self.name} ends before frame {stop - 1}")
            stop, length = chunk[0].frame, max(1, REWIND_BYTES // chunk[0].pixels.nbytes)
            while chunk:
                yield chunk.pop()


class Video(Footage):
    """A video file. Frames are counted as they decode, whatever the container declares."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        """`threads` decode it; 0 is one per core."""
        self.name, self.files = path.name, (path,)
        self._path, self._threads = path, threads
        self._stamps: list[int | None] = []
        with self._open() as container:
            stream = container.streams.video[0]
            self.rate = float(stream.average_rate or stream.guessed_rate or self.rate)
            self.expected = (
                stream.frames or round((container.duration or 0) / av.time_base * self.rate) or None
            )

    def read(self, start: int = 0, stop: int | None = None) -> Shots:
        reformatter, display, index = VideoReformatter(), None, start - 1
        try:
            for index, frame in self._decode(start):
                if stop is not None and index >= stop:
                    return
                display = display or _Display.of(frame)
                pixels = reformatter.reformat(frame, format=display.format, threads=1).to_ndarray()
                yield Shot(index, self._seconds(index, frame), display.turn(pixels))
        except av.FFmpegError as error:
            raise InvalidInput(f"{self._path} is damaged at frame {index + 1}: {error.strerror}") from None
        if not self._stamps:
            raise InvalidInput(f"{self._path} holds no frames")

    def _open(self) -> av.container.InputContainer:
        try:
            # An absolute path, so that FFmpeg takes no part of the name for a protocol.
            container = av.open(str(self._path.absolute()), metadata_errors="replace")
        except av.FFmpegError as error:
            raise InvalidInput(f"cannot read {self._path} as a video: {error.strerror}") from None
        # FFmpeg would show a text file as a video of a terminal.
        if not container.streams.video or container.format.name == "tty":
            container.close()
            raise InvalidInput(f"{self._path} holds no video")
        stream = container.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", self._threads
        return container

    def _decode(self, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Seek if `start` has been decoded before and its stamp names it; else count from the beginning."""
        stamp = self._stamps[start] if 0 < start < len(self._stamps) else None
        if stamp is not None and self._stamps.count(stamp) == 1:
            with self._open() as container:
                container.seek(stamp, stream=container.streams.video[0])
                frames = container.decode(video=0)
                first = next((frame for frame in frames if frame.pts is None or frame.pts >= stamp), None)
                if first and first.pts == stamp:
                    yield from self._numbered(itertools.chain([first], frames), start)
                    return
        with self._open() as container:
            yield from itertools.islice(self._numbered(container.decode(video=0), 0), start, None)

    def _numbered(self, frames: Iterator[av.VideoFrame], first: int) -> Iterator[tuple[int, av.VideoFrame]]:
        for index, frame in enumerate(frames, first):
            if index == len(self._stamps):
                self._stamps.append(frame.pts)
            yield index, frame

    def _seconds(self, index: int, frame: av.VideoFrame) -> float:
        if frame.pts is None or frame.time_base is None or self._stamps[0] is None:
            return index / self.rate
        return (frame.pts - self._stamps[0]) * frame.time_base.numerator / frame.time_base.denominator


class _Display(NamedTuple):
    """How a video's frames are shown."""

    format: str
    transpose: bool
    mirror: bool
    flip: bool

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Display":
        components = frame.format.components
        format = "gray16le" if len(components) == 1 and components[0].bits > 8 else "bgr24"
        # The matrix shows the pixel (x, y) at (ax + cy, bx + dy).
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        return cls(format, True, c < 0, b < 0) if abs(b) > abs(a) else cls(format, False, a < 0, d < 0)

    def turn(self, pixels: Picture) -> Picture:
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.mirror or self.flip:
            return cv2.flip(pixels, -1 if self.mirror and self.flip else int(self.mirror))
        return np.ascontiguousarray(pixels)


class Images(Footage):
    """A folder of pictures in natural order: 2.jpg comes before 10.jpg."""

    def __init__(self, folder: Path) -> None:
        self.name, self.files = folder.resolve().name, tuple(files_in(folder, IMAGE_SUFFIXES))
        self.expected = len(self.files)
        if not self.files:
            raise InvalidInput(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")

    def read(self, start: int = 0, stop: int | None = None) -> Shots:
        for index in range(len(self.files))[start:stop]:
            yield Shot(index, None, read_image(self.files[index]))

    def read_ahead(self, start: int = 0, stop: int | None = None) -> Shots:
        return self._in_parallel(range(len(self.files))[start:stop])

    def rewind(self, start: int, stop: int) -> Shots:
        return self._in_parallel(range(len(self.files))[start:stop][::-1])

    def _in_parallel(self, frames: range) -> Shots:
        return _ahead((partial(self.shot, frame) for frame in frames), min(cores(), _MOST_DECODERS))


class Generated(Footage):
    def __init__(self, name: str, scene: Scene) -> None:
        self.name, self.expected, self._scene = name, len(scene), scene

    def read(self, start: int = 0, stop: int | None = None) -> Shots:
        for index in range(len(self._scene))[start:stop]:
            yield Shot(index, index / self.rate, self._scene[index])


def _ahead(fetches: Iterator[Callable[[], Shot | None]], threads: int) -> Shots:
    """What they fetch, in order and up to the first None. An error is raised in its turn."""
    pool = ThreadPoolExecutor(threads)
    try:
        fetching = deque(map(pool.submit, itertools.islice(fetches, threads + 2)))
        while fetching and (shot := fetching.popleft().result()):
            fetching.extend(map(pool.submit, itertools.islice(fetches, 1)))
            yield shot
    finally:
        pool.shutdown(cancel_futures=True)


def read_image(path: Path) -> Picture:
    try:
        return decode_image(path.read_bytes())
    except REFUSALS as error:
        raise InvalidInput(f"{path}: {error}") from None


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """In natural order, without the hidden files that some systems leave beside pictures."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    return natsorted(paths, key=lambda path: path.name, alg=ns.IGNORECASE)


def open_footage(path: Path | str, threads: int = 1) -> Footage:
    """A video file or a folder of images."""
    path = Path(path)
    return Images(path) if path.is_dir() else Video(path, threads)
