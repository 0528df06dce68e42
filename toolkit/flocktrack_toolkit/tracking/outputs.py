"""Where a job's results go. Each file is named `….partial` until it is complete."""

import csv
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from flocktrack import Estimate
from flocktrack_service.exports import Clip, Format, as_cell, exporter, mot_numbers
from flocktrack_toolkit.drawing import VideoWriter, annotate, container_for
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import completing
from flocktrack_toolkit.footage import Shot

STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Outputs:
    table: Path | None = None
    format: Format | None = None
    """By default, from the table's suffix."""
    video: Path | None = None
    label: str = "object"

    @property
    def table_format(self) -> Format:
        if self.format or self.table in (None, STANDARD_OUTPUT):
            return self.format or Format.CSV
        by_suffix = {format.suffix: format for format in Format}
        if self.table is None or self.table.suffix.lower() not in by_suffix:
            raise InvalidInput(
                f"give a format, or end the name {self.table} with {', '.join(by_suffix)}; "
                "for a video, use --video"
            )
        return by_suffix[self.table.suffix.lower()]

    def ids_file(self, ids: list[str]) -> Path | None:
        """Names MOTChallenge's numbers, if they differ from the ids."""
        renumbered = any(id != str(number) for id, number in mot_numbers(ids).items())
        if self.table and self.table != STANDARD_OUTPUT and self.table_format is Format.MOT and renumbered:
            return self.table.with_suffix(".ids.csv")
        return None

    def paths(self, ids: list[str]) -> list[Path]:
        if self.video:
            container_for(self.video)
        return [
            path for path in (self.table, self.video, self.ids_file(ids)) if path and path != STANDARD_OUTPUT
        ]


class Recorder:
    """Writes the outputs. Whatever ends the `files` stack, they are left readable."""

    def __init__(self, outputs: Outputs, clip: Clip, rate: float, files: ExitStack) -> None:
        self.more_frames = True
        """Whether the footage goes on after the last frame written."""
        self._stream: TextIO | None = None
        self._video: VideoWriter | None = None
        if ids_file := outputs.ids_file(list(clip.ids)):
            rows = ((number, as_cell(id)) for id, number in mot_numbers(clip.ids).items())
            with completing(ids_file) as path, _open(path) as stream:
                csv.writer(stream).writerows([("number", "id"), *rows])
        if outputs.table == STANDARD_OUTPUT:
            self._stream = sys.stdout
        elif outputs.table:
            self._stream = files.enter_context(_open(files.enter_context(completing(outputs.table))))
        if self._stream:
            self._exporter = exporter(outputs.table_format, self._stream, clip)
            files.callback(lambda: self._exporter.finish(self.more_frames))
        if outputs.video:
            path = files.enter_context(completing(outputs.video))
            self._video = VideoWriter(path, container_for(outputs.video), rate)
            files.callback(self._video.close)

    def write_rows(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        if self._stream:
            self._exporter.write(frame, time_s, estimates)
            self._stream.flush()

    def write_picture(self, shot: Shot, estimates: Mapping[str, Estimate]) -> None:
        if self._video:
            self._video.write(shot._replace(pixels=annotate(shot.pixels, estimates, shot.frame)))


def _open(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="replace", newline="")
