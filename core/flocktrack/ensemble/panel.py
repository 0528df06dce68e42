"""The members, and how their opinions of one place become one judged box."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.ensemble.appearance import Appearance, Likeness
from flocktrack.ensemble.evidence import Evidence, Prior
from flocktrack.ensemble.selector import GOOD, MISS, Selector
from flocktrack.ensemble.style import Role, Style
from flocktrack.estimate import MemberReport
from flocktrack.frame import Frame
from flocktrack.imaging.compiler import Floats
from flocktrack.member import Arrays, Member, Sighting, prefixed

_AGREEMENT = 0.4
"""The overlap with the selected member's box from which another member's is blended in."""
_LEAST_INSIDE = 0.2


class Advisor:
    """Asks the selector's networks. Training and ablations put their own answers in its place."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self.transitions = selector.transitions

    def helps(self, evidence: Floats, member: int) -> float:
        return self._selector.gate(evidence)[1]

    def choose(self, evidence: Floats, sightings: dict[int, Sighting], followed: bool) -> list[float]:
        return self._selector.chooser(evidence)

    def judge(self, evidence: Floats, box: Box, followed: bool) -> list[float]:
        return (self._selector.judge if followed else self._selector.finder)(evidence)


class Opinion(NamedTuple):
    box: Box
    selected: int
    sightings: dict[int, Sighting]
    """Of the members that ran."""
    posterior: list[float]


class Verdict(NamedTuple):
    opinion: Opinion
    box: Box
    presence: float
    """The chance that the box is on the target at all."""
    confidence: float
    """The chance that it overlaps the target by more than 0.5."""
    likeness: Likeness
    evidence: Floats


