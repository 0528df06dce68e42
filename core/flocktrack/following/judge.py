"""Scoring boxes: the evidence on each, and the judge's chance that it is on the target."""

import math
from typing import NamedTuple

import numpy as np

from flocktrack.following.evidence import History, Layout, Placement, Rivalry
from flocktrack.following.matching import Candidate
from flocktrack.following.prior import Prior
from flocktrack.following.selection import Networks
from flocktrack.following.selector import GOOD, MISS
from flocktrack.following.tracks import Track, Tracks, is_nested, separation
from flocktrack.imaging.compiler import Floats, brief, f32
from flocktrack.member import Arrays

_DETAILED_FROM = 80
"""Pixels. A larger target shows the members nothing more."""
_LEAST_INSIDE, _LEAST_ENERGY = 0.2, 0.2
"""Training hardly shows a box beyond the picture or a blank one, so the judge is not asked about them."""
_SETTLES_IN = 15
"""Frames over which a track stops being new."""
_EXCLUSION = 0.95
"""The share of its odds that a track loses for having surely been seen beside the target."""
_ELSEWHERE = 0.9
"""The same for any box after a cut, since a fair match means little in another scene."""
_USUAL_RATE = 0.02


class Score(NamedTuple):
    presence: float
    confidence: float
    candidate: Candidate
    track: Track | None
    evidence: Floats
    watched: Floats
    rivalry: Rivalry

    @property
    def promise(self) -> float:
        """Rises with the overlap that the box is expected to have."""
        return self.confidence + self.presence / 2


@brief
def _complete(
    plain: Floats, places: np.ndarray, signs: Floats, usual: Floats, record: Floats
) -> tuple[Floats, Floats]:
    """The features, followed by how the watched ones differ from their usual values; and the watched ones."""
    count = len(places)
    evidence, watched = np.empty(len(plain) + 3 * count, np.float32), np.empty(count, np.float32)
    evidence[: len(plain)] = plain
    for index in range(count):
        watched[index] = now = signs[index] * plain[places[index]]
        base, recorded = usual[1, index] if usual[0, index] >= 1 else now, record[0, index] >= 1
        evidence[len(plain) + index] = now - base
        evidence[len(plain) + count + index] = (record[1, index] if recorded else now) - base
        evidence[len(plain) + 2 * count + index] = (min(record[2, index], now) if recorded else now) - base
    for index in range(len(evidence)):
        evidence[index] = evidence[index] if abs(evidence[index]) < 100 else f32(0)
    return evidence, watched


@brief
def _get_used(usual: Floats, watched: Floats, trust: float) -> None:
    for index, now in enumerate(watched):
        usual[0, index] = min(max(usual[0, index], 0) + 1, 1 / _USUAL_RATE)
        usual[1, index] += (trust if usual[0, index] > 1 else 1.0) * (now - usual[1, index]) / usual[0, index]


class Judge:
    def __init__(self, networks: Networks, layout: Layout, tracks: Tracks, no_opinions: list[float]) -> None:
        self._networks = networks
        self._tracks = tracks
        self._no_opinions = no_opinions
        self._watched = np.array(list(layout.watched)), np.array(list(layout.watched.values()), np.float32)
        self._usual = np.zeros((2, len(layout.watched)), np.float32)
        """Of the watched features on trusted frames: how many count, and their mean."""
        self._no_record = np.zeros_like(tracks.records[0])

    def arrays(self) -> Arrays:
        return {"usual": self._usual}

    def learn(self, score: Score, trust: float) -> None:
        _get_used(self._usual, score.watched, trust)

    def score(
        self,
        candidate: Candidate,
        track: Track | None,
        others: list[Candidate],
        sighted: list[Track],
        prior: Prior,
    ) -> Score:
        """`track` is the one that the box continues, and `sighted` are all that a box continues."""
        placement, rivalry = _placement(candidate, prior), _rivalry(candidate, track, others, sighted, prior)
        history = _history(candidate, track, prior) if track else History()
        opinions = candidate.proposal.opinions if candidate.proposal else self._no_opinions
        plain = np.array(
            [*prior.scene, *opinions, *candidate.likeness, *placement, *history, *rivalry], np.float32
        )
        record = self._tracks.records[track.slot] if track else self._no_record
        evidence, watched = _complete(plain, *self._watched, self._usual, record)
        if placement.inside < _LEAST_INSIDE or candidate.likeness.energy < _LEAST_ENERGY:
            return Score(0.0, 0.0, candidate, track, evidence, watched, rivalry)
        classes = self._networks.judge(evidence, candidate.box, candidate.coasting)
        # Footage shows too few lookalikes to teach in full that the target cannot have been in two places.
        # A search may turn up a part of a stranger as well as the whole.
        around = [one for one in prior.tracks if prior.unseen and is_nested(one.box, candidate.box)]
        odds = 1 - _EXCLUSION * max([history.surely_other, *(one.surely_other for one in around)])
        odds *= 1 - _ELSEWHERE * prior.target.cut
        scale = odds / (classes[MISS] + odds * (1 - classes[MISS]))
        return Score(
            scale * (1 - classes[MISS]), scale * classes[GOOD], candidate, track, evidence, watched, rivalry
        )


