"""The members, and how their sightings of one place become boxes worth judging."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from flocktrack.box import Box
from flocktrack.estimate import MemberReport
from flocktrack.following.evidence import SCENE, Opinion, layout
from flocktrack.following.selector import Classifier, Selector
from flocktrack.following.tuning import EnsembleTuning, MemberTuning
from flocktrack.frame import Frame
from flocktrack.imaging.compiler import Floats
from flocktrack.member import CUES, Arrays, Member, Sighting, prefixed

AGREEMENT = 0.4
"""The overlap from which two boxes are on one thing."""
_EVEN_SAY = 0.5
"""Added to a member's posterior to weigh it into a blended box. The best member is only a little better."""
_WORTH_JUDGING = 0.1
"""The confidence from which a sighting away from the selected one is a candidate too."""
_STEERS_FROM = 0.5
"""The confidence from which a member centres the search of those after it."""
_WIDTH = len(Opinion._fields)
_OVERLAP = Opinion._fields.index("overlap")
_NO_CUES = (0.0,) * CUES


@functools.lru_cache(maxsize=8)
def _classifiers(selector: Selector) -> tuple[Classifier, Classifier]:
    features = layout(selector.members).names
    return selector.chooser.reading(features), selector.judge.reading(features)


class Networks:
    """Asks the selector's networks. Training and ablations put their own answers in its place."""

    def __init__(self, selector: Selector) -> None:
        self._chooser, self._judge = _classifiers(selector)
        self.transitions = selector.transitions

    def choose(self, evidence: Floats, sightings: dict[int, Sighting], followed: bool) -> list[float]:
        return self._chooser(evidence)

    def judge(self, evidence: Floats, box: Box, coasting: bool) -> list[float]:
        return self._judge(evidence)


class Look(NamedTuple):
    """What the members made of one place."""

    place: Box
    sightings: dict[int, Sighting]
    """Of those that ran."""
    posterior: list[float]


class Proposal(NamedTuple):
    box: Box
    member: int
    """The likeliest of those that saw it."""
    opinions: list[float]
    """Each member's `Opinion`, one after another."""
    look: Look


