"""An object's frames, cut at its keyframes, and the passes that each piece needs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flocktrack import Box
from flocktrack.keyframes.bridging import LONGEST_GAP, settled
from flocktrack.keyframes.merging import both_ways, one_way
from flocktrack.keyframes.rows import ABSENT, ROW, Rows, as_rows, drawn, turned
from flocktrack_service.videos.cache import RowFile
from flocktrack_service.videos.keyframes import Keyframe
from flocktrack_service.videos.timeline import ENDLESS, READER


class Pass(NamedTuple):
    """A tracker's run from a keyframe. It is the same however far it goes, so a longer one serves too."""

    frame: int
    box: Box
    direction: int


class Cache(NamedTuple):
    """One video's folder, as one tracker sees it."""

    folder: Path
    tracker: str

    def file(self, *inputs: object) -> RowFile:
        return RowFile(self.folder, self.tracker, READER, *inputs)


class Stretch:
    """An object's frames from `start` up to `stop`. This kind needs no tracking: absent, or a lone box."""

    passes: tuple[Pass, ...] = ()

    def __init__(self, cache: Cache, start: int, stop: int, box: Box | None = None) -> None:
        self.start, self.stop, self._cache, self._box = start, stop, cache, box

    @cached_property
    def file(self) -> RowFile:
        return self._cache.file(self.passes, self.start, self.stop)

    def needs(self, wanted: range, end: int) -> dict[Pass, int]:
        """How many rows each pass must have for the wanted frames, in a video of `end` frames."""
        return {}

    def settled_until(self, wanted: range) -> int:
        """The first of its wanted frames that may still change, or `ENDLESS`."""
        return ENDLESS

    def settle(self, end: int) -> None:
        """Store as much of the track as its passes decide."""

    def rows(self, start: int, stop: int) -> Rows:
        """For these frames of it. Where it is unfinished, they are a pass's own or hold nothing."""
        return as_rows([drawn(self._box) if self._box else ABSENT]).repeat(stop - start)


class _Tracked(Stretch):
    def __init__(self, cache: Cache, start: int, stop: int, *passes: Pass) -> None:
        super().__init__(cache, start, stop)
        self.passes = passes

    def _read(self, start: int, stop: int) -> Rows:
        """Rows in the order of the first pass, counted from its keyframe."""
        rows, stored = np.zeros(stop - start, ROW), self.file.read(start, stop)
        if len(stored) < len(rows):
            raw = self._cache.file(self.passes[0]).read(start, stop)
            rows[: len(raw)] = raw
        rows[: len(stored)] = stored
        return rows

    def rows(self, start: int, stop: int) -> Rows:
        return self._read(start - self.start, stop - self.start)

    def _settle_one_way(self, length: int) -> None:
        rows, stored = self._cache.file(self.passes[0]).read(0, length), self.file.count()
        if (count := len(rows) if len(rows) == length else settled(rows)) > stored:
            self.file.write(stored, one_way(rows)[stored:count])


class Forwards(_Tracked):
    """From a box to the end of the video, or until the object is absent."""

    def needs(self, wanted: range, end: int) -> dict[Pass, int]:
        # Whether a gap is bridged depends on the frames after it.
        return {self.passes[0]: min(self.stop, wanted.stop + LONGEST_GAP, end) - self.start}

    def settled_until(self, wanted: range) -> int:
        frame = self.start + self.file.count()
        return frame if frame < min(self.stop, wanted.stop) else ENDLESS

    def settle(self, end: int) -> None:
        self._settle_one_way(min(self.stop, end) - self.start)


class Backwards(_Tracked):
    """From an object's first box back to the beginning."""

    def needs(self, wanted: range, end: int) -> dict[Pass, int]:
        return {self.passes[0]: self.passes[0].frame + 1 - max(0, wanted.start - LONGEST_GAP)}

    def settled_until(self, wanted: range) -> int:
        return wanted.start if self.passes[0].frame - self.file.count() >= wanted.start else ENDLESS

    def settle(self, end: int) -> None:
        self._settle_one_way(self.passes[0].frame + 1)

    def rows(self, start: int, stop: int) -> Rows:
        after = self.passes[0].frame + 1
        return turned(self._read(after - stop, after - start))


class BothWays(_Tracked):
    """From one box to the next."""

    def needs(self, wanted: range, end: int) -> dict[Pass, int]:
        return dict.fromkeys(self.passes, self.stop - self.start + 1)

    def settled_until(self, wanted: range) -> int:
        return self.start if self.file.count() < self.stop - self.start else ENDLESS

    def settle(self, end: int) -> None:
        length, files = self.stop - self.start + 1, [self._cache.file(one) for one in self.passes]
        if all(file.count() >= length for file in files):
            forward, backward = (file.read(0, length) for file in files)
            self.file.write(0, both_ways(forward, backward)[:-1])


def stretches(keyframes: Sequence[Keyframe], backwards: bool, cache: Cache) -> Iterator[Stretch]:
    """One object's, in order."""
    first = next((Pass(frame, box, -1) for frame, box in keyframes if box), None)
    if backwards and first and keyframes[0].frame:
        yield Backwards(cache, 0, keyframes[0].frame, first)
    for (start, box), (stop, next_box) in zip(keyframes, [*keyframes[1:], (ENDLESS, None)], strict=False):
        if not box or stop == start + 1:
            yield Stretch(cache, start, stop, box)
        elif next_box:
            yield BothWays(cache, start, stop, Pass(start, box, 1), Pass(stop, next_box, -1))
        else:
            yield Forwards(cache, start, stop, Pass(start, box, 1))
