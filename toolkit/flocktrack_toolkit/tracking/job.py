"""What to track, and the order in which frames and boxes are shown to the tracker."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from flocktrack import Box, Estimate
from flocktrack.errors import InvalidBox
from flocktrack.estimate import LOST
from flocktrack_service.media.footage import Footage, Shot
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.tracking.engines import Followed, Local, Remote, Step
from flocktrack_toolkit.tracking.marks import Mark

ABSENT = replace(LOST)
"""Equal to `LOST`, but another object: the user said so, and there is nothing to review."""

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
    ) -> None:
        self.footage, self.start, self.stop, self.backwards = footage, start, stop, backwards
        self.marks = list(marks)
        self.ids = list(dict.fromkeys(mark.id for mark in self.marks))
        self.edits = _edits(self.marks)
        self._firsts: dict[str, int] = {}
        for frame, boxes in self.edits.items():
            for id in (id for id, box in boxes.items() if box):
                self._firsts.setdefault(id, frame)
        if not self._firsts:
            raise InvalidInput("there is no box to start from")
        if start < 0 or (stop is not None and stop <= start):
            raise InvalidInput(f"there are no frames from {start} up to {stop}")
        if not backwards and stop is not None and min(self._firsts.values()) >= stop:
            raise InvalidInput(f"no box comes before frame {stop}; track backwards to reach these frames")
        if footage.live and (backwards or list(self.edits) != [start]):
            raise InvalidInput(
                "a camera takes boxes on its first frame only, and cannot be tracked backwards"
            )

    @property
    def frames_backwards(self) -> int:
        return max(0, max(self._firsts.values()) - self.start) if self.backwards else 0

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

    def follow_backwards(self, engine: Local | Remote) -> Followed:
        """Each object from its first box back to `start`, last frame first."""
        firsts = {id: frame for id, frame in self._firsts.items() if self.backwards and frame > self.start}
        if not firsts:
            return
        edits = _edits(Mark(frame, id, self.edits[frame][id]) for id, frame in firsts.items())
        shots = self.footage.rewind(self.start, max(edits) + 1)
        steps = _steps(shots, dict(reversed(edits.items())), direction=-1)
        with closing(engine.follow(steps, live=False)) as followed:
            for shot, estimates in followed:
                if self.stop is None or shot.frame < self.stop:
                    yield shot, {id: one for id, one in estimates.items() if shot.frame < firsts[id]}

    def follow_forwards(self, engine: Local | Remote) -> Followed:
        """Every frame from `start`. An object whose box comes earlier is tracked up to it unreported."""
        latest = {id: frame for frame, boxes in self.edits.items() if frame <= self.start for id in boxes}
        first = min(latest.values(), default=self.start)
        shots = self.footage.read_ahead(first, self.stop)
        steps = _steps(shots, {frame: boxes for frame, boxes in self.edits.items() if frame >= first})
        absent: dict[str, Estimate] = {}
        last = -1
        with closing(shots), closing(engine.follow(steps, self.footage.live)) as followed:
            for shot, estimates in followed:
                absent |= {id: ABSENT for id, box in self.edits.get(shot.frame, {}).items() if not box}
                if (last := shot.frame) >= self.start:
                    yield shot, absent | estimates
        unreached = [self.start, *(frame for frame in self.edits if self.stop is None or frame < self.stop)]
        if max(unreached) > last:
            raise InvalidInput(f"{self.footage.name} ends before frame {max(unreached)}")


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


def _steps(shots: Iterable[Shot], edits: Edits, direction: int = 1) -> Iterator[Step]:
    """Both are in the order of `direction`."""
    active: set[str] = set()
    last, due = None, deque(edits)
    for shot in shots:
        if due and (shot.frame - due[0]) * direction > 0:
            raise InvalidInput(f"frame {due[0]} has a box, but cannot be read; put the box on another frame")
        boxes = edits[due.popleft()] if due and due[0] == shot.frame else {}
        put = {id: box for id, box in boxes.items() if box}
        remove = [id for id in boxes if id in active and id not in put]
        active.update(put)
        active.difference_update(remove)
        yield Step(shot, 0 if last is None else abs(shot.frame - last) - 1, put, remove)
        last = shot.frame