class Panel:
    def __init__(self, members: Mapping[str, Member], advisor: Advisor, style: Style) -> None:
        self.names = list(members)
        self.appearance = Appearance()
        self.evidence = Evidence(len(members))
        self._members = list(members.values())
        self._roles = [style.roles.get(name, Role()) for name in members]
        self._searchers = [index for index, role in enumerate(self._roles) if role.searches]
        self._searchers = self._searchers or list(range(len(members)))
        self._advisor = advisor
        self._style = style
        self._posterior = np.full(len(members), 1 / len(members))
        self._needs = np.zeros(len(members))
        self._rests = np.zeros(len(members), np.uint8)

    def arrays(self) -> Arrays:
        arrays: Arrays = {
            "evidence": self.evidence.values,
            "posterior": self._posterior,
            "needs": self._needs,
            "rests": self._rests,
        } | prefixed("appearance", self.appearance)
        for name, member in zip(self.names, self._members, strict=True):
            arrays |= prefixed(name, member)
        return arrays

    def start(self, frame: Frame, box: Box) -> None:
        self.appearance.start(frame, box)
        for member in self._members:
            member.start(frame, box)

    def follow(self, frame: Frame, expected: Box, unseen: int, sure: bool) -> Opinion:
        """Run the cheap members, and the costly ones that the gate asks for. A member that is confident
        centres the search of the costly ones after it. The target was `unseen` for this many frames."""
        self.evidence.begin(rests := self._rests.tolist(), int(self._posterior.argmax()))
        sightings: dict[int, Sighting] = {}
        centred, confidence = expected, 0.0
        for index, role in enumerate(self._roles):
            alarmed = confidence < role.wake_below
            may_rest = role.price and sightings and sure and not unseen and not alarmed
            if may_rest and rests[index] < self._style.longest_rest:
                self.evidence.considering(index, rests[index])
                self._needs[index] += self._advisor.helps(self.evidence.values, index)
                if self._needs[index] < role.price:
                    self._rests[index] += 1
                    continue
            self._needs[index] = self._rests[index] = 0
            sightings[index] = self._ask(index, frame, centred if role.price else expected, unseen or alarmed)
            self._note(frame, sightings, expected)
            box, confidence, _ = sightings[index]
            if confidence > 0.5:
                centred = Box.around(*box.centre, expected.width, expected.height)
        return self._combine(sightings, followed=True)

    def glance(self, frame: Frame, place: Box) -> Sighting:
        """The opinion of the cheapest member that can search."""
        return self._ask(self._searchers[0], frame, place, 0)

    def examine(self, frame: Frame, place: Box, widely: bool) -> Opinion:
        """Run the members that can search, at a place where the target may have turned up."""
        self.evidence.begin([0] * len(self._members), -1)
        sightings: dict[int, Sighting] = {}
        for index in self._searchers:
            sightings[index] = self._ask(index, frame, place, widely)
            self._note(frame, sightings, place)
        return self._combine(sightings, followed=False)

    def _ask(self, index: int, frame: Frame, place: Box, unseen: int) -> Sighting:
        """A member's answer, made safe. A place that was glanced at costs it nothing to examine."""

        def locate() -> Sighting:
            box, confidence, cues = self._members[index].locate(frame, place, int(unseen))
            if not math.isfinite(confidence + sum(cues)):
                return Sighting(place, 0.0)
            return Sighting(box.bounded(frame.width, frame.height), confidence, cues)

        return frame.shared((self, index, place, unseen), locate)

    def _note(self, frame: Frame, sightings: dict[int, Sighting], expected: Box) -> None:
        """Add the latest sighting to the evidence."""
        *earlier, (index, latest) = sightings.items()
        previous = earlier[-1][1].box if earlier else expected
        self.evidence.heard(index, latest, expected, previous, self.appearance.compare(frame, latest.box))

    def _combine(self, sightings: dict[int, Sighting], followed: bool) -> Opinion:
        """The paper's selection: the classifier's answer is the observation of an HMM over the members."""
        beliefs = self._advisor.choose(self.evidence.values, sightings, followed)
        if followed and self._style.hmm:
            last = self._posterior.tolist()
            for column in sightings:
                beliefs[column] *= sum(
                    abs(p) * row[column] for p, row in zip(last, self._advisor.transitions, strict=True)
                )
        beliefs = [
            min(1.0, belief) + 1e-9 if index in sightings else 0.0 for index, belief in enumerate(beliefs)
        ]
        summed = sum(beliefs)
        posterior = [belief / summed for belief in beliefs]
        selected = max(sightings, key=posterior.__getitem__)
        box = self._blend(sightings, posterior, selected) if self._style.blend else sightings[selected].box
        return Opinion(box, selected, sightings, posterior)

    def _blend(self, sightings: dict[int, Sighting], posterior: list[float], selected: int) -> Box:
        x = y = width = height = centre_weights = size_weights = 0.0
        for index, (box, _, _) in sightings.items():
            if index == selected or box.overlap(sightings[selected].box) > _AGREEMENT:
                role, say = self._roles[index], posterior[index] + self._style.blend
                centre_weight, size_weight = say * role.centre_weight, say * role.size_weight
                x, y = x + centre_weight * box.centre[0], y + centre_weight * box.centre[1]
                width, height = width + size_weight * box.width, height + size_weight * box.height
                centre_weights, size_weights = centre_weights + centre_weight, size_weights + size_weight
        return Box.around(x / centre_weights, y / centre_weights, width / size_weights, height / size_weights)

    def judge(self, frame: Frame, opinion: Opinion, box: Box, prior: Prior, followed: bool) -> Verdict:
        likeness = self.appearance.compare(frame, box)
        boxes = {index: sighting.box for index, sighting in opinion.sightings.items()}
        inside = box.share_inside(frame.width, frame.height)
        self.evidence.weigh(box, boxes, likeness, inside, prior)
        # Training hardly shows a blank picture or a box beyond it, so the networks are not asked about them.
        blank = inside < _LEAST_INSIDE or self.appearance.is_blank(frame, box)
        classes = [1.0, 0.0, 0.0] if blank else self._advisor.judge(self.evidence.values, box, followed)
        evidence = self.evidence.values.copy()
        return Verdict(opinion, box, 1 - classes[MISS], classes[GOOD], likeness, evidence)

    def keep(self, verdict: Verdict) -> None:
        """Go on from this verdict."""
        self._posterior[:] = verdict.opinion.posterior
        self.evidence.values[:] = verdict.evidence

    def learn(self, frame: Frame, verdict: Verdict, trusted: bool) -> None:
        """Members that sat the frame out do not learn from it."""
        self.appearance.learn(frame, verdict.box, trusted)
        for index, member in enumerate(self._members):
            if index in verdict.opinion.sightings or not self._roles[index].price:
                member.learn(frame, verdict.box)

    def reports(self, opinion: Opinion) -> tuple[MemberReport, ...]:
        reports = [MemberReport(name, None, 0.0, 0.0) for name in self.names]
        for index, (box, confidence, _) in opinion.sightings.items():
            reports[index] = MemberReport(self.names[index], box, confidence, opinion.posterior[index])
        return tuple(reports)
