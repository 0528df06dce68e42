"""Labels from closed-loop runs. Members learn from the ensemble's box, so they cannot be run apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flocktrack import Box, Frame, Member, Selector, Sighting
from flocktrack.ensemble.follower import Ensemble
from flocktrack.ensemble.panel import Advisor
from flocktrack.ensemble.selector import GOOD, LOOSE, MISS
from flocktrack.ensemble.style import Style
from flocktrack.imaging.compiler import Floats
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.evaluation.metrics import CORRECT_ABOVE, MISSED_BELOW
from flocktrack_toolkit.runner import Advance
from flocktrack_toolkit.training.episodes import episode

NETWORKS = ("chooser", "gate", "judge", "finder")
RESTART_AFTER = 45
"""Frames on which a visible target is missed before the run starts again from the truth."""
_HELPS_BY = 0.03
"""The gain in overlap for which a costly member was worth running."""


class Example(NamedTuple):
    evidence: Floats
    label: int
    weight: float = 1.0


@dataclass
class Lessons:
    """What the episodes of one sequence taught."""

    examples: dict[str, list[Example]] = field(default_factory=lambda: {name: [] for name in NETWORKS})
    changes: list[tuple[int, int]] = field(default_factory=list)
    """The best member on one frame and on the next."""


class Teacher(Advisor):
    """Sees the truth and notes each question with its right answer.

    It answers as its selector would. With none yet, it takes the most confident member and judges by the
    truth.
    """

    def __init__(
        self,
        selector: Selector | None,
        members: int,
        lessons: Lessons,
        refusals: np.random.Generator | None = None,
    ) -> None:
        """With `refusals`, half of the true candidates are turned down, since each search yields just one."""
        self._refusals = refusals
        self.truth: Box | None = None
        self._pupil = Advisor(selector) if selector else None
        self.transitions = selector.transitions if selector else ((1.0,) * members,) * members
        self._lessons = lessons
        self._asked: dict[int, Floats] = {}
        self._last_best: int | None = None

    def helps(self, evidence: Floats, member: int) -> float:
        self._asked[member] = evidence.copy()
        return self._pupil.helps(evidence, member) if self._pupil else 0.3

    def choose(self, evidence: Floats, sightings: dict[int, Sighting], followed: bool) -> list[float]:
        overlaps = {index: self._overlap(sighting.box) for index, sighting in sightings.items()}
        best = max(overlaps, key=overlaps.__getitem__)
        for member, question in self._asked.items():
            if member in overlaps:
                before = max(overlap for index, overlap in overlaps.items() if index < member)
                # Where the cheap members have no target, a second opinion is what tells the judge so.
                helped = overlaps[member] > before + _HELPS_BY or before < CORRECT_ABOVE
                self._lessons.examples["gate"].append(Example(question, helped))
        self._asked.clear()
        on_target = overlaps[best] > MISSED_BELOW and len(overlaps) > 1
        if on_target:
            # A frame counts for as much as a wrong choice would cost.
            stake = min(overlaps[best] - sum(overlaps.values()) / len(overlaps), 0.2) + 0.02
            self._lessons.examples["chooser"].append(Example(evidence.copy(), best, stake))
        if followed and on_target and self._last_best is not None:
            self._lessons.changes.append((self._last_best, best))
        if followed:
            self._last_best = best if on_target else None
        if self._pupil:
            return self._pupil.choose(evidence, sightings, followed)
        return [
            sightings[index].confidence if index in sightings else 0 for index in range(len(self.transitions))
        ]

    def judge(self, evidence: Floats, box: Box, followed: bool) -> list[float]:
        overlap = self._overlap(box)
        label = GOOD if overlap > CORRECT_ABOVE else LOOSE if overlap >= MISSED_BELOW else MISS
        self._lessons.examples["judge" if followed else "finder"].append(Example(evidence.copy(), label))
        if not followed and label != MISS and self._refusals and self._refusals.random() < 0.5:
            return [1.0, 0.0, 0.0]
        if self._pupil:
            return self._pupil.judge(evidence, box, followed)
        return [float(label == kind) for kind in (MISS, LOOSE, GOOD)]

    def _overlap(self, box: Box) -> float:
        return box.overlap(self.truth) if self.truth else 0.0


@dataclass(frozen=True, eq=False)
class Assignment:
    sequence: Sequence
    others: list[Sequence]
    """One for each episode to run: the sequence that it may cut to."""
    members: Mapping[str, Callable[[], Member]]
    style: Style
    recovery: bool
    selector: Selector | None
    seed: tuple[int, ...]


def collect(assignment: Assignment, advance: Advance) -> Lessons:
    lessons, random = Lessons(), np.random.default_rng(assignment.seed)
    for other in assignment.others:
        teacher = Teacher(assignment.selector, len(assignment.members), lessons, random.spawn(1)[0])
        ensemble, missed = None, 0
        for picture, truth in episode(assignment.sequence, other, random):
            frame, teacher.truth = Frame(picture), truth
            if ensemble and missed < RESTART_AFTER:
                box = ensemble.step(frame, 0, (), explain=False).box
                if truth:
                    hit = box and box.overlap(truth) >= MISSED_BELOW
                    missed = 0 if hit else missed + 1
            elif truth and truth.share_inside(frame.width, frame.height) > 0.8:
                members = {name: factory() for name, factory in assignment.members.items()}
                ensemble, missed = Ensemble(members, teacher, assignment.style, assignment.recovery), 0
                ensemble.start(frame, truth)
        advance(1)
    return lessons


def stacked(examples: list[Example], width: int) -> tuple[Floats, NDArray[np.intp], NDArray[np.float64]]:
    """(evidence, labels, weights) as arrays."""
    evidence = np.array([example.evidence for example in examples], np.float32).reshape(-1, width)
    labels = np.array([example.label for example in examples], np.intp)
    return evidence, labels, np.array([example.weight for example in examples])
