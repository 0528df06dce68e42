"""Boxes drawn on frames, and videos of them."""

import colorsys
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2

from flocktrack import Box, Estimate, Status
from flocktrack.frame import Picture, Pixels
from flocktrack.keyframes.rows import ABSENT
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
    "silhouette": "#ff8a65",
}
DRAWN_COLOUR = "#ffffff"
"""For a box that no member chose: the user's, or the ground truth."""
OTHER_COLOUR = "#a3e635"
LOST_COLOUR = "#ff5050"

_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK = Fraction(1, 90_000)


def colour_of(member: str | None) -> str:
    return MEMBER_COLOURS.get(member, OTHER_COLOUR) if member else DRAWN_COLOUR


def object_colour(number: int) -> str:
    """Hues go round by the golden angle, so that any few differ, and leave out the red of lost objects."""
    hue = 0.08 + 0.84 * ((0.3 + number * 0.618034) % 1)
    shares = colorsys.hsv_to_rgb(hue, 0.4 if number // 5 % 2 else 0.65, 1)
    return "#" + bytes(round(255 * share) for share in shares).hex()


def draw_box(picture: Pixels, box: Box, colour: str, bold: bool = True) -> None:
    fraction_bits = 4
    corners = [
        (round(x * 2**fraction_bits), round(y * 2**fraction_bits))
        for x, y in ((box.x - 0.5, box.y - 0.5), (box.x + box.width - 0.5, box.y + box.height - 0.5))
    ]
    thickness = (1 + bold) * _scale(picture)
    cv2.rectangle(picture, corners[0], corners[1], _bgr(colour), thickness, cv2.LINE_AA, fraction_bits)


def annotate(
    pixels: Picture, estimates: Mapping[str, Estimate], frame: int | None = None, ids: Sequence[str] = ()
) -> Pixels:
    """A copy with each box named. An uncertain box is thin, and lost objects are listed in the corner.

    An object's place in `ids` gives its colour.
    """
    picture = canvas(pixels)
    colours = {id: object_colour(number) for number, id in enumerate(ids or estimates)}
    names = []
    if frame is not None:
        # Players show times, but corrections and the stretches to review go by frame.
        names.append((f"frame {frame}", Box(picture.shape[1], 0, 0, 0), DRAWN_COLOUR))
    if lost := [id for id, estimate in estimates.items() if not estimate.box and estimate is not ABSENT]:
        names.append((f"lost: {', '.join(lost)}", Box(0, 0, 0, 0), LOST_COLOUR))
    for id, estimate in estimates.items():
        if estimate.box:
            sure = estimate.status is Status.TRACKING
            draw_box(picture, estimate.box, colours[id], bold=sure)
            names.append((id if sure else f"{id} ?", estimate.box, colours[id]))
    taken: list[Box] = []
    for name in names:
        taken.append(_label(picture, *name, taken))
    return picture


def _label(picture: Pixels, text: str, box: Box, colour: str, taken: list[Box]) -> Box:
    """Write above the box, or else on the nearest free place. Gives that place."""
    scale = _scale(picture)
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.42 * scale
    (width, height), _ = cv2.getTextSize(text, *font, scale)
    width, height = width + 4 * scale, height + 6 * scale
    places = [
        Box(
            max(0, min(round(box.x) - scale + across * width, picture.shape[1] - width)),
            max(0, min(round(box.y) + down * height, picture.shape[0] - height)),
            width,
            height,
        )
        for across in (0, 1, -1)
        for down in (-1, -2, 0, -3, 1, 2, 3, 4)
    ]
    place = next((place for place in places if not any(map(place.intersection, taken))), places[0])
    left, top = int(place.x), int(place.y)
    cv2.rectangle(picture, (left, top), (left + width - 1, top + height - 1), _bgr(colour), cv2.FILLED)
    cv2.putText(
        picture, text, (left + 2 * scale, top + height - 4 * scale), *font, (0, 0, 0), scale, cv2.LINE_AA
    )
    return place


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
