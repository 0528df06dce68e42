"""Training sets for detectors: YOLO and COCO."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import NamedTuple, TextIO

from flocktrack import Box, Estimate, Status
from flocktrack.keyframes.rows import ABSENT
from flocktrack_service.exports.base import Clip, Exporter, pieces, spool
from flocktrack_service.exports.names import mot_numbers

_LEAST_SIDE = 1.0
"""Pixels of a box that must be in the picture."""


class Sampling(NamedTuple):
    every: int = 1
    """Only the frames whose number is a multiple of this."""
    uncertain: bool = False
    """Whether doubtful boxes go in too."""

    def boxes(self, frame: int, estimates: Mapping[str, Estimate], clip: Clip) -> dict[str, Box] | None:
        """Clipped to the picture. None if the frame stays out of the set."""
        # Without its doubtful box, a picture would teach that the object is background.
        doubtful = not self.uncertain and any(one.status is Status.UNCERTAIN for one in estimates.values())
        if frame % self.every or doubtful:
            return None
        boxes = {id: box for id, one in estimates.items() if one.box and (box := _clipped(one.box, clip))}
        # A picture without boxes teaches that nothing is there, which only the user can know.
        return boxes if boxes or all(estimates.get(id) is ABSENT for id in clip.ids or [""]) else None


def _size(clip: Clip) -> tuple[int, int]:
    if not clip.size:
        raise ValueError("a training set needs the picture's size")
    return clip.size


def _clipped(box: Box, clip: Clip) -> Box | None:
    width, height = _size(clip)
    x, y = max(0.0, box.x), max(0.0, box.y)
    inside = Box(x, y, min(box.x + box.width, width) - x, min(box.y + box.height, height) - y)
    return inside if min(inside.width, inside.height) >= _LEAST_SIDE else None


def picture_stem(clip: Clip, frame: int) -> str:
    """With the video's name, so that the sets of several videos can be put together."""
    video = re.sub(r"[^\w-]+", "_", PurePath(clip.name).stem).encode()[:100].decode(errors="ignore")
    return f"{video.strip('_-') or 'frame'}_{frame:06d}"


def yolo_labels(boxes: Mapping[str, Box], clip: Clip, numbers: Mapping[str, int]) -> str:
    width, height = _size(clip)
    return "".join(
        f"{numbers[clip.label_of(id)]} {box.centre[0] / width:.6f} {box.centre[1] / height:.6f} "
        f"{box.width / width:.6f} {box.height / height:.6f}\n"
        for id, box in boxes.items()
    )


def yolo_description(clip: Clip) -> str:
    """The text of `data.yaml`."""
    names = "".join(f"\n  {number}: {_yaml(label)}" for number, label in enumerate(clip.classes))
    return (
        "train: images/train\n"
        "# Frames of one video are too alike to test each other: point val at another video's.\n"
        f"val: images/train\nnames:{names or ' {}'}\n"
    )


def _yaml(text: str) -> str:
    plain = (one if one.isprintable() and one not in '"\\' else f"\\U{ord(one):08x}" for one in text)
    return f'"{"".join(plain)}"'


class Coco(Exporter):
    """Images are listed as they come. Their annotations follow them, and wait on disk until the end."""

    def __init__(self, stream: TextIO, clip: Clip, sampling: Sampling, scratch: Path | None) -> None:
        super().__init__(stream, clip)
        self._sampling, self._spool = sampling, spool(scratch)
        self._categories = {label: number for number, label in enumerate(clip.classes, 1)}
        self._tracks = mot_numbers(clip.ids)
        self._images = self._annotations = 0
        head = {
            "info": {"description": clip.name},
            "licenses": [],
            "categories": [
                {"id": number, "name": label, "supercategory": ""}
                for label, number in self._categories.items()
            ],
        }
        stream.write(json.dumps(head)[:-1] + ',\n"images": [')

    def write(self, frame: int, time_s: float | None, estimates: Mapping[str, Estimate]) -> None:
        boxes = self._sampling.boxes(frame, estimates, self._clip)
        if boxes is None:
            return
        width, height = _size(self._clip)
        name = f"{picture_stem(self._clip, frame)}.jpg"
        # Some tools take the id 0 for none.
        image = {"id": frame + 1, "file_name": name, "width": width, "height": height, "frame": frame}
        self._stream.write(_entry(image, self._images))
        self._images += 1
        for id, box in boxes.items():
            x, y, right, bottom = (
                round(side, 2) for side in (*box[:2], box.x + box.width, box.y + box.height)
            )
            annotation = {
                "id": self._annotations + 1,
                "image_id": frame + 1,
                "category_id": self._categories[self._clip.label_of(id)],
                "bbox": [x, y, round(right - x, 2), round(bottom - y, 2)],
                "area": round(box.width * box.height, 2),
                "iscrowd": 0,
                "segmentation": [],
                "attributes": {
                    "name": id,
                    "track_id": self._tracks[id],
                    "occluded": estimates[id].status is Status.UNCERTAIN,
                },
            }
            self._spool.write(_entry(annotation, self._annotations).encode())
            self._annotations += 1

    def ending(self, more_frames: bool = False, frames: int | None = None) -> Iterator[str]:
        with self._spool:
            yield '],\n"annotations": ['
            yield from (piece.decode("ascii") for piece in pieces(self._spool))
            yield "]}\n"


def _entry(value: object, index: int) -> str:
    return f"{',' * bool(index)}\n{json.dumps(value)}"
