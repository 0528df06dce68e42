"""Boxes drawn on frames, in the colour of the member that was selected."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2

from flocktrack import Box, Estimate, Status
from flocktrack.frame import Picture, Pixels
from flocktrack_service.media.encoding import canvas
from flocktrack_service.media.footage import Shot
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import completing
from flocktrack_toolkit.runner import Advance, ignore

MEMBER_COLOURS = {
    "fot": "#2fb8ff",
    "haar": "#ff9f1c",
    "hog": "#ffe14d",
    "hoc": "#ff6fb5",
    "dcf": "#22d39a",
    "siamese": "#b48cff",
}
DRAWN_COLOUR = "#ffffff"
"""For a box that no member chose: the user's, or the ground truth."""
OTHER_COLOUR = "#a3e635"
LOST_COLOUR = "#ff5050"

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK = Fraction(1, 90_000)


def colour_of(member: str | None) -> str:
    return MEMBER_COLOURS.get(member, OTHER_COLOUR) if member else DRAWN_COLOUR


def draw_box(picture: Pixels, box: Box, colour: str, bold: bool = True) -> None:
    fraction_bits = 4
    corners = [
        (round(x * 2**fraction_bits), round(y * 2**fraction_bits))
        for x, y in ((box.x - 0.5, box.y - 0.5), (box.x + box.width - 0.5, box.y + box.height - 0.5))
    ]
    thickness = (1 + bold) * _scale(picture)
    cv2.rectangle(picture, corners[0], corners[1], _bgr(colour), thickness, cv2.LINE_AA, fraction_bits)


def annotate(pixels: Picture, estimates: Mapping[str, Estimate], frame: int | None = None) -> Pixels:
    """A copy with each box labelled. An uncertain box is thin, and lost objects are listed in the corner."""
    picture = canvas(pixels)
    if frame is not None:
        # Players show times, but corrections and the stretches to review go by frame.
        _label(picture, f"frame {frame}", picture.shape[1], 0, DRAWN_COLOUR)
    for id, estimate in estimates.items():
        if box := estimate.box:
            colour, sure = colour_of(estimate.tracker), estimate.status is Status.TRACKING
            draw_box(picture, box, colour, bold=sure)
            text = f"{id}: {estimate.tracker or 'drawn'} {estimate.confidence:.2f}{'' if sure else ' ?'}"
            _label(picture, text, box.x, box.y, colour)
    if lost := [id for id, estimate in estimates.items() if not estimate.box]:
        _label(picture, f"lost: {', '.join(lost)}", 0, 0, LOST_COLOUR)
    return picture


def _label(picture: Pixels, text: str, x: float, bottom: float, colour: str) -> None:
    scale = _scale(picture)
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.42 * scale
    (width, height), _ = cv2.getTextSize(text, *font, scale)
    width, height = width + 4 * scale, height + 6 * scale
    left = max(0, min(round(x) - scale, picture.shape[1] - width))
    top = max(0, round(bottom) - height)
    cv2.rectangle(picture, (left, top), (left + width, top + height), _bgr(colour), cv2.FILLED)
    cv2.putText(
        picture, text, (left + 2 * scale, top + height - 4 * scale), *font, (0, 0, 0), scale, cv2.LINE_AA
    )


def _scale(picture: Pixels) -> int:
    return max(1, round(min(picture.shape[:2]) / 480))


def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


def container_for(path: Path) -> str:
    if path.suffix.lower() not in _CONTAINERS:
        raise InvalidInput(f"a video's name ends in {', '.join(_CONTAINERS)}, which {path} does not")
    return _CONTAINERS[path.suffix.lower()]


class VideoWriter:
    """H.264 that keeps each frame's time. A file that cannot be finished would not play, and is emptied."""

    def __init__(self, path: Path, container: str, rate: float, pixel_aspect: Fraction = Fraction(1)) -> None:
        self._path, self._rate = path, rate
        self._first: float | None = None
        self._last_tick = -1
        self._failed = False
        self._container = av.open(str(path.absolute()), "w", format=container)
        self._stream = self._container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), {"preset": "veryfast", "crf": "20"}
        )
        self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.sample_aspect_ratio = pixel_aspect

    def write(self, shot: Shot) -> None:
        height, width = shot.pixels.shape[:2]
        # H.264 as players take it needs even sides.
        even = cv2.copyMakeBorder(shot.pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        seconds = shot.frame / self._rate if shot.time_s is None else shot.time_s
        if self._first is None:
            self._first = seconds
            self._stream.height, self._stream.width = even.shape[:2]
        frame = av.VideoFrame.from_ndarray(cast(Pixels, even), "bgr24")
        frame.time_base = _TICK
        frame.pts = self._last_tick = max(self._last_tick + 1, round((seconds - self._first) / _TICK))
        with self._writing():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if not self._failed:
            with self._writing():
                if self._first is not None:
                    self._container.mux(self._stream.encode(None))
                self._container.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._failed = True
            with suppress(av.FFmpegError):
                self._container.close()
            os.truncate(self._path, 0)
            raise OSError(error.errno, error.strerror, str(self._path)) from None


def write_video(
    path: Path,
    shots: Iterable[Shot],
    rate: float = 30,
    advance: Advance = ignore,
    pixel_aspect: Fraction = Fraction(1),
) -> None:
    with (
        completing(path) as unfinished,
        closing(VideoWriter(unfinished, container_for(path), rate, pixel_aspect)) as writer,
    ):
        for shot in shots:
            writer.write(shot)
            advance(1)
