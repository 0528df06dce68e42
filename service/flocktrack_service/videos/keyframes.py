"""What a user drew on a video."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flocktrack import Box
from flocktrack.errors import InvalidBox
from flocktrack_service.errors import InvalidInput
from flocktrack_service.videos.timeline import Timeline


class Keyframe(NamedTuple):
    frame: int
    box: Box | None
    """None says that the object is absent until its next box."""


class LabelledObject(NamedTuple):
    id: str
    keyframes: Sequence[Keyframe]
    label: str = "object"
    """Its class."""


class Keyframes:
    """Every object's keyframes, checked and in order."""

    def __init__(self, objects: Iterable[LabelledObject], backwards: bool = False) -> None:
        """With `backwards`, each object is also tracked back from its first box."""
        self.backwards = backwards
        self.objects: dict[str, LabelledObject] = {}
        for one in objects:
            if one.id in self.objects:
                raise InvalidInput(f"there are two objects with the id {one.id!r}")
            self.objects[one.id] = one._replace(keyframes=_in_order(one))

    @property
    def labels(self) -> dict[str, str]:
        return {id: one.label for id, one in self.objects.items()}

    def check(self, timeline: Timeline) -> None:
        """Raise if a keyframe does not fit the video, as far as it has been read."""
        for id, one in self.objects.items():
            for frame, box in one.keyframes:
                where = f"object {id!r} on frame {frame}"
                if timeline.frames is not None and frame >= timeline.frames:
                    raise InvalidInput(f"{where}: the video ends with frame {timeline.frames - 1}")
                if box and timeline.lacks(frame):
                    raise InvalidInput(f"{where}: that frame cannot be read; put the box on another")
                try:
                    if box and timeline.size:
                        box.check_inside(*timeline.size)
                except InvalidBox as error:
                    raise type(error)(f"{where}: {error}") from None


def _in_order(one: LabelledObject) -> list[Keyframe]:
    boxes: dict[int, Box | None] = {}
    for frame, box in one.keyframes:
        if frame < 0:
            raise InvalidInput(f"object {one.id!r}: frames count from 0, so there is no frame {frame}")
        if frame in boxes:
            raise InvalidInput(f"object {one.id!r} has two keyframes on frame {frame}")
        try:
            boxes[frame] = None if box is None else Box.checked(box)
        except InvalidBox as error:
            raise InvalidBox(f"object {one.id!r} on frame {frame}: {error}") from None
    return [Keyframe(frame, boxes[frame]) for frame in sorted(boxes)]
