"""Where a job's results go. Each file is named `….partial` until it is complete."""

import csv
import io
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from flocktrack import Estimate
from flocktrack_service.exports import Clip, Format, as_cell, exporter, mot_numbers
from flocktrack_service.media.footage import Footage, Shot
from flocktrack_toolkit.drawing import VideoWriter, annotate, container_for
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import completing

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
    """Writes the outputs. Whatever ends the `files` stack, those that are left are valid."""

    def __init__(self, outputs: Outputs, clip: Clip, footage: Footage, files: ExitStack) -> None:
        self.more_frames = True
        """Whether the footage goes on after the last frame written."""
        self._table: _Table | None = None
        self._video: VideoWriter | None = None
        # All are claimed before any is written, and closed before any is named complete.
        self.unfinished = {
            path: files.enter_context(completing(path)) for path in outputs.paths(list(clip.ids))
        }
        if outputs.table:
            path = self.unfinished.get(outputs.table)
            self._table = table = _Table(files.enter_context(path.open("wb", buffering=0)) if path else None)
            self._exporter = exporter(outputs.table_format, table.text, clip)
            files.callback(self._finish_table, table)
        if ids_file := outputs.ids_file(list(clip.ids)):
            with self.unfinished[ids_file].open("wb", buffering=0) as file:
                ids = _Table(file)
                rows = ((number, as_cell(id)) for id, number in mot_numbers(clip.ids).items())
                csv.writer(ids.text).writerows([("number", "id"), *rows])
                ids.commit()
        if outputs.video:
            path, container = self.unfinished[outputs.video], container_for(outputs.video)
            self._video = VideoWriter(path, container, footage.rate, footage.pixel_aspect)
            files.callback(self._video.close)

    def write_rows(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        if self._table:
            self._exporter.write(frame, time_s, estimates)
            self._table.commit()

    def write_picture(self, shot: Shot, estimates: Mapping[str, Estimate]) -> None:
        if self._video:
            self._video.write(shot._replace(pixels=annotate(shot.pixels, estimates, shot.frame)))

    def _finish_table(self, table: "_Table") -> None:
        self._exporter.finish(self.more_frames)
        table.commit()


class _Table:
    """Text that reaches its file in whole pieces, so that a full disk leaves no half of a row."""

    def __init__(self, file: io.FileIO | None) -> None:
        """Without a file, it is printed."""
        self.text = io.StringIO(newline="")
        self._file, self._failed = file, False

    def commit(self) -> None:
        piece = self.text.getvalue()
        self.text.seek(0)
        self.text.truncate()
        if not self._file:
            sys.stdout.write(piece)
            sys.stdout.flush()
        elif not self._failed:
            whole, rest = self._file.tell(), memoryview(piece.encode(errors="replace"))
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                self._failed = True
                self._file.truncate(whole)
                raise OSError(error.errno, error.strerror, self._file.name) from None
