"""Tracks in the formats of other tools, written to a text stream a frame at a time.

writer = exporter("cvat", stream, Clip("match.mp4", ["ball"], (1280, 720)))
writer.write(frame, time_s, {"ball": estimate})
writer.finish()
"""

import csv
import functools
import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, TextIO
from xml.sax.saxutils import escape

from flocktrack import Box, Estimate

COLUMNS = ("video", "frame", "time_s", "id", *Box._fields, "confidence", "status", "tracker")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
_NOT_TEXT_IN_A_SPREADSHEET = re.compile(
    rf"""[\s=+\-@'\#].* | true | false | (?=.*\d) ([\d\s.,:/%$€£()+\-e] | [ap]m | {_MONTH})++""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
"""Formulas, and what would be read as a number, date, time or truth value."""
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    MOT = "mot"
    CVAT = "cvat"

    @property
    def suffix(self) -> str:
        return {"mot": ".txt", "cvat": ".xml"}.get(self, f".{self}")

    @property
    def media_type(self) -> str:
        return {"csv": "text/csv", "jsonl": "application/jsonl", "cvat": "application/xml"}.get(
            self, "text/plain"
        )


class Clip(NamedTuple):
    """What an export says about the footage."""

    name: str
    ids: Sequence[str]
    """Every object that will be written."""
    size: tuple[int, int] | None = None
    label: str = "object"
    """The CVAT label of every track."""


def as_cell(text: str) -> str:
    """Behind an apostrophe, if a spreadsheet would run this text or turn it into something else."""
    altered = _NOT_TEXT_IN_A_SPREADSHEET.fullmatch(text) and not _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if altered else text


def from_cell(cell: str) -> str:
    """Undoes `as_cell`."""
    return cell[1:] if as_cell(cell[1:]) == cell else cell


def id_number(id: str) -> int | None:
    """The number from 1 that an id spells, if any. "07" spells none, since "7" may be another object."""
    return int(id) or None if _PLAIN_NUMBER.fullmatch(id) else None


def mot_numbers(ids: Sequence[str]) -> dict[str, int]:
    """MOTChallenge has only numeric ids. An id that is a number from 1 keeps it; others take free ones."""
    kept = {id: number for id in ids if (number := id_number(id))}
    free = (number for number in itertools.count(1) if str(number) not in kept)
    return {id: kept.get(id) or next(free) for id in ids}


class Exporter(ABC):
    def __init__(self, stream: TextIO, clip: Clip) -> None:
        """Open a file with `newline=""`."""
        self._stream, self._clip = stream, clip

    def write(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        """Call with rising frame numbers."""
        for id, estimate in estimates.items():
            self._row(frame, time_s, id, estimate)

    def finish(self, more_frames: bool = False) -> None:  # noqa: B027
        """`more_frames`: the video goes on after the last frame written, so tracks must be seen to end."""

    @abstractmethod
    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None: ...


def _fields(video: str, frame: int, time_s: float | None, id: str, estimate: Estimate) -> list[object]:
    box = [round(value, 2) for value in estimate.box] if estimate.box else [None] * 4
    time_s = time_s and round(time_s, 6)
    return [video, frame, time_s, id, *box, round(estimate.confidence, 4), estimate.status, estimate.tracker]


class _Csv(Exporter):
    def __init__(self, stream: TextIO, clip: Clip) -> None:
        super().__init__(stream, clip)
        self._writer = csv.writer(stream)
        self._writer.writerow(COLUMNS)
        self._cell = functools.cache(as_cell)

    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        fields = _fields(self._clip.name, frame, time_s, id, estimate)
        self._writer.writerow([self._cell(field) if isinstance(field, str) else field for field in fields])


class _JsonLines(Exporter):
    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        fields = _fields(self._clip.name, frame, time_s, id, estimate)
        self._stream.write(json.dumps(dict(zip(COLUMNS, fields, strict=True))) + "\n")


class _Mot(Exporter):
    def __init__(self, stream: TextIO, clip: Clip) -> None:
        super().__init__(stream, clip)
        self._numbers = mot_numbers(clip.ids)

    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        if estimate.box:
            box = ",".join(f"{value:.2f}" for value in estimate.box.moved(1, 1))
            self._stream.write(f"{frame + 1},{self._numbers[id]},{box},{estimate.confidence:.4f},-1,-1,-1\n")


class _Cvat(Exporter):
    """CVAT for video 1.1. It groups boxes by track, so they are held until `finish`."""

    def __init__(self, stream: TextIO, clip: Clip) -> None:
        super().__init__(stream, clip)
        self._tracks: dict[str, dict[int, Estimate]] = {id: {} for id in clip.ids}
        self._last_frame = -1

    def write(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        super().write(frame, time_s, estimates)
        self._last_frame = frame

    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        self._tracks[id][frame] = estimate

    def finish(self, more_frames: bool = False) -> None:
        frames, label, put = self._last_frame + 1 + more_frames, _xml(self._clip.label), self._stream.write
        put('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        put(f"  <meta>\n    <task>\n      <name>{_xml(self._clip.name)}</name>\n")
        put(f"      <size>{frames}</size>\n      <mode>interpolation</mode>\n")
        put(f"      <labels><label><name>{label}</name><attributes><attribute>\n")
        put("        <name>name</name><mutable>False</mutable><input_type>text</input_type>\n")
        put("        <default_value></default_value><values></values>\n")
        put("      </attribute></attributes></label></labels>\n")
        if self._clip.size:
            width, height = self._clip.size
            put(f"      <original_size><width>{width}</width><height>{height}</height></original_size>\n")
        put("    </task>\n  </meta>\n")
        for number, (id, estimates) in enumerate(self._tracks.items()):
            seen = [(frame, estimate.box) for frame, estimate in estimates.items() if estimate.box]
            if not seen:
                continue
            put(f'  <track id="{number}" label="{label}" source="semi-auto">\n')
            for frame, box in seen:
                put(_cvat_box(frame, box, id, outside=False))
                # CVAT shows a box on every later frame until one is marked outside.
                following = estimates.get(frame + 1)
                if frame + 1 < frames and not (following and following.box):
                    put(_cvat_box(frame + 1, box, id, outside=True))
            put("  </track>\n")
        put("</annotations>\n")


def _cvat_box(frame: int, box: Box, id: str, outside: bool) -> str:
    return (
        f'    <box frame="{frame}" keyframe="1" outside="{outside:d}" occluded="0" z_order="0" '
        f'xtl="{box.x:.2f}" ytl="{box.y:.2f}" xbr="{box.x + box.width:.2f}" ybr="{box.y + box.height:.2f}">'
        f'<attribute name="name">{_xml(id)}</attribute></box>\n'
    )


def _xml(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text), {'"': "&quot;", "\r": "&#13;"})


def exporter(format: Format | str, stream: TextIO, clip: Clip) -> Exporter:
    kinds: dict[str, type[Exporter]] = {"csv": _Csv, "jsonl": _JsonLines, "mot": _Mot, "cvat": _Cvat}
    return kinds[Format(format)](stream, clip)
