"""Labels from closed-loop runs. Members learn from the ensemble's box, so they cannot be run apart."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flocktrack import Box, Frame, Member, Selector, Sighting, Status
from flocktrack.following.ensemble import Ensemble
from flocktrack.following.follower import Follower
from flocktrack.following.selection import Networks
from flocktrack.following.selector import GOOD, LOOSE, MISS
from flocktrack.following.tuning import EnsembleTuning
from flocktrack.imaging.compiler import Floats
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.evaluation.metrics import CORRECT_ABOVE, MISSED_BELOW
from flocktrack_toolkit.runner import Advance
from flocktrack_toolkit.training.drawn import drawn
from flocktrack_toolkit.training.episodes import episodes
from flocktrack_toolkit.training.moments import Moment, Random

RESTART_AFTER = 45
"""Frames on which a visible target is missed before the run starts again from the truth."""
_DRAWN_SHARE = 0.13
"""The chance that a drawn episode follows one of footage."""
_OBVIOUS, _ONE_IN = 0.01, 5
"""Of the boxes that the judge gets right to within this, one in so many is kept, and counts for the rest."""
_OFF_TARGET = 0.2
"""The overlap under which the judge is taught that a box misses. One so loose is about to."""
_FITS_BETTER_BY = 0.2
"""A box that overlaps a lookalike by this much more than the target is on the lookalike."""


class Example(NamedTuple):
    evidence: Floats
    label: int
    weight: float = 1.0


class Result(NamedTuple):
    """Of one frame."""

    visible: bool
    tracking: bool
    overlap: float
    confidence: float


@dataclass
class Labels:
    """What the episodes of one sequence gave."""

    chooser: list[Example] = field(default_factory=list)
    judge: list[Example] = field(default_factory=list)
    changes: list[tuple[int, int]] = field(default_factory=list)
    """The best member on one frame and on the next."""
    results: list[Result] = field(default_factory=list)


class Labeller(Networks):
    """Sees the truth and notes each question with its right answer.

    It answers as its selector would. With none yet, it answers by the truth.
    """

    def __init__(self, selector: Selector | None, members: int, labels: Labels, random: Random) -> None:
        self._networks = Networks(selector) if selector else None
        self.transitions = selector.transitions if selector else ((1.0,) * members,) * members
        self._labels = labels
        self._random = random
        self._last_best: int | None = None
        self._judged: set[Box] = set()

    def show(self, moment: Moment) -> None:
        self._moment = moment
        self._judged.clear()

    def choose(self, evidence: Floats, sightings: dict[int, Sighting], followed: bool) -> list[float]:
        overlaps = {index: self._overlap(sighting.box) for index, sighting in sightings.items()}
        best = max(overlaps, key=overlaps.__getitem__)
        on_target = overlaps[best] > MISSED_BELOW and len(overlaps) > 1
        if on_target:
            # A frame counts for as much as a wrong choice would cost.
            stake = min(overlaps[best] - sum(overlaps.values()) / len(overlaps), 0.2) + 0.02
            self._labels.chooser.append(Example(evidence, best, stake))
        if followed and on_target and self._last_best is not None:
            self._labels.changes.append((self._last_best, best))
        if followed:
            self._last_best = best if on_target else None
        if self._networks:
            return self._networks.choose(evidence, sightings, followed)
        return [float(index == best) for index in range(len(self.transitions))]

    def judge(self, evidence: Floats, box: Box, coasting: bool) -> list[float]:
        overlap = self._overlap(box)
        stranger = self._moment.hidden or any(
            box.overlap(other) > overlap + _FITS_BETTER_BY for other in self._moment.others
        )
        missed = overlap < _OFF_TARGET or (stranger and not coasting)
        label = MISS if missed else GOOD if overlap > CORRECT_ABOVE else LOOSE
        answer = [float(label == kind) for kind in (MISS, LOOSE, GOOD)]
        answer = self._networks.judge(evidence, box, coasting) if self._networks else answer
        weight = _ONE_IN if self._networks and answer[label] > 1 - _OBVIOUS else 1
        if box not in self._judged and self._random.random() * weight < 1:
            self._labels.judge.append(Example(evidence, label, weight))
        self._judged.add(box)
        return answer

    def _overlap(self, box: Box) -> float:
        return box.overlap(self._moment.truth) if self._moment.truth else 0.0


@dataclass(frozen=True, eq=False)
class Assignment:
    sequence: Sequence
    crowd: list[Sequence]
    """The other targets of its video."""
    others: list[Sequence]
    """One for each episode to run: the sequence that it may cut to."""
    members: Mapping[str, Callable[[], Member]]
    tuning: EnsembleTuning
    searches: bool
    selector: Selector | None
    seed: tuple[int, ...]


def collect(assignment: Assignment, advance: Advance) -> Labels:
    labels, (scenery, sampling) = Labels(), np.random.default_rng(assignment.seed).spawn(2)
    for moments in episodes(assignment.sequence, assignment.others, scenery, assignment.crowd):
        labels.results += _run(moments, assignment, labels, sampling)
        if scenery.random() < _DRAWN_SHARE:
            _run(drawn(scenery), assignment, labels, sampling)
        advance(1)
    return labels


def _run(moments: Iterable[Moment], assignment: Assignment, labels: Labels, random: Random) -> list[Result]:
    labeller = Labeller(assignment.selector, len(assignment.members), labels, random)
    follower, missed, results = None, 0, []
    for moment in moments:
        frame, truth = Frame(moment.picture), moment.truth
        labeller.show(moment)
        if follower and missed < RESTART_AFTER:
            estimate = follower.step(frame, 0, (), explain=False)
            overlap = estimate.box.overlap(truth) if estimate.box and truth else 0.0
            results.append(
                Result(bool(truth), estimate.status is Status.TRACKING, overlap, estimate.confidence)
            )
            missed = missed if not truth else 0 if overlap >= MISSED_BELOW else missed + 1
        elif truth and _is_in_plain_view(moment, truth):
            members = {name: factory() for name, factory in assignment.members.items()}
            ensemble = Ensemble(members, labeller, assignment.tuning, assignment.searches)
            follower, missed = Follower(ensemble, assignment.tuning.thresholds), 0
            follower.start(frame, truth)
    return results


def _is_in_plain_view(moment: Moment, truth: Box) -> bool:
    clear = not moment.hidden and all(
        truth.intersection(other) < 0.25 * truth.side**2 for other in moment.others
    )
    return clear and truth.share_inside(*moment.picture.shape[1::-1]) > 0.8
