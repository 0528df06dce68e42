"""CVAT for video 1.1."""

import math
import re
from array import array
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple, TextIO
from xml.sax.saxutils import escape

from flocktrack import Estimate, Status
from flocktrack_service.exports.base import Clip, Exporter, spool

TOLERANCE = 1.0
"""Pixels. How far a side of a box may be from CVAT's straight line between two keyframes."""
_BATCH = 64
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Cvat(Exporter):
    """It groups boxes by track, so they wait on disk until the end."""

    def __init__(self, stream: TextIO, clip: Clip, scratch: Path | None) -> None:
        super().__init__(stream, clip)
        self._spool = spool(scratch)
        self._tracks = {id: _Track(id, self._spool) for id in clip.ids}
        self._last_frame = -1

    def write(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        self._last_frame = frame
        for id, estimate in estimates.items():
            if box := estimate.box:
                sides = box.x, box.y, box.x + box.width, box.y + box.height
                occluded = estimate.status is Status.UNCERTAIN
                self._tracks[id].add(_Shape(frame, sides, occluded, not occluded and not estimate.tracker))

    def ending(self, more_frames: bool = False, frames: int | None = None) -> Iterator[str]:
        frames = frames or self._last_frame + 1 + more_frames
        with self._spool:
            yield from self._head(frames)
            for number, (id, track) in enumerate(self._tracks.items()):
                if track.end(frames):
                    label = _xml(self._clip.label_of(id))
                    yield f'  <track id="{number}" label="{label}" source="semi-auto">\n'
                    yield from track.text()
                    yield "  </track>\n"
            yield "</annotations>\n"

    def _head(self, frames: int) -> Iterator[str]:
        yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
        yield f"  <meta>\n    <task>\n      <name>{_xml(self._clip.name)}</name>\n"
        yield f"      <size>{frames}</size>\n      <mode>interpolation</mode>\n      <labels>\n"
        for label in self._clip.classes or [self._clip.label]:
            yield f"        <label><name>{_xml(label)}</name><attributes><attribute>\n"
            yield "          <name>name</name><mutable>False</mutable><input_type>text</input_type>\n"
            yield "          <default_value></default_value><values></values>\n"
            yield "        </attribute></attributes></label>\n"
        yield "      </labels>\n"
        if self._clip.size:
            width, height = self._clip.size
            yield f"      <original_size><width>{width}</width><height>{height}</height></original_size>\n"
        yield "    </task>\n  </meta>\n"


class _Shape(NamedTuple):
    frame: int
    sides: tuple[float, float, float, float]
    occluded: bool
    is_drawn: bool


class _Line:
    """The slopes from a keyframe that pass within the tolerance of every box since."""

    def __init__(self, start: _Shape) -> None:
        self._start, self._least, self._most = start, [-math.inf] * 4, [math.inf] * 4

    def reaches(self, through: _Shape, end: _Shape) -> bool:
        """Whether it can go on to `end`, with no keyframe on the frame before."""
        slack = TOLERANCE / (through.frame - self._start.frame)
        for side, slope in enumerate(self._slopes(through)):
            self._least[side] = max(self._least[side], slope - slack)
            self._most[side] = min(self._most[side], slope + slack)
        bounds = zip(self._least, self._slopes(end), self._most, strict=True)
        return all(least <= slope <= most for least, slope, most in bounds)

    def _slopes(self, shape: _Shape) -> list[float]:
        frames = shape.frame - self._start.frame
        return [(now - then) / frames for now, then in zip(shape.sides, self._start.sides, strict=True)]


class _Track:
    """Every box is written, but only those that straight lines cannot stand for are keyframes."""

    def __init__(self, id: str, spool: IO[bytes]) -> None:
        self._name, self._spool = _xml(id), spool
        self._lines: list[str] = []
        self._batches = array("q")
        """The offset and length of each in the spool."""
        self._last: _Shape | None = None
        self._line: _Line | None = None
        """None if the last box must be a keyframe."""

    def add(self, shape: _Shape) -> None:
        if self._last and shape.frame > self._last.frame + 1:
            self.end(shape.frame)
        if last := self._last:
            is_keyframe = not (self._line and self._line.reaches(last, shape))
            self._put(last, is_keyframe)
            self._line = _Line(last) if is_keyframe else self._line
        if not last or shape.is_drawn or shape.occluded != last.occluded:
            self._line = None
        self._last = shape

    def end(self, frames: int) -> bool:
        """Whether it has any box."""
        if last := self._last:
            self._put(last, is_keyframe=True)
            # CVAT shows a box on every later frame until one is marked outside.
            if last.frame + 1 < frames:
                self._put(last._replace(frame=last.frame + 1), is_keyframe=True, outside=True)
        self._last = None
        return bool(self._lines or self._batches)

    def text(self) -> Iterator[str]:
        for offset, length in zip(self._batches[::2], self._batches[1::2], strict=True):
            self._spool.seek(offset)
            yield self._spool.read(length).decode()
        yield "".join(self._lines)

    def _put(self, shape: _Shape, is_keyframe: bool, outside: bool = False) -> None:
        sides = 'xtl="{:.2f}" ytl="{:.2f}" xbr="{:.2f}" ybr="{:.2f}"'.format(*shape.sides)
        self._lines.append(
            f'    <box frame="{shape.frame}" keyframe="{is_keyframe:d}" outside="{outside:d}" '
            f'occluded="{shape.occluded:d}" z_order="0" {sides}>'
            f'<attribute name="name">{self._name}</attribute></box>\n'
        )
        if len(self._lines) == _BATCH:
            self._batches.extend((self._spool.seek(0, 2), self._spool.write("".join(self._lines).encode())))
            self._lines.clear()


def _xml(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text), {'"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"})
