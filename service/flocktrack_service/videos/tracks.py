"""The tracks that a video's keyframes give, as far as they are in its cache."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flocktrack import Estimate
from flocktrack.keyframes.review import Contact, ReviewItem, contacts, review
from flocktrack.keyframes.rows import ROW, Rows, State, as_estimates, runs
from flocktrack_service.videos.cache import SUFFIX
from flocktrack_service.videos.keyframes import Keyframes
from flocktrack_service.videos.stretches import Cache, Pass, Stretch, stretches
from flocktrack_service.videos.timeline import ENDLESS, Timeline
from flocktrack_service.videos.trackers import PassTracker

_WINDOW = 512
"""Frames that are read at once."""


class TrackedFrame(NamedTuple):
    frame: int
    time_s: float | None
    estimates: dict[str, Estimate]


class Progress(NamedTuple):
    done: int
    total: int
    """Frames of all passes."""
    finished: bool


class Tracks:
    """Reads the cache and never the video, so it works beside `compute`, in any process."""

    def __init__(
        self,
        folder: Path,
        keyframes: Keyframes,
        tracker: PassTracker,
        start: int = 0,
        stop: int | None = None,
    ) -> None:
        """`folder` is this video's alone. Only the frames from `start` up to `stop` are wanted."""
        self.keyframes, self.tracker, self.timeline = keyframes, tracker, Timeline.load(folder)
        self.cache = Cache(folder, tracker.fingerprint)
        self._start, self._stop = start, ENDLESS if stop is None else min(stop, ENDLESS)
        self._stretches = {
            id: list(stretches(one.keyframes, keyframes.backwards, self.cache))
            for id, one in keyframes.objects.items()
        }

    @property
    def wanted(self) -> range:
        return range(self._start, min(self._stop, self.timeline.end))

    @property
    def is_cut(self) -> bool:
        """Whether the footage breaks off before the last frame that was asked for."""
        return bool(self.timeline.cut) and self._stop > self.timeline.end

    def stretches(self) -> list[Stretch]:
        """Those with wanted frames."""
        return [stretch for id in self._stretches for stretch in self._within(id, self.wanted)]

    def first_pass(self, id: str) -> Pass:
        return next(one for stretch in self._stretches[id] for one in stretch.passes)

    def is_settled(self, stretch: Stretch) -> bool:
        return stretch.settled_until(self.wanted) == ENDLESS

    def progress(self, expected: int | None = None) -> Progress:
        """`expected` is the video's likely length, for as long as the true one is unknown."""
        end, done, total, finished = self.timeline.frames or expected or 0, 0, 0, True
        for stretch in self.stretches():
            settled = self.is_settled(stretch)
            finished &= settled
            for one, length in stretch.needs(self.wanted, max(end, stretch.start)).items():
                total += length
                done += length if settled else min(length, self.cache.file(one).count())
        return Progress(done, total, finished and self.timeline.read_until(self._start) >= self.wanted.stop)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[TrackedFrame]:
        """The wanted frames in this range. An unfinished stretch gives what its first pass has."""
        for window, tracks in self._windows(start, ENDLESS if stop is None else stop):
            ids, rows = list(tracks), list(tracks.values())
            for *pair, touching in contacts(rows):
                for track in (rows[index] for index in pair):
                    # A drawn box has no member's name, and stays sure.
                    track["state"][touching & (track["tracker"] != b"")] = State.UNCERTAIN
            for frame, *estimates in zip(window, *map(as_estimates, rows), strict=True):
                if self.timeline.has(frame):
                    found = {id: one for id, one in zip(ids, estimates, strict=True) if one}
                    yield TrackedFrame(frame, self.timeline.time_s(frame), found)

    def review(self) -> list[ReviewItem]:
        """For the finished stretches, the likeliest and longest errors first."""
        touching: dict[str, list[Contact]] = defaultdict(list)
        for window, tracks in self._windows(0, ENDLESS) if len(self._stretches) > 1 else ():
            ids = list(tracks)
            for one, other, mask in contacts(list(tracks.values())):
                for start, stop in runs(mask):
                    touching[ids[one]].append(Contact(window[0] + start, window[0] + stop, ids[other]))
                    touching[ids[other]].append(Contact(window[0] + start, window[0] + stop, ids[one]))
        items: list[ReviewItem] = []
        for id in self._stretches:
            for stretch in self._within(id, self.wanted):
                if stretch.passes and self.is_settled(stretch):
                    start, stop = max(stretch.start, self._start), min(stretch.stop, self.wanted.stop)
                    is_lone = len(stretch.passes) == 1
                    items += review(id, start, stretch.rows(start, stop), is_lone, touching[id])
        return sorted(filter(None, map(self._drawable, items)), key=lambda item: -item.score)

    def prune(self) -> None:
        """Delete what these keyframes do not use."""
        used = {self.timeline.path}
        for stretch in itertools.chain(*self._stretches.values()):
            used |= {stretch.file.path, *(self.cache.file(one).path for one in stretch.passes)}
        for path in self.cache.folder.iterdir():
            if path.suffix in (SUFFIX, self.timeline.path.suffix) and path not in used:
                path.unlink(missing_ok=True)

    def missing_passes(self, unsettled: list[Stretch]) -> dict[Pass, int]:
        """Those that are not stored far enough, and the rows that each needs."""
        needed: dict[Pass, int] = {}
        for stretch in unsettled:
            for one, length in stretch.needs(self.wanted, self.timeline.end).items():
                needed[one] = max(length, needed.get(one, 0))
        return {one: length for one, length in needed.items() if self.cache.file(one).count() < length}

    def _drawable(self, item: ReviewItem) -> ReviewItem | None:
        """Nobody can draw on a frame that cannot be read."""
        if self.timeline.has(item.frame):
            return item
        frames = filter(self.timeline.has, range(item.first, item.last + 1))
        nearest = min(frames, key=lambda frame: abs(frame - item.frame), default=None)
        return None if nearest is None else item._replace(frame=nearest)

    def _within(self, id: str, frames: range) -> list[Stretch]:
        stretches = self._stretches[id]
        first = bisect.bisect_right(stretches, frames.start, key=lambda stretch: stretch.stop)
        stop = bisect.bisect_left(stretches, frames.stop, key=lambda stretch: stretch.start)
        return stretches[first:stop] if frames else []

    def _windows(self, start: int, stop: int) -> Iterator[tuple[range, dict[str, Rows]]]:
        start = max(start, self._start)
        stop = min(stop, self.wanted.stop, self.timeline.read_until(start))
        for first in range(start, stop, _WINDOW):
            window, tracks = range(first, min(first + _WINDOW, stop)), {}
            for id in self._stretches:
                for stretch in self._within(id, window):
                    if id not in tracks:
                        tracks[id] = np.zeros(len(window), ROW)
                    low, high = max(stretch.start, first), min(stretch.stop, window.stop)
                    tracks[id][low - first : high - first] = stretch.rows(low, high)
            yield window, tracks
