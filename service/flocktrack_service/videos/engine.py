"""Computes the stretches that a video's cache lacks.

One sweep goes forwards through the video. Behind it, a second goes back over each span that it has
left, on the frames that it decoded as far as they could be held. All passes on the two sweeps' current
frames are tracked in parallel.
"""

from collections import defaultdict, deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from flocktrack.threads import in_parallel
from flocktrack_service.media.footage import Footage, Shot, Shots, base
from flocktrack_service.videos.stretches import Pass, Stretch
from flocktrack_service.videos.sweeps import Run, Span, spans, sweep, unreadable
from flocktrack_service.videos.timeline import ENDLESS
from flocktrack_service.videos.tracks import Tracks

_WORTH_A_SEEK = 30
"""Frames. A shorter hole between two spans is read through."""
_GROWTH = 17 / 16
"""A pass is settled from its start each time, so it must have grown by this factor since the last."""

Turns = Generator[tuple[Shot, list[Run]], None, None]


class Step(NamedTuple):
    tracked: int
    """How many passes went on by a frame."""
    settled: int
    """The wanted frames before this one are final."""


def compute(footage: Footage, tracks: Tracks) -> Generator[Step, None, None]:
    """Finish the tracks, a frame at a time. Closing it cancels the work, and keeps what is done."""
    return _Computation(footage, tracks).steps()


class _Computation:
    def __init__(self, footage: Footage, tracks: Tracks) -> None:
        self._footage, self._tracks, self._timeline = footage, tracks, tracks.timeline
        self._unsettled: dict[Stretch, int] = {}
        """In order, each with its first frame that may still change."""
        self._users: dict[Pass, list[Stretch]] = defaultdict(list)
        self._settled_at: dict[Run, int] = defaultdict(int)
        self._recent: deque[Shot] = deque()

    def steps(self) -> Generator[Step, None, None]:
        tracks, timeline = self._tracks, self._timeline
        timeline.guide(self._footage)
        runs = self._plan()
        unread = timeline.read_until(tracks.wanted.start)
        forward = [_span(run) for run in runs if run.origin.direction > 0]
        if unread < tracks.wanted.stop:
            forward.append(Span(unread, tracks.wanted.stop, []))
        # Stretches that only share a keyframe are swept apart, so that each is final soon.
        backward = spans((_span(run) for run in runs if run.origin.direction < 0), slack=-1)
        with ExitStack() as stack:
            for run in runs:
                stack.callback(run.close)
            turns = self._turns(spans(forward, _WORTH_A_SEEK), deque(backward))
            for work in stack.enter_context(closing(turns)):
                in_parallel(lambda turn: turn[0].step(turn[1]), work)
                for run, _ in work:
                    self._settle_users(run)
                yield Step(len(work), self._settled())
        # The video's end may have been found only now, and have completed a stored pass.
        for stretch in list(self._unsettled):
            self._settle(stretch)
        yield Step(0, self._settled())
        timeline.require(timeline.end if tracks.is_cut else tracks.wanted.start, self._footage.name)

    def _plan(self) -> list[Run]:
        tracks = self._tracks
        for stretch in sorted(tracks.stretches(), key=lambda stretch: stretch.start):
            if not tracks.is_settled(stretch):
                self._settle(stretch)
        for stretch in self._unsettled:
            for one in stretch.passes:
                self._users[one].append(stretch)
        missing = tracks.missing_passes(list(self._unsettled))
        return [Run(one, length, tracks.cache.file(one), tracks.tracker) for one, length in missing.items()]

    def _turns(
        self, forward: list[Span], backward: deque[Span]
    ) -> Generator[list[tuple[Run, Shot]], None, None]:
        """The runs to step together, each with its frame."""
        with ExitStack() as stack:
            ahead = stack.enter_context(closing(self._forwards(forward)))
            coming = next(ahead, None)
            behind: Iterator[tuple[Shot, list[Run]]] = iter(())
            while True:
                turns = [turn] if (turn := next(behind, None)) else []
                is_due = bool(backward) and (not coming or coming[0].frame >= backward[0].stop)
                if is_due and not turns:
                    behind = stack.enter_context(closing(self._backwards(backward.popleft(), self._recent)))
                    self._recent = deque(list(self._recent)[-1:])
                    continue
                # The forward sweep waits for the other, so that the frames that it holds are not dropped.
                if moves := coming and not is_due:
                    turns.append(coming)
                    self._hold(coming[0], bool(backward) and coming[0].frame >= backward[0].start)
                if not turns:
                    return
                yield [(run, shot) for shot, runs in turns for run in runs]
                if moves:
                    coming = next(ahead, None)

    def _hold(self, shot: Shot, is_needed: bool) -> None:
        """Keep an unbroken run of the latest frames for the backward sweep."""
        if not is_needed or (self._recent and self._recent[-1].frame != shot.frame - 1):
            self._recent.clear()
        self._recent.append(shot)
        if len(self._recent) * shot.pixels.nbytes > base.REWIND_BYTES:
            self._recent.popleft()

    def _forwards(self, forward: list[Span]) -> Turns:
        for span in forward:
            if span.start < self._timeline.end:
                with closing(self._timeline.read(self._footage, span.start, span.stop)) as shots:
                    yield from sweep(span.runs, shots)
            self._finish(span)

    def _backwards(self, span: Span, held: deque[Shot]) -> Turns:
        self._timeline.require(span.stop - 1, self._footage.name)
        with closing(self._rewind(span, held)) as shots:
            yield from sweep(span.runs, shots)
        self._finish(span)

    def _rewind(self, span: Span, held: deque[Shot]) -> Shots:
        stop = span.stop
        while held and held[-1].frame == stop - 1 >= span.start:
            stop -= 1
            yield held.pop()
        held.clear()
        yield from self._footage.aside().rewind(span.start, stop)

    def _finish(self, span: Span) -> None:
        """End the runs whose last frames are missing, or after the end of the video."""
        for run in span.runs:
            if not run.is_over:
                if not run.has_started:
                    self._timeline.require(run.origin.frame, self._footage.name)
                    raise unreadable(run.origin.frame)
                run.writer.fill(len(range(run.frames.start, min(run.frames.stop, self._timeline.end))))
                run.close()
                self._settle_users(run)

    def _settle_users(self, run: Run) -> None:
        if run.is_over or run.writer.stored > self._settled_at[run] * _GROWTH:
            self._settled_at[run] = run.writer.stored
            for stretch in self._users[run.origin]:
                if stretch in self._unsettled:
                    self._settle(stretch)

    def _settle(self, stretch: Stretch) -> None:
        stretch.settle(self._timeline.end)
        self._unsettled[stretch] = stretch.settled_until(self._tracks.wanted)
        if self._unsettled[stretch] == ENDLESS:
            del self._unsettled[stretch]

    def _settled(self) -> int:
        wanted = self._tracks.wanted
        frame = min(wanted.stop, self._timeline.read_until(wanted.start))
        for stretch, until in self._unsettled.items():
            if stretch.start >= frame:
                break
            frame = min(frame, until)
        return frame


def _span(run: Run) -> Span:
    return Span(run.frames.start, run.frames.stop, [run])
