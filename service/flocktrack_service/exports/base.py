"""What all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, TextIO

from flocktrack import Estimate

PIECE = 1 << 16
"""About how many bytes of an export are handed on at once."""


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    MOT = "mot"
    CVAT = "cvat"
    COCO = "coco"
    YOLO = "yolo"

    @property
    def suffix(self) -> str:
        return {"mot": ".txt", "cvat": ".xml", "coco": ".json", "yolo": ".zip"}.get(self, f".{self}")

    @property
    def media_type(self) -> str:
        return {"csv": "text/csv", "mot": "text/plain"}.get(self, f"application/{self.suffix[1:]}")

    @property
    def is_dataset(self) -> bool:
        """Whether it is for training a detector."""
        return self in (Format.COCO, Format.YOLO)


class Clip(NamedTuple):
    """What an export says about the footage."""

    name: str
    ids: Sequence[str]
    """Every object that will be written."""
    size: tuple[int, int] | None = None
    label: str = "object"
    """The class of any object that is not in `labels`."""
    labels: Mapping[str, str] = {}

    def label_of(self, id: str) -> str:
        return self.labels.get(id, self.label)

    @property
    def classes(self) -> list[str]:
        """Sorted, so that videos with the same labels number them alike."""
        return sorted({self.label_of(id) for id in self.ids})


class Exporter(ABC):
    def __init__(self, stream: TextIO, clip: Clip) -> None:
        """Open a file with `newline=""`."""
        self._stream, self._clip = stream, clip

    @abstractmethod
    def write(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        """Call with rising frame numbers."""

    def ending(self, more_frames: bool = False, frames: int | None = None) -> Iterator[str]:
        """The rest of the text, in pieces.

        `more_frames`: the video goes on after the last frame written, so tracks must be seen to end.
        `frames` is the video's length, if that is known.
        """
        return iter(())

    def finish(self, more_frames: bool = False, frames: int | None = None) -> None:
        """Write the `ending`."""
        self._stream.writelines(self.ending(more_frames, frames))


def spool(scratch: Path | None) -> IO[bytes]:
    """A file without a name, which stays in memory while it is small."""
    return SpooledTemporaryFile(16 * PIECE, dir=str(scratch) if scratch else None)


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(PIECE), b"")