def _placement(candidate: Candidate, prior: Prior) -> Placement:
    box, heading, (width, height), first = candidate.box, prior.tracks[0].box, prior.size, prior.target.first
    side, growth = box.side, math.log(box.side / first.side)
    margin = min(
        min(box.x, width - box.x - box.width) / box.width,
        min(box.y, height - box.y - box.height) / box.height,
    )
    return Placement(
        inside=box.share_inside(width, height) if margin < 0 else 1.0,
        at_edge=min(max(1 - 4 * margin, 0.0), 1.0),
        jump=math.log1p(separation(box, heading)),
        resize=abs(math.log(side / heading.side)),
        off_course=math.log1p(separation(box, prior.target.course)),
        course_resize=min(abs(math.log(side / prior.target.course.side)), 1.5),
        off_trusted_course=math.log1p(separation(box, prior.target.trusted_course)),
        unseen=math.log1p(min(prior.unseen, 60)),
        size=math.log(min(side, _DETAILED_FROM)),
        grown=min(max(growth, 0), 1.5),
        shrunk=min(max(-growth, 0), 1.5),
        reshaped=min(abs(math.log(box.width / box.height * first.height / first.width)), 1.5),
        familiarity=prior.familiarity,
        cut=prior.target.cut,
        examined=candidate.proposal is not None,
        followed=bool(candidate.proposal and candidate.proposal.look.place is heading and not prior.unseen),
        coasting=candidate.coasting,
    )


def _history(candidate: Candidate, track: Track, prior: Prior) -> History:
    box, kalman = candidate.box, track.kalman

    def unlike(right: float, down: float) -> float:
        return math.log1p(
            10 * math.hypot((kalman.right - right) / box.width, (kalman.down - down) / box.height)
        )

    pattern, bands = candidate.resemblances[track.slot]
    return History(
        leads=track is prior.tracks[0],
        newness=math.exp(-track.age / _SETTLES_IN),
        youth=math.exp(-track.age / (8 * _SETTLES_IN)),
        belief=track.belief,
        mean_belief=track.mean_belief,
        trust=track.trust,
        strangeness=track.strangeness,
        surely_other=track.surely_other,
        missed=math.log1p(track.missed),
        step=math.log1p(4 * separation(box, track.box)),
        swerve=unlike(track.pace_right, track.pace_down),
        off_pace=unlike(*prior.target.trusted_pace),
        own_pattern=pattern,
        own_bands=bands,
        contact=track.contact,
    )


def _rivalry(
    candidate: Candidate, track: Track | None, others: list[Candidate], sighted: list[Track], prior: Prior
) -> Rivalry:
    box, likeness = candidate.box, candidate.likeness
    overlap = hidden_overlap = nearness = 0.0
    pattern_margin = bands_margin = 0.3
    for other in prior.tracks:
        if other.strangeness < 0.1:
            continue
        # The box's own track counts here too: it may be a neighbour's.
        pattern, bands = candidate.resemblances[other.slot]
        pattern_margin = min(pattern_margin, likeness.best - pattern)
        bands_margin = min(bands_margin, bands - likeness.nearest_bands)
        if other is not track:
            shared = other.strangeness * box.overlap(other.box)
            overlap = max(overlap, shared)
            hidden_overlap = max(hidden_overlap, 0.0 if other in sighted else shared)
            nearness = max(nearness, other.strangeness * math.exp(-separation(box, other.box)))
    pattern_lead = bands_lead = 0.3
    for seen in others:
        if seen.box.overlap(box) < 0.3:
            pattern_lead = min(pattern_lead, likeness.best - seen.likeness.best)
            bands_lead = min(bands_lead, seen.likeness.nearest_bands - likeness.nearest_bands)
    margins = pattern_margin, bands_margin, pattern_lead, bands_lead
    return Rivalry(prior.tracks[0].belief, overlap, hidden_overlap, nearness, *margins, prior.target.crowding)
