"""Tracks in the formats of other tools, written to a text stream a frame at a time.

writer = exporter("cvat", stream, Clip("match.mp4", ["ball"], (1280, 720)))
writer.write(frame, time_s, {"ball": estimate})
writer.finish()
"""

from pathlib import Path
from typing import TextIO

from flocktrack.keyframes.rows import ABSENT
from flocktrack_service.exports.base import Clip, Exporter, Format
from flocktrack_service.exports.cvat import Cvat
from flocktrack_service.exports.datasets import Coco, Sampling
from flocktrack_service.exports.names import as_cell, from_cell, id_number, mot_numbers
from flocktrack_service.exports.tables import COLUMNS, Csv, JsonLines, Mot

__all__ = [
    "ABSENT",
    "COLUMNS",
    "Clip",
    "Exporter",
    "Format",
    "Sampling",
    "as_cell",
    "exporter",
    "from_cell",
    "id_number",
    "mot_numbers",
]


def exporter(
    format: Format | str,
    stream: TextIO,
    clip: Clip,
    sampling: Sampling | None = None,
    scratch: Path | None = None,
) -> Exporter:
    """For any format but YOLO, which is many files. What must wait for the end goes to disk in `scratch`."""
    match Format(format):
        case Format.CVAT:
            return Cvat(stream, clip, scratch)
        case Format.COCO:
            return Coco(stream, clip, sampling or Sampling(), scratch)
        case lines:
            kinds: dict[Format, type[Exporter]] = {Format.CSV: Csv, Format.JSONL: JsonLines, Format.MOT: Mot}
            return kinds[lines](stream, clip)
