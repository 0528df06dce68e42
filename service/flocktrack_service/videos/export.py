"""A video's tracks as a stream of bytes, in any format."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

from flocktrack_service.errors import InvalidInput
from flocktrack_service.exports import Clip, Format, Sampling, exporter
from flocktrack_service.exports.archive import File, zipped
from flocktrack_service.exports.base import PIECE, spool
from flocktrack_service.exports.datasets import picture_stem, yolo_description, yolo_labels
from flocktrack_service.media.encoding import as_jpeg
from flocktrack_service.media.footage import Footage
from flocktrack_service.videos.pictures import Pictures
from flocktrack_service.videos.tracks import Tracks

_SILENT_FRAMES = 200


@dataclass(frozen=True)
class ExportOptions:
    format: Format = Format.CSV
    start: int = 0
    stop: int | None = None
    every: int = 1
    uncertain: bool = False
    """These two are `Sampling`'s, for YOLO and COCO."""
    images: bool = False
    """Whether COCO comes with its pictures, as YOLO always does."""

    def __post_init__(self) -> None:
        if self.every < 1:
            raise InvalidInput(f"every is a whole number from 1, not {self.every}")
        if not self.format.is_dataset and (self.sampling != Sampling() or self.images):
            raise InvalidInput(f"every, uncertain and images are for yolo and coco, not for {self.format}")

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.every, self.uncertain)

    @property
    def needs_pictures(self) -> bool:
        return self.images or self.format is Format.YOLO

    @property
    def suffix(self) -> str:
        return ".zip" if self.needs_pictures else self.format.suffix

    @property
    def media_type(self) -> str:
        return "application/zip" if self.needs_pictures else self.format.media_type


def export(
    tracks: Tracks, name: str, options: ExportOptions, footage: Footage | None = None
) -> Generator[bytes, None, None]:
    """`name` is the video's. The footage is needed only for an export with pictures.

    Some chunks are empty, so that a caller regains control while frames give nothing.
    """
    if not options.needs_pictures:
        yield from _text(tracks, name, options)
    elif footage is None:
        raise TypeError("an export with pictures needs the footage")
    else:
        with closing(dataset_files(tracks, name, options, footage)) as files:
            yield from zipped(files, tracks.cache.folder)


def dataset_files(
    tracks: Tracks, name: str, options: ExportOptions, footage: Footage
) -> Generator[File, None, None]:
    """Each file of a training set with pictures, under its path in the set."""
    clip, is_yolo = _clip(tracks, name), options.format is Format.YOLO
    numbers = {label: number for number, label in enumerate(clip.classes)}
    tracks.timeline.guide(footage)
    with closing(Pictures(footage)) as pictures:
        for frame, _, estimates in tracks.frames(options.start, options.stop):
            if frame % _SILENT_FRAMES == 0:
                yield None
            if (boxes := options.sampling.boxes(frame, estimates, clip)) is not None:
                stem = picture_stem(clip, frame)
                yield f"images/train/{stem}.jpg", io.BytesIO(as_jpeg(pictures.shot(frame).pixels))
                if is_yolo:
                    yield f"labels/train/{stem}.txt", io.BytesIO(yolo_labels(boxes, clip, numbers).encode())
    if is_yolo:
        yield "data.yaml", io.BytesIO(yolo_description(clip).encode())
        return
    with spool(tracks.cache.folder) as file:
        for piece in _text(tracks, name, options):
            file.write(piece)
            yield None
        yield "annotations/instances_train.json", file


def _clip(tracks: Tracks, name: str) -> Clip:
    return Clip(name, list(tracks.keyframes.objects), tracks.timeline.size, labels=tracks.keyframes.labels)


def _text(tracks: Tracks, name: str, options: ExportOptions) -> Iterator[bytes]:
    text = io.StringIO(newline="")

    def taken() -> bytes:
        piece = text.getvalue().encode(errors="replace")
        text.seek(0)
        text.truncate()
        return piece

    writer = exporter(options.format, text, _clip(tracks, name), options.sampling, tracks.cache.folder)
    for tracked in tracks.frames(options.start, options.stop):
        writer.write(*tracked)
        if text.tell() >= PIECE or tracked.frame % _SILENT_FRAMES == 0:
            yield taken()
    for piece in writer.ending(frames=tracks.timeline.frames):
        text.write(piece)
        if text.tell() >= PIECE:
            yield taken()
    yield taken()
