"""Passes in progress, and the order in which they are shown the frames that they share."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from flocktrack import Estimate, FlocktrackError
from flocktrack.keyframes.rows import as_rows, drawn
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage import Shot
from flocktrack_service.videos.cache import RowFile
from flocktrack_service.videos.stretches import Pass
from flocktrack_service.videos.trackers import PassTracker, Update

_BATCH = 16
"""Rows that are stored at once."""


class PassWriter:
    """Stores a pass's rows. A frame that was missed repeats the one before it."""

    def __init__(self, file: RowFile, first: Estimate) -> None:
        self.stored, self.count = 0, 1
        self._file, self._waiting, self._last = file, [first], first

    def add(self, estimate: Estimate) -> None:
        self._waiting.append(estimate)
        self._last, self.count = estimate, self.count + 1
        if len(self._waiting) >= _BATCH:
            self.flush()

    def fill(self, count: int) -> None:
        while self.count < count:
            self.add(self._last)

    def flush(self) -> None:
        if self._waiting:
            self._file.write(self.stored, as_rows(self._waiting))
            self.stored, self._waiting = self.stored + len(self._waiting), []


class Run:
    """One pass, from its keyframe until it has `length` rows."""

    def __init__(self, origin: Pass, length: int, file: RowFile, tracker: PassTracker) -> None:
        self.origin, self.length, self.writer = origin, length, PassWriter(file, drawn(origin.box))
        ends = origin.frame, origin.frame + (length - 1) * origin.direction
        self.frames = range(min(ends), max(ends) + 1)
        self.is_over = False
        self._tracker, self._resources = tracker, ExitStack()
        self._update: Update | None = None

    @property
    def has_started(self) -> bool:
        return self._update is not None

    def row_of(self, frame: int) -> int:
        return (frame - self.origin.frame) * self.origin.direction

    def step(self, shot: Shot) -> None:
        row = self.row_of(shot.frame)
        if row and not self._update:
            raise unreadable(self.origin.frame)
        skipped = row - self.writer.count
        self.writer.fill(min(row, self.length))
        try:
            if not self._update:
                self._update = self._resources.enter_context(
                    self._tracker.following(shot.pixels, self.origin.box)
                )
            elif row < self.length:
                self.writer.add(self._update(shot.pixels, skipped))
        except FlocktrackError as error:
            raise InvalidInput(f"frame {shot.frame}: {error}") from None
        if self.writer.count == self.length:
            self.close()

    def close(self) -> None:
        """Store what it has tracked, and let go of its tracker."""
        self.is_over, started, self._update = True, self._update, None
        with self._resources:
            if started:
                self.writer.flush()


def unreadable(frame: int) -> InvalidInput:
    return InvalidInput(f"frame {frame} has a box, but cannot be read; put the box on another frame")


class Span(NamedTuple):
    """Frames that are read in one go, and the runs that need them."""

    start: int
    stop: int
    runs: list[Run]


def spans(parts: Iterable[Span], slack: int) -> list[Span]:
    """In order, with those joined that begin less than `slack` frames after the end of another."""
    joined: list[Span] = []
    for part in sorted(parts, key=lambda part: part.start):
        if joined and part.start < joined[-1].stop + slack:
            joined[-1].runs.extend(part.runs)
            joined[-1] = joined[-1]._replace(stop=max(joined[-1].stop, part.stop))
        else:
            joined.append(part._replace(runs=list(part.runs)))
    return joined


def sweep(runs: Iterable[Run], shots: Iterable[Shot]) -> Iterator[tuple[Shot, list[Run]]]:
    """Each shot, with the runs that are under way on it. They all go one way."""
    waiting = deque(sorted(runs, key=lambda run: run.origin.frame * run.origin.direction))
    active: list[Run] = []
    for shot in shots:
        active = [run for run in active if not run.is_over]
        while waiting and waiting[0].row_of(shot.frame) >= 0:
            active.append(waiting.popleft())
        yield shot, active
