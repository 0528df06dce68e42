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
from flocktrack_service.videos import ExportOptions
from flocktrack_toolkit.drawing import VideoWriter, annotate, container_for
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import completing
from flocktrack_toolkit.tracking.training_sets import check_folder, is_archive

STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Outputs:
    table: Path | None = None
    format: Format | None = None
    """By default, from the table's suffix."""
    video: Path | None = None
    every: int = 1
    uncertain: bool = False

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

    @property
    def options(self) -> ExportOptions:
        """COCO has its pictures with it, unless it goes to a JSON file or is printed."""
        format, table = self.table_format, self.table or STANDARD_OUTPUT
        images = format is Format.COCO and table != STANDARD_OUTPUT and table.suffix.lower() != ".json"
        if format is Format.YOLO and table == STANDARD_OUTPUT:
            raise InvalidInput("a yolo set is many files; give --out a folder or a .zip")
        return ExportOptions(format, every=self.every, uncertain=self.uncertain, images=images)

    @property
    def training_set(self) -> Path | None:
        """Where one with pictures goes. It is written once all frames are tracked."""
        return self.table if self.options.needs_pictures else None

    def ids_file(self, ids: list[str]) -> Path | None:
        """Names MOTChallenge's numbers, if they differ from the ids."""
        renumbered = any(id != str(number) for id, number in mot_numbers(ids).items())
        if self.table and self.table != STANDARD_OUTPUT and self.table_format is Format.MOT and renumbered:
            return self.table.with_suffix(".ids.csv")
        return None

    def check(self, ids: list[str]) -> list[Path]:
        """The plain files among the `paths`. Raises if a folder among them is not one to write in."""
        folder = self.training_set if self.training_set and not is_archive(self.training_set) else None
        if folder:
            check_folder(folder)
        return [path for path in self.paths(ids) if path != folder]

    def paths(self, ids: list[str]) -> list[Path]:
        if self.video:
            container_for(self.video)
        return [
            path for path in (self.table, self.video, self.ids_file(ids)) if path and path != STANDARD_OUTPUT
        ]


class Recorder:
    """Writes the outputs. Whatever ends the `files` stack, those that are left are valid."""

    def __init__(
        self, outputs: Outputs, clip: Clip, footage: Footage, files: ExitStack, scratch: Path
    ) -> None:
        self.more_frames = True
        """Whether the footage goes on after the last frame written."""
        self.frames: int | None = None
        """Its length, if that is known."""
        self._ids = clip.ids
        self._table: _Table | None = None
        self._video: VideoWriter | None = None
        # All are claimed before any is written, and closed before any is named complete.
        self.unfinished = {
            path: files.enter_context(completing(path))
            for path in outputs.paths(list(clip.ids))
            if path != outputs.training_set
        }
        if outputs.table and not outputs.training_set:
            path = self.unfinished.get(outputs.table)
            self._table = table = _Table(files.enter_context(path.open("wb", buffering=0)) if path else None)
            self._exporter = exporter(
                outputs.table_format, table.text, clip, outputs.options.sampling, scratch
            )
            table.is_one_piece = outputs.table_format in (Format.CVAT, Format.COCO)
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
            self._video.write(shot._replace(pixels=annotate(shot.pixels, estimates, shot.frame, self._ids)))

    def _finish_table(self, table: "_Table") -> None:
        for piece in self._exporter.ending(self.more_frames, self.frames):
            table.text.write(piece)
            table.commit()
        table.commit()


class _Table:
    """Text that reaches its file in whole pieces, so that a full disk leaves no half of a row."""

    def __init__(self, file: io.FileIO | None) -> None:
        """Without a file, it is printed."""
        self.text = io.StringIO(newline="")
        self.is_one_piece = False
        """Whether it is of no use without its end."""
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
                self._file.truncate(0 if self.is_one_piece else whole)
                raise OSError(error.errno, error.strerror, self._file.name) from None
