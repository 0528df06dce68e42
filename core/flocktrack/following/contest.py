"""The boxes of one frame: described, matched to the tracks, and scored."""

from typing import NamedTuple

from flocktrack.box import Box
from flocktrack.following.appearance import Appearance
from flocktrack.following.descriptor import describe
from flocktrack.following.evidence import Likeness
from flocktrack.following.follower import Situation
from flocktrack.following.judge import Judge, Score
from flocktrack.following.matching import Candidate, match
from flocktrack.following.phases import Phase
from flocktrack.following.prior import Prior
from flocktrack.following.selection import Proposal
from flocktrack.following.tracks import IN_CONTACT, Track, Tracks
from flocktrack.frame import Frame

SAME_BOX, _SAME_GUESS = 0.8, 0.55
"""The overlaps with an earlier box from which the members' box, and a scan's, adds nothing."""


class Standings(NamedTuple):
    candidates: list[Candidate]
    matches: dict[Candidate, Track]
    scores: list[Score]
    """The best first."""


class Contest:
    def __init__(
        self,
        frame: Frame,
        situation: Situation,
        prior: Prior,
        appearance: Appearance,
        tracks: Tracks,
        judge: Judge,
    ) -> None:
        self.proposals: list[Proposal] = []
        """From the members. Only these can win, and the target's course."""
        self.guesses: list[Box] = []
        """From scans. They carry rival tracks on, and tell the members where else to look."""
        self._frame, self._prior = frame, prior
        self._appearance, self._tracks, self._judge = appearance, tracks, judge
        self._held, self._lost = list(situation.held), situation.state.phase is Phase.LOST
        self._compared: dict[Box, tuple[Likeness, list[list[float]]]] = {}

    def candidate(self, box: Box, proposal: Proposal | None = None, coasting: bool = False) -> Candidate:
        seen = describe(self._frame, box)
        if box not in self._compared:
            self._compared[box] = self._appearance.compare(seen), self._tracks.resemblances(seen)
        return Candidate(box, seen, *self._compared[box], proposal, coasting)

    def standings(self, coast: bool = False) -> Standings:
        """With `coast`, the target's course takes part even if the members saw something on its track."""
        return self._scored(coast, guesses=False)

    def best_guesses(self) -> list[Box]:
        return [score.candidate.box for score in self._scored(coast=False, guesses=True).scores]

    def _scored(self, coast: bool, guesses: bool) -> Standings:
        prior, candidates = self._prior, list[Candidate]()
        for box, proposal in [
            *((one.box, one) for one in self.proposals),
            *((box, None) for box in self.guesses),
        ]:
            if all(box.overlap(other.box) < (SAME_BOX if proposal else _SAME_GUESS) for other in candidates):
                candidates.append(self.candidate(box.bounded(*prior.size), proposal))
        matches = match(prior.tracks, candidates)
        sighted = list(matches.values())
        if coast or prior.tracks[0] not in sighted:
            candidates.append(self.candidate(prior.target.course, coasting=True))
            matches[candidates[-1]] = prior.tracks[0]
        scores = [
            self._unless_held(
                self._judge.score(candidate, matches.get(candidate), candidates, sighted, prior)
            )
            for candidate in candidates
            if guesses != bool(candidate.proposal or candidate.coasting)
        ]
        return Standings(candidates, matches, sorted(scores, key=lambda score: score.promise, reverse=True))

    def _unless_held(self, score: Score) -> Score:
        """A target may walk into another object of its group, but is never found in that one's box."""
        box, lead = score.candidate.box, self._prior.tracks[0]
        walked = score.track is lead and not self._lost and box.overlap(lead.box) > IN_CONTACT
        held = not walked and any(box.overlap(other) > IN_CONTACT for other in self._held)
        return score._replace(presence=0.0, confidence=0.0) if held else score
