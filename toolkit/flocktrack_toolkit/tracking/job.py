"""What to track."""

from collections import Counter
from collections.abc import Iterable, Iterator

from flocktrack import Box
from flocktrack.errors import InvalidBox
from flocktrack_service.media.footage import Footage
from flocktrack_service.videos import Keyframe, Keyframes, LabelledObject
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.tracking.marks import Mark

COPIED_FRAMES = 25
"""Nobody draws this many boxes on consecutive frames: they are an earlier run's output."""

Edits = dict[int, dict[str, Box | None]]


class Job:
    """Marks on footage, and the frames from `start` up to `stop` to report."""

    def __init__(
        self,
        footage: Footage,
        marks: Iterable[Mark],
        start: int = 0,
        stop: int | None = None,
        backwards: bool = False,
        label: str = "object",
    ) -> None:
        """`label` is for the objects whose marks give none."""
        self.footage, self.start, self.stop, self.backwards = footage, start, stop, backwards
        self.marks = list(marks)
        self.ids = list(dict.fromkeys(mark.id for mark in self.marks))
        self.edits = _edits(self.marks)
        labels = _labels(self.marks)
        objects = {id: list[Keyframe]() for id in self.ids}
        for frame, boxes in self.edits.items():
            for id, box in boxes.items():
                objects[id].append(Keyframe(frame, box))
        self.keyframes = Keyframes(
            (LabelledObject(id, drawn, labels.get(id, label)) for id, drawn in objects.items()), backwards
        )
        first = min((mark.frame for mark in self.marks if mark.box is not None), default=None)
        if first is None:
            raise InvalidInput("there is no box to start from")
        if start < 0 or (stop is not None and stop <= start):
            raise InvalidInput(f"there are no frames from {start} up to {stop}")
        if not backwards and stop is not None and first >= stop:
            raise InvalidInput(f"no box comes before frame {stop}; track backwards to reach these frames")
        if footage.live and (backwards or list(self.edits) != [start]):
            raise InvalidInput(
                "a camera takes boxes on its first frame only, and cannot be tracked backwards"
            )

    @property
    def length(self) -> int | None:
        """About how many frames it reports."""
        end = min(filter(None, [self.stop, self.footage.expected]), default=None)
        return end and max(0, end - self.start)

    def misfits(self) -> list[str]:
        """The marks that lie outside the picture or after the end. Raises if the footage cannot be read."""
        if self.footage.live:
            return []
        size, problems, end = self.footage.size, [], None
        for mark in sorted(self.marks, key=lambda mark: mark.frame):
            # The declared length is only a hint, so a mark beyond it is looked up.
            if (
                end is None
                and mark.frame >= (self.footage.expected or 0)
                and not self.footage.shot(mark.frame)
            ):
                end = mark.frame
            try:
                if end is not None:
                    problems.append(mark.problem(f"{self.footage.name} ends before frame {mark.frame}"))
                elif mark.box is not None:
                    Box(*mark.box).check_inside(*size)
            except InvalidBox as error:
                problems.append(mark.problem(error))
        return problems

    def doubts(self) -> Iterator[str]:
        """What is allowed, but probably not what the user meant."""
        if self.footage.live:
            return
        width, height = self.footage.size
        drawn = [(mark, box) for mark in self.marks if (box := self.edits[mark.frame][mark.id])]
        # Corners always pass this test, so one box that fails it clears the others.
        if all(box.x < box.width <= width and box.y < box.height <= height for _, box in drawn):
            for mark, box in drawn:
                if box.x + box.width > width or box.y + box.height > height:
                    yield mark.problem(
                        f"it reaches outside the {width}x{height} picture; if those are two corners, write "
                        f"{box.x:g},{box.y:g},{box.width - box.x:g},{box.height - box.y:g}"
                    )
                    break
        repeats = Counter(mark.id for mark, _ in drawn if mark.id in self.edits.get(mark.frame - 1, ()))
        for id, count in repeats.items():
            if count >= COPIED_FRAMES:
                yield (
                    f"object {id!r} has boxes on {count + 1} consecutive frames, which are only copied; "
                    "to track on from a correction, delete the rows after it"
                )


def _edits(marks: Iterable[Mark]) -> Edits:
    """By frame, in order."""
    edits: Edits = {}
    problems = []
    for mark in marks:
        try:
            if not isinstance(mark.id, str) or not isinstance(mark.frame, int) or mark.frame < 0:
                raise ValueError("a mark is a frame number from 0, an id that is a string, and a box")
            box = None if mark.box is None else Box.checked(mark.box)
            if edits.setdefault(mark.frame, {}).setdefault(mark.id, box) != box:
                raise ValueError(f"object {mark.id!r} already has another box on frame {mark.frame}")
        except ValueError as error:
            problems.append(mark.problem(error))
    raise_all(problems)
    return dict(sorted(edits.items()))


def _labels(marks: Iterable[Mark]) -> dict[str, str]:
    labels: dict[str, str] = {}
    raise_all(
        [
            mark.problem(f"object {mark.id!r} already has the label {labels[mark.id]!r}")
            for mark in marks
            if mark.label and labels.setdefault(mark.id, mark.label) != mark.label
        ]
    )
    return labels
