"""The formats with a line for each object and frame."""

import csv
import functools
import json
from abc import abstractmethod
from collections.abc import Mapping
from typing import TextIO

from flocktrack import Box, Estimate
from flocktrack_service.exports.base import Clip, Exporter
from flocktrack_service.exports.names import as_cell, mot_numbers

COLUMNS = ("video", "frame", "time_s", "id", *Box._fields, "confidence", "status", "tracker")


class _Lines(Exporter):
    def write(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        for id, estimate in estimates.items():
            self._row(frame, time_s, id, estimate)

    @abstractmethod
    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None: ...


def _fields(video: str, frame: int, time_s: float | None, id: str, estimate: Estimate) -> list[object]:
    box = [round(value, 2) for value in estimate.box] if estimate.box else [None] * 4
    time_s = time_s and round(time_s, 6)
    return [video, frame, time_s, id, *box, round(estimate.confidence, 4), estimate.status, estimate.tracker]


class Csv(_Lines):
    def __init__(self, stream: TextIO, clip: Clip) -> None:
        super().__init__(stream, clip)
        self._writer = csv.writer(stream)
        self._writer.writerow(COLUMNS)
        self._cell = functools.cache(as_cell)

    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        fields = _fields(self._clip.name, frame, time_s, id, estimate)
        self._writer.writerow([self._cell(field) if isinstance(field, str) else field for field in fields])


class JsonLines(_Lines):
    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        fields = _fields(self._clip.name, frame, time_s, id, estimate)
        self._stream.write(json.dumps(dict(zip(COLUMNS, fields, strict=True))) + "\n")


class Mot(_Lines):
    def __init__(self, stream: TextIO, clip: Clip) -> None:
        super().__init__(stream, clip)
        self._numbers = mot_numbers(clip.ids)

    def _row(self, frame: int, time_s: float | None, id: str, estimate: Estimate) -> None:
        if estimate.box:
            box = ",".join(f"{value:.2f}" for value in estimate.box.moved(1, 1))
            self._stream.write(f"{frame + 1},{self._numbers[id]},{box},{estimate.confidence:.4f},-1,-1,-1\n")
