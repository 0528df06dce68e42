"""Decoded frames to shots: numbered, timed and turned. Files and network streams share it."""

import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from flocktrack.frame import Picture
from flocktrack_service.errors import CutShort, InvalidInput
from flocktrack_service.media.footage.base import (
    CONCEALED,
    ENDS_EARLY,
    UNREADABLE,
    Events,
    Incident,
    Shot,
    cut_short,
)
from flocktrack_service.media.footage.decoding import Decoded, Decoder


class Place(NamedTuple):
    """Where a frame is in its video."""

    frame: int
    ticks: int
    """Since the first frame, in the stream's time base."""
    stamp: int | None
    identity: tuple[int | None, int | None]
    """Its packet's stamp and position, by which it is found again."""


class Playback:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._stream = decoder, decoder.demuxer.stream
        self._reformatter = VideoReformatter()
        self._display: _Display | None = None
        self._last: Place | None = None

    @property
    def pixel_aspect(self) -> Fraction:
        aspect = self._stream.sample_aspect_ratio or Fraction(1)
        return 1 / aspect if self._display and self._display.transpose else aspect

    def places(self, resume: Place | None = None) -> Iterator[tuple[Place, av.VideoFrame]]:
        """After a seek, they start from `resume`, and there are none if it is not found."""
        for decoded in self._decoder:
            if resume and not self._last:
                if _identity(decoded) == resume.identity:
                    self._last = resume
                elif (decoded.stamp or 0) < (resume.stamp or 0):
                    continue
                else:
                    return
            else:
                self._last = self._place_after(self._last, decoded)
            yield self._last, decoded.frame

    def _place_after(self, last: Place | None, decoded: Decoded) -> Place:
        steps, stamp = decoded.missed + bool(last), decoded.stamp
        # After a jump back, as where two recordings were joined, time goes on from the last frame.
        if last and stamp is not None and last.stamp is not None:
            ticks = stamp - last.stamp
            if ticks < 0 and self._decoder.stamps_restart:
                ticks = round(steps * self._decoder.period)
        else:
            ticks = round(steps * self._decoder.period)
            stamp = last.stamp + ticks if last and last.stamp is not None else stamp
        frame, elapsed = last[:2] if last else (0, 0)
        return Place(frame + steps, elapsed + ticks, stamp, _identity(decoded))

    def events(self, places: Iterable[tuple[Place, av.VideoFrame]], start: int, stop: int | None) -> Events:
        """Only the frames in the range are converted."""
        for place, frame in places:
            end = place.frame if stop is None else min(place.frame, stop)
            if start < end:
                yield Incident(start, end - 1, UNREADABLE)
            if stop is not None and place.frame >= stop:
                return
            if place.frame >= start:
                if frame.is_corrupt:
                    yield Incident(place.frame, place.frame, CONCEALED)
                yield Shot(place.frame, self._seconds(place), self._pixels(frame))
                start = place.frame + 1

    def ending(self, name: str, stop: int | None) -> Events:
        """How a recording ended, if reading up to `stop` reached its end."""
        decoder, frames = self._decoder, self._last.frame + 1 if self._last else 0
        if stop is not None and frames >= stop:
            return
        if decoder.failure:
            raise CutShort(f"cannot read {name} from frame {frames} on: {decoder.failure.strerror}")
        if decoder.is_cut:
            raise cut_short(name, frames)
        if not frames:
            raise InvalidInput(f"{name} holds no frames that can be read")
        if decoder.missed_at_end:
            yield Incident(frames, frames + decoder.missed_at_end - 1, UNREADABLE)
        elif decoder.demuxer.ends_early():
            yield Incident(frames - 1, frames - 1, ENDS_EARLY)

    def _seconds(self, place: Place) -> float | None:
        if self._decoder.has_stamps and self._stream.time_base:
            return float(place.ticks * self._stream.time_base)
        return float(place.frame / rate) if (rate := self._decoder.rate) else None

    def _pixels(self, frame: av.VideoFrame) -> Picture:
        display = self._display = self._display or _Display.of(frame)
        return display.turn(self._reformatter.reformat(frame, format=display.format, threads=1).to_ndarray())


def _identity(decoded: Decoded) -> tuple[int | None, int | None]:
    return decoded.frame.pts, decoded.position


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
