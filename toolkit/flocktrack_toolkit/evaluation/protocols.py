"""Ways to run a tracker over a sequence. Many trials share one pass of the decoder."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol as Interface

import numpy as np
from numpy.typing import NDArray

from flocktrack import Box, Estimate, Group, Status
from flocktrack.errors import InvalidBox
from flocktrack.frame import Picture
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.evaluation.datasets import Crowd, Sequence
from flocktrack_toolkit.evaluation.groundtruth import NO_BOX
from flocktrack_toolkit.runner import Advance, ignore

RESTART_AFTER = 5
"""Frames from a failure to the next start, as in VOT2013."""
BURN_IN = 10
"""Frames from each start that VOT2013's accuracy leaves out."""
PERTURBATION = 0.2
"""Each edge of a perturbed box moves by up to this share of the box's side."""

Run = NDArray[np.void]
"""A record per frame, with the fields of `RECORD`."""
RECORD = np.dtype(
    [
        ("box", "f8", 4),
        ("confidence", "f8"),
        ("tracking", "?"),
        ("member", "S12"),
        ("started", "?"),
        ("failed", "?"),
        ("seconds", "f8"),
    ]
)


class Protocol(StrEnum):
    ONE_PASS = "one-pass"
    SUPERVISED = "supervised"
    PERTURBED = "perturbed"
    ALONE = "alone"
    """Each person of a crowd in a tracker of their own."""
    TOGETHER = "together"
    """All of them in one group."""


class Trackable(Interface):
    """What a trial needs of a tracker."""

    def init(self, frame: Picture, box: Box, /) -> Estimate: ...

    def update(self, frame: Picture, /) -> Estimate: ...


def empty_run(frames: int) -> Run:
    run = np.zeros(frames, RECORD)
    run["box"] = run["seconds"] = math.nan
    return run


def perturbed(box: Box, seed: int) -> Box:
    left, top, right, bottom = np.random.default_rng(seed).uniform(-PERTURBATION, PERTURBATION, 4).tolist()
    x, y, width, height = box
    return Box(x + left * width, y + top * height, width * (1 + right - left), height * (1 + bottom - top))


@dataclass
class Trial:
    """One tracker on one sequence. It starts on the first frame whose true box can start a tracker."""

    tracker: Trackable
    sequence: Sequence
    protocol: Protocol = Protocol.ONE_PASS
    seed: int = 0
    """Of the perturbation."""

    def __post_init__(self) -> None:
        self.run = empty_run(len(self.sequence))
        self._start_from: int | None = 0

    def step(self, frame: int, pixels: Picture) -> None:
        if self._start_from is None:
            began = time.perf_counter()
            estimate = self.tracker.update(pixels)
            self.run[frame] = _record(estimate, seconds=time.perf_counter() - began)
            if self.protocol is Protocol.SUPERVISED:
                self._supervise(frame, estimate.box)
        elif frame >= self._start_from and (box := self.sequence.box(frame)):
            if self.protocol is Protocol.PERTURBED:
                box = perturbed(box, self.seed).bounded(pixels.shape[1], pixels.shape[0])
            try:
                self.run[frame] = _record(self.tracker.init(pixels, box), started=True)
                self._start_from = None
            except InvalidBox:
                pass

    def _supervise(self, frame: int, box: Box | None) -> None:
        truth = self.sequence.box(frame)
        if truth and not (box and box.overlap(truth)):
            self.run["failed"][frame] = True
            self._start_from = frame + RESTART_AFTER


def spans(crowd: Crowd) -> list[slice]:
    """Each person's place in a crowd's run, which holds their records end to end, each from its start."""
    ends = np.cumsum([len(person) - person.start for person in crowd.people]).tolist()
    return list(map(slice, [0, *ends], ends))


class CrowdTrial:
    """One tracker on every person of a crowd, each from their start to the end of their truth."""

    def __init__(self, new_group: Callable[[], Group], crowd: Crowd, protocol: Protocol) -> None:
        places = spans(crowd)
        self.run = empty_run(places[-1].stop)
        self._waiting = sorted(
            ((person.start, person, place) for person, place in zip(crowd.people, places, strict=True)),
            key=lambda entry: -entry[0],
        )
        self._new_group, self._alone = new_group, protocol is Protocol.ALONE
        self._groups: list[Group] = []
        self._followed: dict[str, tuple[int, int]] = {}
        """By id: the first frame not to follow, and what turns a frame into a place in the run."""

    def step(self, frame: int, pixels: Picture) -> None:
        for group in self._groups:
            for id in group.ids:
                if frame >= self._followed[id][0]:
                    group.remove(id)
        self._groups = [group for group in self._groups if group.ids]
        for group in self._groups:
            began = time.perf_counter()
            estimates = group.update(pixels)
            seconds = (time.perf_counter() - began) / len(estimates)
            for id, estimate in estimates.items():
                self.run[frame + self._followed[id][1]] = _record(estimate, seconds=seconds)
        while self._waiting and self._waiting[-1][0] <= frame:
            start, person, place = self._waiting.pop()
            if self._alone or not self._groups:
                self._groups.append(self._new_group())
            try:
                estimate = self._groups[-1].put(person.id, pixels, person.truth[start])
            except InvalidBox as error:
                raise InvalidInput(f"cannot start person {person.id} on frame {start}: {error}") from None
            self.run[place.start] = _record(estimate, started=True)
            self._followed[person.id] = len(person), place.start - start


def _record(estimate: Estimate, started: bool = False, seconds: float = math.nan) -> tuple[object, ...]:
    box, tracking, member = estimate.box or NO_BOX, estimate.status is Status.TRACKING, estimate.tracker
    return box, estimate.confidence, tracking, member or "", started, False, seconds


def play(
    sequence: Sequence | Crowd,
    trials: Iterable[Trial | CrowdTrial],
    advance: Advance = ignore,
    ahead: bool = False,
) -> list[Run]:
    """Decode the sequence once, `ahead` on another thread or not, and show each frame to every trial."""
    trials = list(trials)
    turns = deque(trials)
    for shot in sequence.shots(ahead):
        for trial in turns:
            trial.step(shot.frame, shot.pixels)
        # Whichever goes first finds the CPU's caches cold, so they take turns.
        turns.rotate()
        advance(1)
    if not all(trial.run["started"].any() for trial in trials):
        raise InvalidInput(
            f"no box in {sequence.truth_file} is large enough, and in the picture, to start from"
        )
    return [trial.run for trial in trials]


def one_pass(tracker: Trackable, sequence: Sequence) -> Run:
    return play(sequence, [Trial(tracker, sequence)])[0]