class Selection:
    def __init__(self, members: Mapping[str, Member], networks: Networks, tuning: EnsembleTuning) -> None:
        self.names = list(members)
        self.no_opinions = [0.0] * (_WIDTH * len(members))
        self._members = list(members.values())
        self._roles = [tuning.members.get(name, MemberTuning()) for name in members]
        self._everyone = list(range(len(members)))
        self._searchers = [index for index in self._everyone if self._roles[index].searches] or self._everyone
        self._networks = networks
        self._tuning = tuning
        self._posterior = np.full(len(members), 1 / len(members))
        self._rests = np.zeros(len(members), np.uint8)

    def arrays(self) -> Arrays:
        arrays: Arrays = {"posterior": self._posterior, "rests": self._rests}
        for name, member in zip(self.names, self._members, strict=True):
            arrays |= prefixed(name, member)
        return arrays

    def start(self, frame: Frame, box: Box) -> None:
        for member in self._members:
            member.start(frame, box)

    def line_ups(self, may_rest: bool, evidence: Floats) -> list[list[int]]:
        """Who follows the target on this frame: first those whose turn it is, then all if that is too few. A
        member that last drew the box otherwise has a change to follow up, and does not rest."""
        rests, overlaps = self._rests.tolist(), evidence[len(SCENE) + _OVERLAP :: _WIDTH].tolist()
        resting = [index for index in self._everyone if rests[index] < self._roles[index].longest_rest]
        if (
            may_rest
            and 0 < len(resting) < len(rests)
            and min(overlaps[index] for index in resting) > self._tuning.settled_from
        ):
            return [[index for index in self._everyone if index not in resting], self._everyone]
        return [self._everyone]

    def follow(
        self, frame: Frame, place: Box, line_up: list[int], unseen: int, evidence: Floats
    ) -> list[Proposal]:
        """`evidence` is the last frame's, with this frame's scene. The selected member's box comes first."""
        return self._proposals(self._look(frame, place, line_up, unseen, evidence, True), evidence, True)

    def examine(self, frame: Frame, place: Box, evidence: Floats) -> list[Proposal]:
        """The same at a place where the target may have turned up."""
        return self._proposals(self._look(frame, place, self._searchers, 0, evidence, False), evidence, False)

    def keep(self, look: Look) -> None:
        """Go on from this look."""
        self._posterior[:] = look.posterior
        rests = enumerate(self._rests.tolist())
        self._rests[:] = [0 if index in look.sightings else min(rest + 1, 255) for index, rest in rests]

    def learn(self, frame: Frame, box: Box, look: Look) -> None:
        """A member that rested does not learn."""
        for index, member in enumerate(self._members):
            if index in look.sightings or not self._roles[index].longest_rest:
                member.learn(frame, box)

    def reports(self, look: Look) -> tuple[MemberReport, ...]:
        reports = [MemberReport(name, None, 0.0, 0.0) for name in self.names]
        for index, seen in look.sightings.items():
            reports[index] = MemberReport(self.names[index], seen.box, seen.confidence, look.posterior[index])
        return tuple(reports)

    def _look(
        self, frame: Frame, place: Box, line_up: list[int], unseen: int, evidence: Floats, followed: bool
    ) -> Look:
        sightings, centred = dict[int, Sighting](), place
        for index in line_up:
            seen = self._ask(index, frame, centred, unseen)
            if seen.confidence or not sightings or self._roles[index].least_say:
                sightings[index] = seen
            if seen.confidence > _STEERS_FROM and not self._tuning.shared_update:
                centred = Box.around(*seen.box.centre, place.width, place.height)
        question = evidence.copy()
        opinions = self._opinions(Look(place, sightings, []), sightings, None, evidence, followed)
        question[len(SCENE) : len(SCENE) + len(opinions)] = opinions
        return Look(place, sightings, self._select(question, sightings, followed))

    def _ask(self, index: int, frame: Frame, place: Box, unseen: int) -> Sighting:
        """A member's answer, made safe. Asking again costs it nothing."""

        def checked(seen: Sighting, others: tuple[Sighting, ...] = ()) -> Sighting:
            cues = (*seen.cues, *_NO_CUES)[:CUES]
            if not math.isfinite(seen.confidence + sum(cues)):
                return Sighting(place, 0.0, _NO_CUES)
            return Sighting(seen.box.bounded(frame.width, frame.height), seen.confidence, cues, others)

        def locate() -> Sighting:
            seen = self._members[index].locate(frame, place, unseen)
            return checked(seen, tuple(map(checked, seen.others)))

        return frame.shared((self, index, place, unseen), locate)

    def _select(self, evidence: Floats, sightings: dict[int, Sighting], followed: bool) -> list[float]:
        """The paper's selection: the classifier's answer is the observation of an HMM over the members."""
        beliefs = self._networks.choose(evidence, sightings, followed)
        if followed and self._tuning.hmm:
            last = self._posterior.tolist()
            for column in sightings:
                rows = zip(last, self._networks.transitions, strict=True)
                beliefs[column] *= sum(abs(chance) * row[column] for chance, row in rows)
        beliefs = [min(1.0, beliefs[index]) + 1e-9 if index in sightings else 0.0 for index in self._everyone]
        summed = sum(beliefs)
        return [belief / summed for belief in beliefs]

    def _proposals(self, look: Look, evidence: Floats, followed: bool) -> list[Proposal]:
        """Sightings that agree make one box. Those that do not each stay a candidate of their own."""
        ranked = sorted(look.sightings, key=look.posterior.__getitem__, reverse=True)
        waiting = [(index, look.sightings[index]) for index in ranked]
        waiting += [(index, other) for index in ranked for other in look.sightings[index].others]
        proposals: list[Proposal] = []
        while waiting:
            (leader, first), *rest = waiting
            agreeing, waiting = {leader: first}, []
            for index, seen in rest:
                if self._tuning.shared_update or seen.box.overlap(first.box) > AGREEMENT:
                    agreeing.setdefault(index, seen)
                else:
                    waiting.append((index, seen))
            if not proposals or max(seen.confidence for seen in agreeing.values()) > _WORTH_JUDGING:
                box = first.box if self._tuning.shared_update else self._blend(agreeing, look.posterior)
                opinions = self._opinions(look, agreeing, box, evidence, followed and not proposals)
                proposals.append(Proposal(box, leader, opinions, look))
        return proposals

    def _blend(self, sightings: dict[int, Sighting], posterior: list[float]) -> Box:
        x = y = width = height = centre_weights = size_weights = 0.0
        for index, seen in sightings.items():
            box, role = seen.box, self._roles[index]
            say = (posterior[index] + _EVEN_SAY) * (abs(seen.confidence) + role.least_say + 1e-9)
            centre_weight, size_weight, (at_x, at_y) = (
                say * role.centre_weight,
                say * role.size_weight,
                box.centre,
            )
            x, y = x + centre_weight * at_x, y + centre_weight * at_y
            width, height = width + size_weight * box.width, height + size_weight * box.height
            centre_weights, size_weights = centre_weights + centre_weight, size_weights + size_weight
        return Box.around(x / centre_weights, y / centre_weights, width / size_weights, height / size_weights)

    def _opinions(
        self, look: Look, agreeing: dict[int, Sighting], box: Box | None, last: Floats, followed: bool
    ) -> list[float]:
        """With no `box` yet, each member's is compared with that of the member before it."""
        opinions: list[float] = []
        selected, before = int(self._posterior.argmax()) if followed else -1, look.place
        for index in self._everyone:
            if index not in look.sightings:
                start = len(SCENE) + index * _WIDTH
                standing: Sequence[float] = (
                    last[start + 3 : start + _WIDTH].tolist() if followed else Opinion()[3:]
                )
                opinions += (
                    0.0,
                    math.log(int(self._rests[index]) + 2) * followed,
                    index == selected,
                    *standing,
                )
                continue
            best, own = look.sightings[index], agreeing.get(index)
            elsewhere = max(
                (seen.confidence for seen in (best, *best.others) if seen is not own), default=0.0
            )
            if own:
                overlaps = own.box.overlap(box or before), own.box.overlap(look.place)
                opinions += 1.0, 0.0, index == selected, *overlaps, elsewhere, own.confidence, *own.cues
            else:
                opinions += Opinion(ran=1.0, selected_last=index == selected, elsewhere=elsewhere)
            before = best.box
        return opinions
